/* The calls into libzfp, made safe: it allocates nothing but its stream's small control struct. */
#ifndef FILTER_ZFP_ZFP_STREAM_H
#define FILTER_ZFP_ZFP_STREAM_H

#include "filter/codec.h"

/* zfp fills up blocks of four along each dimension. This limit includes what it adds. */
#define PROF_ZFP_MAX_VALUES (1U << 27)
#define PROF_ZFP_MIN_EXPONENT (-1074)
#define PROF_ZFP_MAX_EXPONENT 1023

struct prof_zfp_array {
    struct prof_field field;
    uint32_t rank;
    uint32_t dims[PROF_MAX_RANK];
    int exponent; /* zfp's tolerance is 2^exponent. */
};

bool prof_zfp_within_limit(const struct prof_zfp_array *array);

size_t prof_zfp_value_count(const struct prof_zfp_array *array);

/* The most bytes that zfp can write, or read from any stream, however damaged. */
size_t prof_zfp_capacity(const struct prof_zfp_array *array);

enum prof_zfp_direction {
    PROF_ZFP_COMPRESS,
    PROF_ZFP_DECOMPRESS,
};

/*
 * Returns the size of the stream, whose buffer has the full capacity, or 0 for want of memory.
 * `values` are in the processor's byte order.
 */
size_t prof_zfp_run(const struct prof_zfp_array *array, enum prof_zfp_direction direction,
                    void *values, void *stream);

#endif
