#include "filter/column/grid.h"

#include "filter/column/floats.h"
#include "filter/column/markers.h"
#include "filter/workspace.h"

/* A short step has exact multiples, which the lossless search finds again in a copy of the data. */
#define STEP_BITS 12

bool prof_grid_for(double bound, bool narrow, struct prof_mapping *grid)
{
    int exponent;
    const double fraction = frexp(fmin(bound, ldexp(1, PROF_MAX_STEP_EXPONENT)), &exponent);
    /* Just under twice the bound, so that a value half way between points is still within it. */
    const uint32_t multiplier = (uint32_t)ceil(ldexp(fraction, STEP_BITS)) - 1;
    *grid = (struct prof_mapping){.kind = PROF_MAPPING_STEP,
                                  .narrow = narrow,
                                  .exponent = exponent + 1 - STEP_BITS,
                                  .multiplier = multiplier};
    return grid->exponent >= PROF_MIN_STEP_EXPONENT;
}

static void round_once(const struct prof_kernels *kernels, const struct prof_mapping *grid,
                       uint64_t *out, const uint64_t *patterns, size_t count)
{
    prof_map_to_integers(kernels, grid, out, patterns, count);
    prof_map_to_floats(kernels, grid, out, out, count);
}

void prof_round_to_grid(struct prof_codec *codec, const struct prof_mapping *grid,
                        const struct prof_field *field, uint64_t *out, const uint64_t *patterns,
                        size_t count)
{
    const size_t used = codec->used;
    uint64_t *const again = prof_take_words(codec, count);
    round_once(codec->kernels, grid, out, patterns, count);
    round_once(codec->kernels, grid, again, out, count);
    for (size_t i = 0; i < count; i++) {
        const double value = prof_value(patterns[i], grid->narrow);
        const double rounded = prof_value(out[i], grid->narrow);
        /* Strictly less, since the subtraction may round down to the bound. NaN fails it too. */
        const bool within = fabs(rounded - value) < field->bound;
        const bool allowed = within && value != 0 && !prof_meets_marker(field, value, rounded);
        out[i] = allowed && again[i] == out[i] ? out[i] : patterns[i];
    }
    codec->used = used;
}
