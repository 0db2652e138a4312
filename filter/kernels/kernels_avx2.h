/* The kernels for AVX2 that the set for AVX-512 uses too. */
#ifndef FILTER_KERNELS_KERNELS_AVX2_H
#define FILTER_KERNELS_KERNELS_AVX2_H

#include "filter/kernels/kernels.h"

void prof_rows_to_lanes_avx2(const uint8_t *rows, size_t row_size, size_t count,
                             uint64_t *const lanes[PROF_LANE_GROUP]);
void prof_lanes_to_rows_avx2(uint8_t *rows, size_t row_size, size_t count,
                             uint64_t *const lanes[PROF_LANE_GROUP]);
void prof_rows_to_narrow_lanes_avx2(const uint8_t *rows, size_t row_size, size_t count,
                                    uint64_t *const lanes[PROF_LANE_GROUP],
                                    const uint64_t signs[PROF_LANE_GROUP]);
void prof_narrow_lanes_to_rows_avx2(uint8_t *rows, size_t row_size, size_t count,
                                    uint64_t *const lanes[PROF_LANE_GROUP]);
void prof_score_near_avx2(uint8_t *scores, size_t count, const uint64_t *const *windows,
                          const uint64_t *centres, const uint64_t *reaches, size_t window_count);
void prof_find_classes_avx2(uint8_t *out, const uint64_t *values, size_t count,
                            const uint64_t *thresholds, size_t threshold_count);
void prof_correlate_avx2(double *sums, const double *in, size_t count);

#define PROF_SHARED_AVX2_KERNELS                                                                \
    .rows_to_lanes = prof_rows_to_lanes_avx2, .lanes_to_rows = prof_lanes_to_rows_avx2,         \
    .rows_to_narrow_lanes = prof_rows_to_narrow_lanes_avx2,                                     \
    .narrow_lanes_to_rows = prof_narrow_lanes_to_rows_avx2, .score_near = prof_score_near_avx2, \
    .find_classes = prof_find_classes_avx2, .correlate = prof_correlate_avx2

#endif
