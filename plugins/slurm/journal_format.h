/*
 * What the journal's encoder and reader agree on. A journal is a preamble and then records:
 *
 *     kind:2  size:2  guard:2  payload:size  checksum:4
 *
 * The guard vouches for the size before the record has been read, which tells a torn record from a
 * damaged one. The checksum also covers the four bytes before the record, so each record is tied
 * to the one before it and can still be checked alone.
 */
#ifndef PLUGINS_SLURM_JOURNAL_FORMAT_H
#define PLUGINS_SLURM_JOURNAL_FORMAT_H

#include <stddef.h>
#include <stdint.h>

/* Inlined, so that Slurm's daemons load no library for it. */
#define XXH_INLINE_ALL
#define XXH_NO_LONG_LONG
#include <xxhash.h>

#define JOURNAL_MAGIC "\x89h5prof jrn\n"
#define JOURNAL_MAGIC_SIZE 12U
#define JOURNAL_VERSION 1U
#define JOURNAL_PREAMBLE_SIZE 16U

#define RECORD_HEAD_SIZE 6U
#define RECORD_CHECKSUM_SIZE 4U
#define RECORD_OVERHEAD (RECORD_HEAD_SIZE + RECORD_CHECKSUM_SIZE)
#define RECORD_MOST_PAYLOAD 65535U
/* A row's table and the offset of that table's previous row. */
#define ROW_HEAD_SIZE 12U

#define JOURNAL_MOST_FIELDS 1024U
#define JOURNAL_MOST_ATTRIBUTES 256U
#define JOURNAL_MOST_TABLES 65536U
/* The payloads of all table records, which a reader keeps in memory. */
#define JOURNAL_MOST_TABLE_BYTES (16U << 20)

enum record_kind {
    RECORD_STEP = 1,
    RECORD_ATTRIBUTE = 2,
    RECORD_TABLE = 3,
    RECORD_ROW = 4,
    RECORD_LOST = 5,
    RECORD_END = 6,
    RECORD_FIRST_OPTIONAL = 0x8000, /* A reader may skip the kinds from here on. */
    RECORD_INTERIM = 0x8001,
};

static inline uint64_t load_little(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline void store_little(uint8_t *bytes, uint64_t value, size_t size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static inline uint16_t record_guard(uint64_t kind, uint64_t size)
{
    return (uint16_t) ~(kind ^ size);
}

/* `previous` is the four bytes before the record, as a number. */
static inline uint32_t record_checksum(const uint8_t *record, size_t payload_size,
                                       uint32_t previous)
{
    return XXH32(record, RECORD_HEAD_SIZE + payload_size, previous);
}

#endif
