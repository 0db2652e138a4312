/* A record is drafted in place behind the finished ones, and counts only once it is sealed. */
#include "plugins/slurm/journal_encode.h"

#include "plugins/slurm/journal_format.h"

#include <string.h>

struct draft {
    struct journal_encoder *encoder;
    size_t payload_size;
    bool overflowed;
};

static bool fits(const struct draft *draft, size_t more)
{
    const size_t payload_size = draft->payload_size + more;
    return !draft->overflowed && payload_size <= RECORD_MOST_PAYLOAD &&
           draft->encoder->size + RECORD_OVERHEAD + payload_size <= draft->encoder->capacity;
}

static uint8_t *extend(struct draft *draft, size_t size)
{
    draft->overflowed = !fits(draft, size);
    if (draft->overflowed)
        return NULL;
    uint8_t *const payload = draft->encoder->bytes + draft->encoder->size + RECORD_HEAD_SIZE;
    draft->payload_size += size;
    return payload + draft->payload_size - size;
}

static void put_number(struct draft *draft, uint64_t value, size_t size)
{
    uint8_t *const place = extend(draft, size);
    if (place)
        store_little(place, value, size);
}

static void put_text(struct draft *draft, const char *text)
{
    const size_t size = strlen(text) + 1;
    uint8_t *const place = extend(draft, size);
    if (place)
        memcpy(place, text, size);
}

static bool seal(const struct draft *draft, enum record_kind kind)
{
    if (!fits(draft, 0))
        return false;
    struct journal_encoder *const encoder = draft->encoder;
    uint8_t *const record = encoder->bytes + encoder->size;
    const size_t size = draft->payload_size;
    store_little(record, kind, 2);
    store_little(record + 2, size, 2);
    store_little(record + 4, record_guard(kind, size), 2);
    encoder->checksum = record_checksum(record, size, encoder->checksum);
    store_little(record + RECORD_HEAD_SIZE + size, encoder->checksum, RECORD_CHECKSUM_SIZE);
    encoder->size += RECORD_OVERHEAD + size;
    encoder->offset += RECORD_OVERHEAD + size;
    return true;
}

bool encode_step(struct journal_encoder *encoder, const struct journal_step *step)
{
    struct journal_encoder begun = *encoder;
    begun.offset = begun.size = JOURNAL_PREAMBLE_SIZE;
    begun.checksum = JOURNAL_VERSION;

    struct draft draft = {.encoder = &begun};
    put_number(&draft, (uint64_t)step->start_time, 8);
    put_number(&draft, step->slurm_version, 4);
    put_number(&draft, step->pid, 4);
    put_number(&draft, step->pid_namespace, 8);
    put_text(&draft, step->boot_id);
    put_text(&draft, step->file_name);
    if (!seal(&draft, RECORD_STEP))
        return false;
    memcpy(begun.bytes, JOURNAL_MAGIC, JOURNAL_MAGIC_SIZE);
    store_little(begun.bytes + JOURNAL_MAGIC_SIZE, JOURNAL_VERSION, 4);
    *encoder = begun;
    return true;
}

static bool encode_value(struct journal_encoder *encoder, uint16_t kind,
                         const struct journal_attribute *attribute)
{
    struct draft draft = {.encoder = encoder};
    put_text(&draft, attribute->name);
    put_number(&draft, attribute->type, 1);
    if (attribute->type == JOURNAL_TEXT)
        put_text(&draft, attribute->text);
    else
        put_number(&draft, (uint64_t)attribute->number, attribute->type == JOURNAL_INT32 ? 4 : 8);
    return seal(&draft, kind);
}

bool encode_attribute(struct journal_encoder *encoder, const struct journal_attribute *attribute)
{
    return encode_value(encoder, RECORD_ATTRIBUTE, attribute);
}

bool encode_interim(struct journal_encoder *encoder, const struct journal_attribute *attribute)
{
    return encode_value(encoder, RECORD_INTERIM, attribute);
}

bool encode_table(struct journal_encoder *encoder, const struct journal_table *table,
                  struct encoded_table *encoded)
{
    if (table->field_count == 0 || table->field_count > JOURNAL_MOST_FIELDS ||
        encoder->table_count == JOURNAL_MOST_TABLES)
        return false;
    struct draft draft = {.encoder = encoder};
    put_text(&draft, table->path);
    put_number(&draft, table->field_count, 2);
    for (size_t i = 0; i < table->field_count; i++) {
        put_text(&draft, table->fields[i].name);
        put_number(&draft, table->fields[i].type, 1);
    }
    if (encoder->table_bytes + draft.payload_size > JOURNAL_MOST_TABLE_BYTES ||
        !seal(&draft, RECORD_TABLE))
        return false;
    encoder->table_bytes += draft.payload_size;
    *encoded = (struct encoded_table){encoder->table_count++, table->field_count, 0};
    return true;
}

bool encode_row(struct journal_encoder *encoder, struct encoded_table *table, const void *row)
{
    const uint64_t offset = encoder->offset;
    struct draft draft = {.encoder = encoder};
    put_number(&draft, table->id, 4);
    put_number(&draft, table->last_row, 8);
    for (size_t i = 0; i < table->field_count; i++) {
        uint64_t bits;
        memcpy(&bits, (const uint8_t *)row + 8 * i, 8);
        put_number(&draft, bits, 8);
    }
    if (!seal(&draft, RECORD_ROW))
        return false;
    table->last_row = offset;
    return true;
}

bool encode_lost(struct journal_encoder *encoder, uint64_t rows)
{
    struct draft draft = {.encoder = encoder};
    put_number(&draft, rows, 8);
    return seal(&draft, RECORD_LOST);
}

bool encode_end(struct journal_encoder *encoder, int64_t time)
{
    struct draft draft = {.encoder = encoder};
    put_number(&draft, (uint64_t)time, 8);
    return seal(&draft, RECORD_END);
}
