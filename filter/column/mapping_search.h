/*
 * Finding the mapping that suits a column, from a sample of its floats.
 *
 * A mapping is priced by its resolution: how many binary places after the point it keeps. The
 * double 61.37 has 47 such places, and its rank keeps them all. As 6137 / 100 it keeps 6.6, which
 * saves 40 bits on each value that the mapping hits.
 */
#ifndef FILTER_COLUMN_MAPPING_SEARCH_H
#define FILTER_COLUMN_MAPPING_SEARCH_H

#include "filter/column/mapping.h"

/* The mapping that promises to code floats like the sample's in the fewest bits. */
struct prof_mapping prof_find_mapping(const uint64_t *sample, size_t sample_size, bool narrow);

/*
 * Replaces that mapping by one of version 2, if the sample is of widened floats or of fractions.
 * Returns the bits that this promises to save on each value, or 0.
 */
double prof_improve_mapping(const struct prof_kernels *kernels, const uint64_t *sample,
                            size_t sample_size, struct prof_mapping *mapping);

/* Tells whole numbers, short decimals, long ones and others apart, from 0 to PROF_FAMILIES - 1. */
#define PROF_FAMILIES 4U
unsigned prof_family_of(uint64_t pattern, bool narrow);

/* Looks for the running total behind floats that a decimal mapping misses narrowly. */
bool prof_find_total(const uint64_t *patterns, const uint64_t *integers, size_t count,
                     struct prof_mapping *mapping);

#endif
