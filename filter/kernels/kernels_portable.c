/* The kernels as any processor runs them, and the choice between the sets. */
#include "filter/kernels/kernels_plain.h"

const struct prof_kernels prof_portable_kernels = {
    PROF_PLAIN_KERNELS,
    .rows_to_lanes = rows_to_lanes,
    .lanes_to_rows = lanes_to_rows,
    .rows_to_narrow_lanes = rows_to_narrow_lanes,
    .narrow_lanes_to_rows = narrow_lanes_to_rows,
    .score_near = score_near,
    .find_classes = find_classes,
    .correlate = correlate,
    .survey = survey,
    .find_unequal = find_unequal,
    .find_other_than = find_other_than,
    .find_equal = find_equal,
    .mark_unequal = mark_unequal,
    .find_last = find_last,
    .fill_runs = fill_runs,
    .accumulate = accumulate,
    .find_bins = find_bins,
    .add_offsets = add_offsets,
    .put_offsets = put_offsets,
};

#ifdef PROF_HAVE_X86_KERNELS
#include <cpuid.h>
#include <stdatomic.h>

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* __builtin_cpu_supports would do, but it needs a run-time library that not every linker has. */
static const struct prof_kernels *ask_processor(void)
{
    const unsigned avx_state = 0x06, avx512_state = 0xe0;
    unsigned a, b, c, d, saved_state;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return &prof_portable_kernels;
    __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    /* Every processor with BMI2 has LZCNT and POPCNT. */
    if (!has_all(saved_state, avx_state) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        !has_all(b, bit_AVX2 | bit_BMI2))
        return &prof_portable_kernels;
    /* VBMI also rules out the first processors with AVX-512, which slow their clock for it. */
    return has_all(saved_state, avx512_state) && has_all(c, bit_AVX512VBMI) &&
                   has_all(b,
                           bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL)
               ? &prof_avx512_kernels
               : &prof_avx2_kernels;
}

const struct prof_kernels *prof_choose_kernels(enum prof_cpu_path path)
{
    /* In a virtual machine, asking takes longer than decoding a small chunk, so the answer is kept.
     */
    static const struct prof_kernels *_Atomic answer;
    if (!answer)
        answer = ask_processor();
    const struct prof_kernels *const best = answer;
    if (path == PROF_CPU_PORTABLE)
        return &prof_portable_kernels;
    return path == PROF_CPU_UP_TO_AVX2 && best == &prof_avx512_kernels ? &prof_avx2_kernels : best;
}
#else
const struct prof_kernels *prof_choose_kernels(enum prof_cpu_path path)
{
    (void)path;
    return &prof_portable_kernels;
}
#endif
