/*
 * The h5prof codec, which compresses and restores one chunk of a dataset at a time. The caller
 * describes the chunk's elements in a `struct prof_layout`. The compressed chunk describes itself,
 * so decoding needs no layout. docs/formats/chunks.md defines its bytes.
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
/* The largest raw chunk. Even if it grows, it stays within HDF5's 32-bit limit on a chunk. */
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
    PROF_ERROR_OTHER_ZFP, /* This libzfp decodes other values than the writer's libzfp did. */
};

/* A phrase for an error line, such as "chunk is damaged (checksum mismatch)". */
const char *prof_status_text(enum prof_status status);

struct prof_allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *memory);
    void *user;
};

/* All paths give the same bytes. */
enum prof_cpu_path {
    PROF_CPU_BEST,
    PROF_CPU_UP_TO_AVX2, /* So that a processor with AVX-512 can test every set of kernels. */
    PROF_CPU_PORTABLE,
};

enum prof_field_kind {
    PROF_FIELD_UNSIGNED, /* Also for bytes of unknown meaning, which may turn out to be text. */
    PROF_FIELD_SIGNED,
    PROF_FIELD_FLOAT, /* IEEE 754 binary32 or binary64. */
    PROF_FIELD_TEXT,  /* One string of `count` bytes, with a width of 1. */
};

/* A part of an element: `count` consecutive numbers of one type. A double[3] is one field. */
struct prof_field {
    enum prof_field_kind kind;
    uint8_t width; /* 1, 2, 4 or 8 bytes. */
    bool big_endian;
    uint32_t count;
    /*
     * Markers are fill values, such as -9999, and the ends of a valid range, in ascending order.
     * Lossy coding keeps them exact, and never rounds another value to one or past one.
     */
    uint32_t marker_count;
    const double *markers;
    double bound; /* The largest absolute error allowed in a float. 0 keeps it exact. */
};

/* The lossy codecs that the encoder may try on fields with a bound. */
enum prof_lossy_codecs {
    PROF_LOSSY_GRID = 1,
    PROF_LOSSY_ZFP = 2,
    PROF_LOSSY_BOTH = 3,
};

/* How hard the encoder searches for a short encoding. Both levels write the same format. */
enum prof_level {
    PROF_LEVEL_DEFAULT,
    PROF_LEVEL_FAST,
};

/*
 * What a chunk holds: an array of elements, with the slowest dimension first. Each index of that
 * dimension is a row. `fields` cover an element's bytes in order, with no gaps.
 *
 * If the fields have the right total size but the wrong types, the chunk compresses less well and
 * still comes back exactly. That is not so for a field with a bound, which must really be a float.
 */
struct prof_layout {
    const struct prof_field *fields;
    uint32_t field_count;
    uint32_t rank;
    uint32_t dims[PROF_MAX_RANK];
    enum prof_lossy_codecs lossy_codecs;
    bool shuffled; /* HDF5's shuffle filter has reordered the bytes. Bounds are then ignored. */
    enum prof_level level;
};

struct prof_codec;

/* A codec keeps its work space between calls, so reuse it. Returns NULL if out of memory. */
struct prof_codec *prof_codec_create(const struct prof_allocator *allocator,
                                     enum prof_cpu_path path);
void prof_codec_destroy(struct prof_codec *codec);

/*
 * Compresses a chunk. `encoded` must have room for `raw_size + PROF_MAX_OVERHEAD` bytes.
 *
 * The result never has exactly `raw_size` bytes. When a chunk is rewritten, HDF5 updates its record
 * of whether the filter was applied only if the chunk's size changes. With equal sizes, a
 * compressed chunk could stay marked as raw, and be read as garbage.
 */
enum prof_status prof_encode(struct prof_codec *codec, const struct prof_layout *layout,
                             const void *raw, size_t raw_size, void *encoded, size_t *encoded_size);

/* Checks a chunk's checksum and format version, and gives the size that it will decode to. */
enum prof_status prof_decoded_size(const void *encoded, size_t encoded_size, size_t *raw_size);

/*
 * Whether the bytes start with the header of a chunk that decodes to `raw_size` bytes. The checksum
 * is not checked, so this tells a damaged chunk from bytes that were never compressed.
 */
bool prof_starts_like_chunk(const void *bytes, size_t size, size_t raw_size);

/* Fails unless the chunk is intact and decodes to exactly `raw_size` bytes. */
enum prof_status prof_decode(struct prof_codec *codec, const void *encoded, size_t encoded_size,
                             void *raw, size_t raw_size);

#endif
