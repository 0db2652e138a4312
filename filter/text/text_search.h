/*
 * Finding the strings in an element. HDF5 tells the filter of no strings, only of opaque words, so
 * they are known by their bytes: printable characters and then zeros, in every sampled element. The
 * words "Inlet Wa" and "ter Temp" are then one field of 16 bytes. A wrong guess costs size, never
 * exactness.
 */
#ifndef FILTER_TEXT_TEXT_SEARCH_H
#define FILTER_TEXT_TEXT_SEARCH_H

#include "filter/codec.h"

/* How many fields a layout of `field_count` may grow to. */
size_t prof_most_fields_with_text(size_t field_count);

/* Writes the layout's fields anew, with its strings as text, and returns their count. 0 means no
 * text. */
uint32_t prof_find_text(const struct prof_layout *layout, const uint8_t *raw, size_t element_count,
                        size_t element_size, struct prof_field *fields);

#endif
