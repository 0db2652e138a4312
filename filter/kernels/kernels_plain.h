/* The kernels that every set takes from plain C, as a part of its table. */
#ifndef FILTER_KERNELS_KERNELS_PLAIN_H
#define FILTER_KERNELS_KERNELS_PLAIN_H

#include "filter/kernels/kernels_entropy.h"
#include "filter/kernels/kernels_values.h"

#define PROF_PLAIN_KERNELS                                                                      \
    .rows_to_pairs = rows_to_pairs, .pairs_to_rows = pairs_to_rows,                             \
    .count_multiples = count_multiples, .spread_over_marks = spread_over_marks,                 \
    .count_equal = count_equal, .fill = fill, .add_ramp = add_ramp, .add = add,                 \
    .subtract = subtract, .multiply_add = multiply_add, .add_term = add_term, .divide = divide, \
    .reorder = reorder, .floats_to_integers = floats_to_integers,                               \
    .integers_to_floats = integers_to_floats, .percent_rates = percent_rates,                   \
    .steady_rates = steady_rates, .deviations = deviations, .add_weighted = add_weighted,       \
    .snap_to_grid = snap_to_grid, .price_bins = price_bins, .price_sample = price_sample,       \
    .find_distances = find_distances, .tans_encode = tans_encode,                               \
    .tans_fill_slots = tans_fill_slots, .tans_decode = tans_decode,                             \
    .count_lengths = count_lengths, .put_golombs = put_golombs, .get_golombs = get_golombs,     \
    .take_multiples = take_multiples

#endif
