/*
 * The method for float arrays under zfp, in their own rank. zfp keeps its bound only for ordinary
 * values and does not say when it fails, so every value is checked and patched where need be.
 */
#ifndef FILTER_ZFP_ZFP_ARRAY_H
#define FILTER_ZFP_ZFP_ARRAY_H

#include "filter/codec.h"
#include "filter/entropy/bits.h"

/* Whether the layout is a plain array of floats with a bound, and not too large. */
bool prof_zfp_applies(const struct prof_layout *layout);

/* As prof_table_encode. */
enum prof_status prof_zfp_encode(struct prof_codec *codec, const struct prof_layout *layout,
                                 const uint8_t *raw, uint8_t *body, size_t *size);

bool prof_zfp_decoded_size(struct prof_reader reader, size_t *raw_size);

enum prof_status prof_zfp_decode(struct prof_codec *codec, struct prof_reader reader, uint8_t *raw,
                                 size_t raw_size);

#endif
