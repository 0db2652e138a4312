/* The kernels as any processor runs them, and the choice between the sets. */
#include "filter/kernels/kernels_entropy.h"
#include "filter/kernels/kernels_values.h"

const struct prof_kernels prof_portable_kernels = {
    .rows_to_lanes = rows_to_lanes,
    .lanes_to_rows = lanes_to_rows,
    .survey = survey,
    .find_unequal = find_unequal,
    .find_other_than = find_other_than,
    .mark_unequal = mark_unequal,
    .spread_over_marks = spread_over_marks,
    .count_equal = count_equal,
    .find_last = find_last,
    .fill = fill,
    .fill_runs = fill_runs,
    .add_ramp = add_ramp,
    .add = add,
    .subtract = subtract,
    .multiply_add = multiply_add,
    .accumulate = accumulate,
    .divide = divide,
    .reorder = reorder,
    .floats_to_integers = floats_to_integers,
    .integers_to_floats = integers_to_floats,
    .percent_rates = percent_rates,
    .steady_rates = steady_rates,
    .score_near = score_near,
    .find_classes = find_classes,
    .deviations = deviations,
    .correlate = correlate,
    .add_weighted = add_weighted,
    .snap_to_grid = snap_to_grid,
    .find_bins = find_bins,
    .price_bins = price_bins,
    .find_distances = find_distances,
    .tans_encode = tans_encode,
    .tans_fill_slots = tans_fill_slots,
    .tans_decode = tans_decode,
    .put_offsets = put_offsets,
    .count_lengths = count_lengths,
    .put_golombs = put_golombs,
    .get_golombs = get_golombs,
    .add_offsets = add_offsets,
};

const struct prof_kernels *prof_choose_kernels(enum prof_cpu_path path)
{
#ifdef PROF_HAVE_AVX2
    /* This asks the operating system too. Every processor with BMI2 has LZCNT and POPCNT. */
    if (path == PROF_CPU_BEST && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return &prof_avx2_kernels;
#endif
    (void)path;
    return &prof_portable_kernels;
}
