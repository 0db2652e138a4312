/*
 * The h5prof codec: a chunk of rows in, bytes out, and back. docs/formats/chunks.md defines the
 * bytes.
 *
 * Nothing here knows HDF5, does I/O or keeps global state. A `struct prof_codec` serves one thread
 * at a time; any number of them can run at once.
 */
#ifndef FILTER_CODEC_H
#define FILTER_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No chunk grows by more than this many bytes. */
#define PROF_MAX_OVERHEAD 16U
/* HDF5's own limit, less the room that a stored chunk needs. */
#define PROF_MAX_CHUNK_SIZE (UINT32_MAX - PROF_MAX_OVERHEAD)
#define PROF_MAX_RANK 4U

enum prof_status {
    PROF_OK = 0,
    PROF_ERROR_ARGUMENT,
    PROF_ERROR_MEMORY,
    PROF_ERROR_TOO_LARGE,
    PROF_ERROR_CHECKSUM,
    PROF_ERROR_MALFORMED,
    PROF_ERROR_WRONG_SIZE,
    PROF_ERROR_NEWER_FORMAT,
    PROF_ERROR_OTHER_ZFP,
};

/* A phrase for an error line, such as "chunk is damaged (checksum mismatch)". */
const char *prof_status_text(enum prof_status status);

struct prof_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *memory);
    void *user;
};

enum prof_cpu_path {
    PROF_CPU_BEST,
    PROF_CPU_PORTABLE, /* Gives the same bytes as the vector path, more slowly. */
};

enum prof_field_kind {
    PROF_FIELD_UNSIGNED, /* Also anything opaque. The encoder looks for text in it. */
    PROF_FIELD_SIGNED,
    PROF_FIELD_FLOAT, /* IEEE 754 binary32 or binary64. */
    PROF_FIELD_TEXT,  /* One string of `count` bytes, with a width of 1. */
};

/* `count` like numbers that lie side by side in an element. */
struct prof_field {
    enum prof_field_kind kind;
    uint8_t width; /* 1, 2, 4 or 8 bytes. */
    bool big_endian;
    uint32_t count;
    /* Numbers, in ascending order, that loss takes no value off, onto or across. */
    uint32_t marker_count;
    const double *markers;
    double bound; /* The absolute error that a float may take; 0 keeps it exact. */
};

/* The lossy codecs that the encoder may try on fields with a bound. */
enum prof_lossy_codecs {
    PROF_LOSSY_GRID = 1,
    PROF_LOSSY_ZFP = 2,
    PROF_LOSSY_BOTH = 3,
};

/* How hard the encoder searches. One decoder reads both. */
enum prof_level {
    PROF_LEVEL_DEFAULT,
    PROF_LEVEL_FAST,
};

/*
 * What a chunk holds: an array of elements, slowest dimension first, each tiled by `fields`. Each
 * index of the first dimension is a row. A layout of the right size but the wrong fields costs
 * size, never exactness, as long as no field has a bound.
 */
struct prof_layout {
    const struct prof_field *fields;
    uint32_t field_count;
    uint32_t rank;
    uint32_t dims[PROF_MAX_RANK];
    enum prof_lossy_codecs lossy_codecs;
    bool shuffled; /* The bytes come as HDF5's shuffle filter leaves them. Bounds are ignored. */
    enum prof_level level;
};

struct prof_codec;

/* A codec keeps its work space between calls, so reuse it. NULL means out of memory. */
struct prof_codec *prof_codec_create(const struct prof_allocator *allocator,
                                     enum prof_cpu_path path);
void prof_codec_destroy(struct prof_codec *codec);

/*
 * `encoded` must have room for `raw_size + PROF_MAX_OVERHEAD` bytes. The result never has exactly
 * `raw_size` bytes: HDF5 notes that a raw chunk has become an encoded one, or the reverse, only if
 * its size changes.
 */
enum prof_status prof_encode(struct prof_codec *codec, const struct prof_layout *layout,
                             const void *raw, size_t raw_size, void *encoded, size_t *encoded_size);

/* The size that a chunk says it decodes to, after checking its checksum and version. */
enum prof_status prof_decoded_size(const void *encoded, size_t encoded_size, size_t *raw_size);

/* Whether the bytes begin as a chunk of `raw_size` does, whatever their checksum says. */
bool prof_starts_like_chunk(const void *bytes, size_t size, size_t raw_size);

/* Fails unless the chunk is intact and decodes to exactly `raw_size` bytes. */
enum prof_status prof_decode(struct prof_codec *codec, const void *encoded, size_t encoded_size,
                             void *raw, size_t raw_size);

#endif
