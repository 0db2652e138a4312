/* What both versions of an object header share, from the HDF5 File Format Specification. */
#ifndef H5TOOLS_HDF5_HEADER_FORMAT_H
#define H5TOOLS_HDF5_HEADER_FORMAT_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum message_type {
    MESSAGE_NIL = 0,
    MESSAGE_DATASPACE = 1,
    MESSAGE_DATATYPE = 3,
    MESSAGE_FILL = 5,
    MESSAGE_LAYOUT = 8,
    MESSAGE_FILTERS = 11,
    MESSAGE_CONTINUATION = 16,
    MESSAGE_TIME = 18,
};

/* A bit for each type that a chunked table cannot do without. */
#define NEEDED_MESSAGES                                                        \
    (1U << MESSAGE_DATASPACE | 1U << MESSAGE_DATATYPE | 1U << MESSAGE_LAYOUT | \
     1U << MESSAGE_FILTERS)
/*
 * All of a message's flags except "constant" and "do not share". If one is set, the message's body
 * may lie elsewhere or the header may be damaged, so we leave the object to libhdf5.
 */
#define MESSAGE_UNUSUAL_FLAGS 0xfaU

/* Of at most 8 bytes. */
static inline uint64_t number_at(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return le64toh(number);
}

#endif
