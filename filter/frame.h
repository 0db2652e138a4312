/*
 * What surrounds every chunk, in this format version and all later ones: a byte for the version and
 * method, the body, and a checksum of both.
 */
#ifndef FILTER_FRAME_H
#define FILTER_FRAME_H

#include "filter/codec.h"

#define PROF_FRAME_HEAD 1U
#define PROF_FRAME_OVERHEAD 5U

enum prof_method {
    PROF_METHOD_STORED,
    PROF_METHOD_TABLE,
    PROF_METHOD_ZFP,
};

struct prof_frame {
    unsigned version;
    enum prof_method method;
    const uint8_t *body;
    size_t body_size;
};

uint32_t prof_checksum(const void *bytes, size_t size);

/* Frames the body that lies at `chunk + PROF_FRAME_HEAD`, and returns the chunk's size. */
size_t prof_frame_seal(uint8_t *chunk, unsigned version, enum prof_method method, size_t body_size);

enum prof_status prof_frame_open(const uint8_t *chunk, size_t size, struct prof_frame *frame);
/* The same, but it ignores the checksum. */
enum prof_status prof_frame_open_unchecked(const uint8_t *chunk, size_t size,
                                           struct prof_frame *frame);

#endif
