#include "filter/column/grid.h"

#include "filter/column/floats.h"
#include "filter/column/markers.h"

/* A short step has exact multiples, which the lossless search finds again in a copy of the data. */
#define STEP_BITS 12
#define TILE 512U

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

void prof_round_to_grid(const struct prof_kernels *kernels, const struct prof_mapping *grid,
                        const struct prof_field *field, uint64_t *out, const uint64_t *patterns,
                        size_t count)
{
    const double step = ldexp(grid->multiplier, grid->exponent);
    uint64_t points[TILE];
    for (size_t start = 0; start < count; start += TILE) {
        const size_t size = PROF_MIN(count - start, TILE);
        kernels->snap_to_grid(points, patterns + start, size, grid->narrow, step, field->bound);
        for (size_t i = 0; field->marker_count > 0 && i < size; i++)
            if (prof_meets_marker(field, prof_value(patterns[start + i], grid->narrow),
                                  prof_value(points[i], grid->narrow)))
                points[i] = patterns[start + i];
        memcpy(out + start, points, size * sizeof *out);
    }
}
