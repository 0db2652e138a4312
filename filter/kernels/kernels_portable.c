/* The kernels as any processor runs them, and the choice between the sets. */
#include "filter/kernels/kernels_entropy.h"
#include "filter/kernels/kernels_values.h"

const struct prof_kernels prof_portable_kernels = {
    .rows_to_lanes = rows_to_lanes,
    .lanes_to_rows = lanes_to_rows,
    .rows_to_narrow_lanes = rows_to_narrow_lanes,
    .narrow_lanes_to_rows = narrow_lanes_to_rows,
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

#ifdef PROF_HAVE_AVX2
#include <cpuid.h>
#include <stdatomic.h>

/* __builtin_cpu_supports would do, but it needs a run-time library that not every linker has. */
static bool ask_processor_for_avx2(void)
{
    const unsigned saves_sse_and_avx_state = 6;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & saves_sse_and_avx_state) != saves_sse_and_avx_state)
        return false;
    /* Every processor with BMI2 has LZCNT and POPCNT. */
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2 && b & bit_BMI2;
}

/* In a virtual machine, asking takes longer than decoding a small chunk, so the answer is kept. */
static bool has_avx2(void)
{
    static atomic_int answer = -1;
    if (answer < 0)
        answer = ask_processor_for_avx2();
    return answer;
}
#endif

const struct prof_kernels *prof_choose_kernels(enum prof_cpu_path path)
{
#ifdef PROF_HAVE_AVX2
    if (path == PROF_CPU_BEST && has_avx2())
        return &prof_avx2_kernels;
#endif
    (void)path;
    return &prof_portable_kernels;
}
