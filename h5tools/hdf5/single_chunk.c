/* Offsets and names follow the HDF5 File Format Specification: object header 2. */
#include "h5tools/hdf5/single_chunk.h"

#include "h5tools/hdf5/header_format.h"

#include <h5prof.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
    HEADER_PREFIX_BYTES = 6, /* Signature, version and flags. The messages' size follows. */
    SIZE_WIDTH_FLAGS = 3,    /* Any other flag adds a field that we never write. */
    MESSAGE_PREFIX_BYTES = 4,
    CHECKSUM_BYTES = 4,
    FILL_HAS_VALUE = 0x20,
    INDEX_SINGLE_CHUNK = 1,
};

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* Bob Jenkins' lookup3, which the format prescribes and libhdf5 does not offer. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    static const uint8_t mixing[] = {4, 6, 8, 16, 19, 4}, closing[] = {14, 11, 25, 16, 4, 14, 24};
    const uint32_t start = 0xdeadbeef + (uint32_t)size;
    uint32_t state[] = {start, start, start};
    for (size_t at = 0; at < size;) {
        for (size_t i = 0; i < 3 && at < size; i++, at += 4)
            state[i] += (uint32_t)number_at(bytes + at, MIN(size - at, 4));
        for (size_t i = 0; at < size && i < sizeof mixing; i++) {
            uint32_t *const previous = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *previous) ^ rotate(*previous, mixing[i]);
            *previous += state[(i + 1) % 3];
        }
    }
    for (size_t i = 0; i < sizeof closing; i++) {
        const uint32_t previous = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ previous) - rotate(previous, closing[i]);
    }
    return state[2];
}

struct header {
    struct single_chunk table;
    uint64_t chunk_rows;
    unsigned messages; /* A bit for each type. */
};

/* Version 4, chunked, with one filtered chunk, by rows and their bytes. */
static bool take_layout(struct header *header, const uint8_t *body, size_t size)
{
    if (size < 5 || memcmp(body, "\4\2\2\2", 4) != 0)
        return false;
    const size_t width = body[4];
    if (width > 4 || size != 5 + 2 * width + 21)
        return false;
    header->chunk_rows = number_at(body + 5, width);
    header->table.row_size = number_at(body + 5 + width, width);
    const uint8_t *const index = body + 5 + 2 * width;
    const uint64_t skipped_filters = number_at(index + 9, 4);
    header->table.stored_size = number_at(index + 1, 8);
    header->table.address = number_at(index + 13, 8);
    return index[0] == INDEX_SINGLE_CHUNK && skipped_filters == 0;
}

/* Version 2, and only our filter. Its first value, the mode, follows its name. */
static bool is_lossless_filter(const uint8_t *body, size_t size)
{
    if (size < 10 || memcmp(body, "\2\1", 2) != 0 || number_at(body + 2, 2) != H5PROF_FILTER_ID)
        return false;
    const size_t mode_at = 10 + number_at(body + 4, 2);
    return size >= mode_at + 4 && number_at(body + mode_at, 4) == H5PROF_LOSSLESS;
}

static bool take_message(struct header *header, uint8_t type, const uint8_t *body, size_t size)
{
    switch (type) {
    case MESSAGE_DATASPACE: /* Version 2, rank 1, with a maximum, which it has reached. */
        if (size != 20 || memcmp(body, "\2\1\1\1", 4) != 0)
            return false;
        header->table.rows = number_at(body + 4, 8);
        return number_at(body + 12, 8) == header->table.rows;
    case MESSAGE_DATATYPE:
        header->table.kind = XXH3_64bits(body, size);
        return true;
    case MESSAGE_FILL:
        return size == 2 && body[0] == 3 && !(body[1] & FILL_HAS_VALUE);
    case MESSAGE_LAYOUT:
        return take_layout(header, body, size);
    case MESSAGE_FILTERS:
        return is_lossless_filter(body, size);
    default:
        return false;
    }
}

static bool take_messages(struct header *header, const uint8_t *bytes, size_t left)
{
    while (left >= MESSAGE_PREFIX_BYTES) {
        const uint8_t type = bytes[0];
        const size_t size = number_at(bytes + 1, 2);
        if (size > left - MESSAGE_PREFIX_BYTES || bytes[3] & MESSAGE_UNUSUAL_FLAGS)
            return false;
        if (type != MESSAGE_NIL) {
            if (!take_message(header, type, bytes + MESSAGE_PREFIX_BYTES, size) ||
                header->messages & 1U << type)
                return false;
            header->messages |= 1U << type;
        }
        bytes += MESSAGE_PREFIX_BYTES + size;
        left -= MESSAGE_PREFIX_BYTES + size;
    }
    return (header->messages & NEEDED_MESSAGES) == NEEDED_MESSAGES;
}

bool single_chunk_parse(const uint8_t *bytes, size_t size, struct single_chunk *table)
{
    if (size < HEADER_PREFIX_BYTES + sizeof(uint64_t) + CHECKSUM_BYTES ||
        memcmp(bytes, "OHDR\2", 5) != 0 || bytes[5] & ~SIZE_WIDTH_FLAGS)
        return false;
    const size_t width = (size_t)1 << bytes[5], start = HEADER_PREFIX_BYTES + width;
    const uint64_t length = number_at(bytes + HEADER_PREFIX_BYTES, width);
    struct header header = {0};
    if (length > size - start - CHECKSUM_BYTES || !take_messages(&header, bytes + start, length) ||
        number_at(bytes + start + length, CHECKSUM_BYTES) != checksum(bytes, start + length))
        return false;
    *table = header.table;
    return table->rows > 0 && table->rows == header.chunk_rows;
}
