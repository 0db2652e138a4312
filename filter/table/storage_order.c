#include "filter/table/storage_order.h"

#include "filter/frame.h"
#include "filter/kernels/kernels.h"
#include "filter/sequence/copies.h"
#include "filter/sequence/sequence.h"
#include "filter/table/transpose.h"

/* A copy is taken to cost this, and copies must leave at most this share of the bits. */
#define BITS_PER_COPY 16.0
#define MOST_LEFT_BY_COPIES 0.8

/* Only equality matters here, so a hash stands for an element that is not a single number. */
static void load_elements(uint64_t *values, const uint8_t *raw, size_t element_size, size_t count,
                          struct prof_field first_field)
{
    if (first_field.kind != PROF_FIELD_TEXT && first_field.width == element_size)
        prof_load_lane(values, raw, element_size, count, first_field);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = prof_checksum(raw + i * element_size, element_size);
}

enum prof_status prof_probe_storage_order(struct prof_codec *codec,
                                          const struct prof_layout *layout, const uint8_t *raw,
                                          size_t raw_size, size_t coded_size, bool *repeats)
{
    *repeats = false;
    size_t row_length = 1;
    for (uint32_t i = 1; i < layout->rank; i++)
        row_length *= layout->dims[i];
    const size_t total = layout->dims[0] * row_length;
    const size_t count = PROF_MIN(total, PROF_MAX_SEQUENCE);
    if (row_length == 1 || row_length >= count)
        return PROF_OK;
    /* One array is for the values, one for their changes, and three for the copies. */
    if (!prof_reserve(codec,
                      5 * (count * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) + prof_copies_space()))
        return PROF_ERROR_MEMORY;
    uint64_t *const values = prof_take_words(codec, count);
    load_elements(values, raw, raw_size / total, count, layout->fields[0]);
    if (!prof_stretches_recur(values, count))
        return PROF_OK;

    /* A value that equals the one in the row before costs next to nothing in its lane either. */
    const size_t paid_for =
        row_length + codec->kernels->mark_unequal(values + row_length, values, count - row_length,
                                                  prof_take_words(codec, count / 64 + 1));
    const double bits = 8.0 * (double)coded_size * (double)count / (double)total;
    const double bits_per_value = bits / (double)paid_for;
    const struct prof_copies copies = prof_find_copies(codec, values, count, bits_per_value);
    *repeats =
        (double)copies.literal_count * bits_per_value + (double)copies.count * BITS_PER_COPY <
        MOST_LEFT_BY_COPIES * bits;
    return PROF_OK;
}
