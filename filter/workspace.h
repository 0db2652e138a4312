/*
 * A codec's memory: one allocation that is handed out like a stack. Each method reserves its worst
 * case before it starts, so no stage can fail for want of memory.
 */
#ifndef FILTER_WORKSPACE_H
#define FILTER_WORKSPACE_H

#include "filter/codec.h"

/* What taking a piece may cost beyond its size. */
#define PROF_PIECE_OVERHEAD 128U
/* Copies alone take a chunk to version 2 if they save this share. Trials count some twice. */
#define PROF_MIN_GAIN_OF_COPIES 0.06

struct prof_codec {
    struct prof_allocator allocator;
    const struct prof_kernels *kernels;
    uint8_t *memory;
    size_t capacity;
    size_t used; /* Save it, and set it back to release the pieces taken since. */

    /* What the encoder's searches are to do for the current chunk. */
    bool is_fast;
    bool allows_version_2;
    bool is_small;               /* The table is, so the searches for repeats take no short cuts. */
    double bits_saved_by_copies; /* So far. Unlike the other gains of version 2, it is measured. */
    uint64_t bits_in_columns;    /* Those that are done. */
    size_t columns_to_come;      /* In the block, after the current one. */
};

/* Releases every piece, and makes room for `size` bytes. */
bool prof_reserve(struct prof_codec *codec, size_t size);

void *prof_take(struct prof_codec *codec, size_t size);

static inline uint64_t *prof_take_words(struct prof_codec *codec, size_t count)
{
    return prof_take(codec, count * sizeof(uint64_t));
}

static inline uint32_t *prof_take_positions(struct prof_codec *codec, size_t count)
{
    return prof_take(codec, count * sizeof(uint32_t));
}

/* For buffers as large as a chunk, which are not worth keeping between calls. */
static inline void *prof_allocate(const struct prof_codec *codec, size_t size)
{
    return codec->allocator.allocate(codec->allocator.user, size);
}

static inline void prof_release(const struct prof_codec *codec, void *memory)
{
    if (memory)
        codec->allocator.release(codec->allocator.user, memory);
}

#endif
