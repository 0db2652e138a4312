/* Lays out a journal's records in memory. It does no I/O and allocates nothing. */
#ifndef PLUGINS_SLURM_JOURNAL_ENCODE_H
#define PLUGINS_SLURM_JOURNAL_ENCODE_H

#include "plugins/slurm/journal.h"

/*
 * Zero it, and then set `bytes` and `capacity`. Once the caller has taken the `size` bytes, it may
 * set `size` to 0 and give another buffer.
 */
struct journal_encoder {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t offset;   /* In the file, of the next record. */
    uint32_t checksum; /* Of the last record. */
    uint32_t table_count;
    size_t table_bytes;
};

/* What the caller keeps for each table. */
struct encoded_table {
    uint32_t id;
    size_t field_count;
    uint64_t last_row; /* Its offset, or 0. */
};

/* Each adds a whole record, or returns false and adds nothing. The step comes first. */
bool encode_step(struct journal_encoder *encoder, const struct journal_step *step);
bool encode_attribute(struct journal_encoder *encoder, const struct journal_attribute *attribute);
bool encode_interim(struct journal_encoder *encoder, const struct journal_attribute *attribute);
bool encode_table(struct journal_encoder *encoder, const struct journal_table *table,
                  struct encoded_table *encoded);
/* `row` has 8 bytes a field, in this machine's byte order. */
bool encode_row(struct journal_encoder *encoder, struct encoded_table *table, const void *row);
bool encode_lost(struct journal_encoder *encoder, uint64_t rows);
bool encode_end(struct journal_encoder *encoder, int64_t time);

#endif
