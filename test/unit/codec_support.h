/* Seeded chunks of every kind that the codec tells apart, and checked calls on them. */
#ifndef TEST_UNIT_CODEC_SUPPORT_H
#define TEST_UNIT_CODEC_SUPPORT_H

#include "filter/codec.h"

#define MOST_SAMPLE_FIELDS 12U

struct sample_chunk {
    struct prof_field fields[MOST_SAMPLE_FIELDS];
    struct prof_layout layout;
    uint8_t *bytes;
    size_t size;
};

/* A chunk of about `most_numbers` numbers or fewer, all decided by `seed`. */
void make_sample_chunk(struct sample_chunk *chunk, uint64_t seed, size_t most_numbers);

/* The same for a monitoring tool's log, in which several named series take turns. */
void make_sample_log(struct sample_chunk *chunk, uint64_t seed, size_t most_numbers);

struct encoded {
    uint8_t *bytes; /* Exactly `size` of them, so that a sanitizer sees any read past the end. */
    size_t size;
};

/* Aborts unless all paths that this processor has succeed and agree. */
struct encoded encode_on_all_paths(const struct prof_layout *layout, const void *raw, size_t size);

/* Aborts unless they agree. `raw` holds the result if there is one. */
enum prof_status decode_on_all_paths(const uint8_t *encoded, size_t encoded_size, void *raw,
                                     size_t raw_size);

/* Whether each number came back exactly or, for a finite non-zero float, within its bound and, if
 * it was positive, not negative. */
bool keeps_promise(const struct prof_layout *layout, const uint8_t *original,
                   const uint8_t *decoded, size_t size);

/* A codec on malloc. */
struct prof_codec *plain_codec(enum prof_cpu_path path);

#endif
