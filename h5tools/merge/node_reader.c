#include "h5tools/merge/node_reader.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/walk.h"
#include "h5tools/merge/capacity.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#define REPLY_PART_BYTES (256U << 10)

/* One object's attributes. */
struct attribute_batch {
    struct node_reader *reader;
    const char *replaced;
    hid_t object; /* Negative for a plain table, which has no attributes. */
    struct packet pieces;
    size_t header_bytes;
    uint64_t hash; /* A sum, since a replaced attribute comes out of order. */
};

static bool add_attribute(void *context, struct attribute *attribute, struct error *error)
{
    struct attribute_batch *const batch = context;
    if (batch->replaced && strcmp(attribute->name, batch->replaced) == 0)
        return true;
    batch->hash += attribute_hash(attribute, XXH3_64bits(attribute->name, strlen(attribute->name)));
    if (batch->reader->kind != ERRAND_ENCODE)
        return true;
    batch->header_bytes += attribute_header_bytes(attribute);
    packet_put_number(&batch->pieces, PIECE_ATTRIBUTE);
    return attribute_put(&batch->pieces, attribute, error);
}

/*
 * Charges a table's rows to the budget before any is decoded. A chunk is decoded whole, however few
 * rows it holds.
 */
static bool charge(struct node_reader *reader, hid_t dataset, struct error *error)
{
    if (reader->most_bytes == 0)
        return true;
    hsize_t chunk_rows = 0;
    SCOPED hid_t creation = dataset < 0 ? H5I_INVALID_HID : H5Dget_create_plist(dataset);
    if (creation >= 0 && H5Pget_layout(creation) == H5D_CHUNKED)
        H5Pget_chunk(creation, 1, &chunk_rows);
    const uint64_t bytes = MAX(reader->source.shape.count, MIN(chunk_rows, MAX_TABLE_ROWS)) *
                           reader->source.described.element.size;
    if (bytes <= reader->most_bytes - reader->decoded_bytes) {
        reader->decoded_bytes += bytes;
        return true;
    }
    reader->observations |= FOUND_TOO_COSTLY;
    return fail(
        error,
        "decompresses to more than --all allows for so small a file (merge it with -j and -o)");
}

static bool add_older_attribute(void *context, struct attribute *attribute, struct error *error)
{
    struct attribute_batch *const batch = context;
    /* These describe the older rows, and not the node. */
    if (strcmp(attribute->name, TOLERANCE_ATTRIBUTE) == 0 ||
        strcmp(attribute->name, CUT_SHORT_ATTRIBUTE) == 0 ||
        strcmp(attribute->name, LOST_ROWS_ATTRIBUTE) == 0 ||
        (batch->object >= 0 && attribute_exists(batch->object, attribute->name) != 0))
        return true;
    return attribute_can_travel(attribute) && add_attribute(batch, attribute, error);
}

/* An attribute that cannot be carried over survives in a backup. */
static bool gather_older_attributes(struct attribute_batch *batch, const char *path,
                                    struct error *error)
{
    struct node_reader *const reader = batch->reader;
    SCOPED hid_t older = reader->older < 0
                             ? H5I_INVALID_HID
                             : H5Oopen(reader->older, *path ? path : ".", H5P_DEFAULT);
    struct error ignored;
    if (older >= 0 && !attributes_visit(older, H5_INDEX_NAME, add_older_attribute, batch, &ignored))
        reader->observations |= FOUND_CONFLICT;
    /* Charge the older table too, since it is about to be compared with the input. */
    return older < 0 || H5Iget_type(older) != H5I_DATASET || charge(reader, older, error);
}

static bool gather_attributes(struct attribute_batch *batch, hid_t object, const char *path,
                              const char *bounds, struct error *error)
{
    batch->object = object;
    if (bounds) {
        struct attribute attribute;
        const bool added = attribute_from_text(TOLERANCE_ATTRIBUTE, bounds, &attribute, error) &&
                           add_attribute(batch, &attribute, error);
        attribute_free(&attribute);
        if (!added)
            return false;
        batch->replaced = TOLERANCE_ATTRIBUTE;
    }
    return (object < 0 || attributes_visit(object, H5_INDEX_NAME, add_attribute, batch, error)) &&
           gather_older_attributes(batch, path, error);
}

static void finish_attributes(struct attribute_batch *batch)
{
    XXH3_64bits_update(batch->reader->hash, &batch->hash, sizeof batch->hash);
    packet_put_packet(&batch->reader->reply->packet, &batch->pieces);
    packet_free(&batch->pieces);
}

static bool start_group(struct node_reader *reader, hid_t group, const char *path,
                        const struct name_list *members, struct error *error)
{
    struct attribute_batch attributes = {.reader = reader};
    const bool read = gather_attributes(&attributes, group, path, NULL, error);
    if (reader->kind == ERRAND_ENCODE) {
        size_t name_bytes = 0;
        for (size_t i = 0; i < members->count; i++)
            name_bytes += strlen(members->names[i]);
        packet_put_number(&reader->reply->packet, PIECE_GROUP);
        packet_put_text(&reader->reply->packet, path);
        packet_put_number(&reader->reply->packet, members->count);
        packet_put_number(&reader->reply->packet, name_bytes);
        packet_put_number(&reader->reply->packet, attributes.header_bytes);
    }
    finish_attributes(&attributes);
    return read;
}

/* Slurm sets none. `*fill` is NULL then, and otherwise lasts until rows are read. */
static bool read_fill_value(struct node_reader *reader, void **fill, struct error *error)
{
    struct source *const source = &reader->source;
    *fill = NULL;
    if (!reader->has_fill_value)
        return true;
    if (!source_read_fill(source, fill, error))
        return false;
    XXH3_64bits_update(reader->hash, *fill, source->described.element.size);
    return true;
}

static bool start_table(struct node_reader *reader, const char *path, const struct loss *loss,
                        struct error *error)
{
    struct source *const source = &reader->source;
    const struct shape chunk = shape_choose_chunk(&source->shape, source->described.element.size);
    if (!encoder_start(&reader->encoder, source, &chunk, loss, error))
        return false;
    if (reader->sent_type != source->described.version) {
        reader->sent_type = source->described.version;
        packet_put_number(&reader->reply->packet, PIECE_TYPE);
        if (!type_put(&reader->reply->packet, source->type, error))
            return false;
    }
    if (!reader->is_series_listed || reader->listed_type != source->described.version) {
        reader->is_series_listed = true;
        reader->listed_type = source->described.version;
        if (!capacity_add_fields(&reader->fields, path, source->type, error))
            return false;
    }
    packet_put_number(&reader->reply->packet, PIECE_TABLE);
    packet_put_text(&reader->reply->packet, path);
    packet_put_number(&reader->reply->packet, source->shape.count);
    packet_put_number(&reader->reply->packet, reader->encoder.chunk.count);
    void *fill;
    if (!read_fill_value(reader, &fill, error))
        return false;
    packet_put_bytes(&reader->reply->packet, fill, fill ? source->described.element.size : 0);
    return true;
}

static bool encode_rows(struct node_reader *reader, struct error *error)
{
    const uint64_t rows = reader->source.shape.count, chunk_rows = reader->encoder.chunk.count;
    for (hsize_t row = 0; row < rows; row += chunk_rows) {
        struct encoded_chunk chunk;
        if (!encoder_encode(&reader->encoder, &row, &chunk, error))
            return false;
        const uint64_t inside = rows - row < chunk_rows ? rows - row : chunk_rows;
        XXH3_64bits_update(reader->hash, chunk.values,
                           inside * reader->source.described.element.size);
        packet_put_number(&reader->reply->packet, PIECE_CHUNK);
        packet_put_bytes(&reader->reply->packet, chunk.bytes, chunk.size);
        if (reader->reply->packet.bytes.count >= REPLY_PART_BYTES &&
            !pool_send_part(reader->reply, error))
            return false;
    }
    return true;
}

static bool hash_rows(struct node_reader *reader, struct error *error)
{
    const struct source *const source = &reader->source;
    size_t count = 0;
    for (uint64_t row = 0; row < source->shape.count; row += count) {
        const void *rows;
        if (!row_reader_view(source->rows, row, &rows, &count, error))
            return false;
        XXH3_64bits_update(reader->hash, rows, count * source->described.element.size);
    }
    return true;
}

static bool read_source(struct node_reader *reader, const char *path, struct error *error)
{
    struct source *const source = &reader->source;
    const hid_t dataset = source->dataset;
    reader->observations &= ~(unsigned)FOUND_NO_TABLES;
    if (!charge(reader, dataset, error))
        return false;
    const uint64_t facts[] = {source->described.element.fingerprint, source->shape.count};
    XXH3_64bits_update(reader->hash, facts, sizeof facts);
    struct loss loss = {0};
    struct attribute_batch attributes = {.reader = reader};
    void *fill;
    const bool started =
        (reader->kind == ERRAND_DIGEST ? read_fill_value(reader, &fill, error)
                                       : loss_plan(dataset, path, &source->described.element,
                                                   &reader->asked, &loss, error)) &&
        (reader->kind != ERRAND_ENCODE || start_table(reader, path, &loss, error)) &&
        gather_attributes(&attributes, dataset, path, loss.bounds_text, error);
    finish_attributes(&attributes);
    free(loss.bounds_text);
    if (loss.spared)
        reader->observations |= FOUND_EARLIER_LOSS;
    if (!started || reader->kind == ERRAND_PREVIEW)
        return started;
    return reader->kind == ERRAND_ENCODE ? encode_rows(reader, error) : hash_rows(reader, error);
}

static bool read_member(struct node_reader *reader, const struct member *member,
                        struct error *error)
{
    XXH3_64bits_update(reader->hash, member->path, strlen(member->path) + 1);
    reader->is_series_listed &= member->task != NULL;
    if (member->names)
        return start_group(reader, member->id, member->path, member->names, error);
    if (reader->is_input && reader->observations & FOUND_NO_TABLES)
        trace_add_table(&reader->seen.trace, reader->walk, member);
    reader->has_fill_value = member->id >= 0 && member->shape.has_fill_value;
    return source_borrow_table(&reader->source, member->id, member->rows, &member->shape, error) &&
           read_source(reader, member->path, error);
}

static bool read_members(struct node_reader *reader, hid_t file, hid_t node, struct error *error)
{
    const struct member *member;
    enum read_status status;
    walk_use_file(reader->walk, file, reader->is_input ? WALK_SAMPLES : WALK_AS_WRITTEN);
    walk_start(reader->walk, node, NULL);
    while ((status = walk_next(reader->walk, &member, error)) == READ_OK &&
           read_member(reader, member, error))
        continue;
    if (status == READ_OK && *member->path)
        error_add_context(error, "%s", member->path);
    walk_stop(reader->walk);
    return status == READ_END;
}

bool node_reader_read(struct node_reader *reader, const struct errand *errand, hid_t file,
                      hid_t node, hid_t older, struct pool_reply *reply, struct error *error)
{
    if ((!reader->hash && !(reader->hash = XXH3_createState())) ||
        (!reader->walk && !(reader->walk = walk_create(error))))
        return fail_memory(error);
    XXH3_64bits_reset(reader->hash);
    reader->reply = reply;
    reader->kind = errand->kind;
    reader->is_input = errand->input != NULL;
    reader->encoder.codec = errand->storage.codec;
    reader->encoder.method = errand->storage.method;
    reader->sent_type = 0;
    reader->observations = FOUND_NO_TABLES;
    reader->seen = inspection_of_nothing(HOLDER_SLURMS_FILE, FILE_WITH_TABLES);
    reader->older = older;
    reader->most_bytes = errand->most_bytes;
    name_list_free(&reader->fields);
    tolerances_free(&reader->asked);
    if (!profile_tolerances_parse(errand->storage.tolerance, &reader->asked, error) ||
        !read_members(reader, file, node, error))
        return false;
    reader->digest = XXH3_64bits_digest(reader->hash);
    name_list_sort(&reader->fields);
    return !reader->is_input || capacity_check_fields(&reader->fields, error);
}
