#include "h5tools/hdf5/rows.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/chunks.h"
#include "h5tools/hdf5/plain_tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Small chunks are gathered into blocks of about this size, which stay in the CPU's cache. */
#define BLOCK_BYTES (64U << 10)

struct row_reader {
    hid_t dataset;
    struct plain_tables *plain; /* In place of the dataset, or NULL. */
    hid_t plain_type; /* The identifier that `shape.type` was last taken from, if a plain one. */
    struct row_shape shape;
    uint64_t chunk_rows; /* 0 if the dataset has no chunks. */
    struct chunk_pipeline pipeline;
    struct chunk_reader *chunks;

    uint8_t *block;
    size_t block_capacity;
    uint64_t block_first;
    size_t block_rows;
};

struct row_reader *row_reader_create(void)
{
    struct row_reader *const reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->shape.type = H5I_INVALID_HID;
    reader->chunks = chunk_reader_create();
    if (!reader->chunks) {
        free(reader);
        return NULL;
    }
    return reader;
}

void row_reader_destroy(struct row_reader *reader)
{
    if (!reader)
        return;
    if (reader->shape.type >= 0)
        H5Tclose(reader->shape.type);
    chunk_reader_destroy(reader->chunks);
    free(reader->block);
    free(reader);
}

static bool read_row_count(hid_t dataset, uint64_t *rows, struct error *error)
{
    const hid_t space = H5Dget_space(dataset);
    if (space < 0)
        return fail_hdf5(error, "cannot read its size");
    hsize_t dims[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    H5Sclose(space);
    if (rank != 1)
        return fail(error, "not a one-dimensional table");
    *rows = dims[0];
    return *rows <= MAX_TABLE_ROWS ||
           fail(error, "claims %" PRIu64 " rows; the limit is %" PRIu64, *rows, MAX_TABLE_ROWS);
}

static bool check_type(hid_t type, struct error *error)
{
    const size_t size = H5Tget_size(type);
    if (size == 0 || size > MAX_ROW_BYTES)
        return fail_as(ERROR_PAST_LIMIT, error, "claims rows of %zu bytes; the limit is %u", size,
                       MAX_ROW_BYTES);
    const int fields = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 1;
    if (fields > (int)MAX_FIELDS)
        return fail_as(ERROR_PAST_LIMIT, error, "claims %d fields; the limit is %u", fields,
                       MAX_FIELDS);
    if (H5Tdetect_class(type, H5T_VLEN) != 0 || H5Tdetect_class(type, H5T_REFERENCE) != 0 ||
        H5Tis_variable_str(type) > 0)
        return fail(error, "holds references or values of variable length");
    return true;
}

static bool adopt_type(struct row_reader *reader, hid_t type, struct error *error)
{
    struct row_shape *const shape = &reader->shape;
    reader->plain_type = H5I_INVALID_HID;
    shape->type_is_new = shape->type < 0 || H5Tequal(type, shape->type) <= 0;
    if (!shape->type_is_new || !check_type(type, error))
        return !shape->type_is_new;
    if (shape->type >= 0)
        H5Tclose(shape->type);
    /* A copy, since a committed type would keep its file open. */
    shape->type = H5Tcopy(type);
    shape->row_size = H5Tget_size(type);
    return shape->type >= 0 || fail(error, "cannot copy its type");
}

static bool read_type(struct row_reader *reader, struct error *error)
{
    const hid_t type = H5Dget_type(reader->dataset);
    if (type < 0)
        return fail_hdf5(error, "cannot read its type");
    const bool adopted = adopt_type(reader, type, error);
    H5Tclose(type);
    return adopted;
}

static bool refuse_unstored(const struct row_reader *reader, struct error *error)
{
    return fail(error, "claims %" PRIu64 " rows that are not stored", reader->shape.rows);
}

/* Catches an inflated row count before any caller plans for it, or HDF5 walks its chunks. */
static bool check_row_count(const struct row_reader *reader, struct error *error)
{
    const uint64_t last_chunk = (reader->shape.rows - 1) / reader->chunk_rows;
    const hid_t file = H5Iget_file_id(reader->dataset);
    hsize_t file_size = 0;
    const bool measured =
        H5Fget_filesize(file, &file_size) >= 0 || fail_hdf5(error, "cannot find the file's size");
    H5Fclose(file);
    return measured && (last_chunk < file_size || refuse_unstored(reader, error)) &&
           chunk_require(reader->dataset, last_chunk * reader->chunk_rows, error);
}

static bool read_chunking(struct row_reader *reader, hid_t properties, struct error *error)
{
    hsize_t chunk_rows = 0;
    if (H5Pget_chunk(properties, 1, &chunk_rows) != 1 || chunk_rows == 0)
        return fail(error, "its chunks have no valid size");
    if (chunk_rows > MAX_CHUNK_BYTES / reader->shape.row_size)
        return fail(error, "claims chunks of %" PRIu64 " rows of %zu bytes; the limit is %u MiB",
                    (uint64_t)chunk_rows, reader->shape.row_size, MAX_CHUNK_BYTES >> 20);
    reader->chunk_rows = chunk_rows;
    reader->pipeline = chunk_pipeline_of(properties, reader->shape.row_size);
    return reader->shape.rows <= chunk_rows || check_row_count(reader, error);
}

static bool read_shape(struct row_reader *reader, hid_t properties, struct error *error)
{
    const H5D_layout_t layout = H5Pget_layout(properties);
    /* First, since asking a virtual dataset for its size would open the files that it names. */
    if (layout == H5D_VIRTUAL || H5Pget_external_count(properties) != 0)
        return fail(error, "its data lies in other files");
    if (!read_row_count(reader->dataset, &reader->shape.rows, error) || !read_type(reader, error))
        return false;
    if (layout == H5D_CHUNKED)
        return read_chunking(reader, properties, error);
    reader->chunk_rows = 0;
    reader->pipeline = (struct chunk_pipeline){.decoder = DECODER_HDF5};
    return H5Dget_storage_size(reader->dataset) >= reader->shape.rows * reader->shape.row_size ||
           refuse_unstored(reader, error);
}

static void choose_block(struct row_reader *reader)
{
    const size_t unit_rows = MAX(reader->chunk_rows, 1);
    const size_t units = BLOCK_BYTES / (unit_rows * reader->shape.row_size);
    reader->shape.block_rows = MAX(units, 1) * unit_rows;
}

bool row_reader_start_plain(struct row_reader *reader, struct plain_tables *tables,
                            const struct plain_table *table, struct row_shape *shape,
                            struct error *error)
{
    reader->plain = tables;
    reader->block_rows = 0;
    reader->shape.type_is_new = false;
    /*
     * HDF5 does not reuse identifiers, so with the same one there is no need to compare the types.
     */
    if (reader->plain_type != table->type && !adopt_type(reader, table->type, error))
        return false;
    reader->plain_type = table->type;
    reader->chunk_rows = table->chunk_rows;
    reader->shape.rows = table->rows;
    reader->shape.codec = table->codec;
    choose_block(reader);
    *shape = reader->shape;
    return true;
}

bool row_reader_start(struct row_reader *reader, hid_t dataset, struct row_shape *shape,
                      struct error *error)
{
    reader->dataset = dataset;
    reader->plain = NULL;
    reader->block_rows = 0;
    const hid_t properties = H5Dget_create_plist(dataset);
    if (properties < 0)
        return fail_hdf5(error, "cannot read its properties");
    const bool started = read_shape(reader, properties, error);
    H5D_fill_value_t fill;
    reader->shape.has_fill_value =
        H5Pfill_value_defined(properties, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED;
    H5Pclose(properties);
    if (started) {
        choose_block(reader);
        reader->shape.codec = reader->pipeline.codec;
    }
    *shape = reader->shape;
    return started;
}

static bool read_through_hdf5(const struct row_reader *reader, hsize_t first, hsize_t count,
                              void *rows, struct error *error)
{
    for (uint64_t row = first; reader->chunk_rows && row < first + count; row += reader->chunk_rows)
        if (!chunk_require(reader->dataset, row, error))
            return false;
    const hid_t memory = H5Screate_simple(1, &count, NULL);
    const hid_t file = H5Dget_space(reader->dataset);
    const bool read =
        (H5Sselect_hyperslab(file, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
         H5Dread(reader->dataset, reader->shape.type, memory, file, H5P_DEFAULT, rows) >= 0) ||
        fail_hdf5(error, "cannot read row %" PRIu64, (uint64_t)first);
    H5Sclose(file);
    H5Sclose(memory);
    if (!read)
        chunk_explain_missing_filter(reader->dataset, error);
    return read;
}

/* `first` starts a chunk, and `rows` has room for whole chunks. */
static bool read_chunks(struct row_reader *reader, uint64_t first, size_t count, uint8_t *rows,
                        struct error *error)
{
    if (reader->plain)
        return plain_tables_read(reader->plain, first, count, rows, error);
    if (reader->pipeline.decoder == DECODER_HDF5)
        return read_through_hdf5(reader, first, count, rows, error);
    const size_t chunk_size = reader->chunk_rows * reader->shape.row_size;
    for (uint64_t row = first; row < first + count; row += reader->chunk_rows, rows += chunk_size)
        if (!chunk_read(reader->chunks, reader->dataset, &reader->pipeline, row, rows, chunk_size,
                        error))
            return false;
    return true;
}

static bool load_block(struct row_reader *reader, uint64_t row, struct error *error)
{
    const struct row_shape *const shape = &reader->shape;
    reader->block_rows = 0;
    if (!buffer_reserve(&reader->block, &reader->block_capacity,
                        shape->block_rows * shape->row_size, error))
        return false;
    const uint64_t first = row - row % MAX(reader->chunk_rows, 1);
    const size_t count = MIN(shape->rows - first, shape->block_rows);
    if (!read_chunks(reader, first, count, reader->block, error))
        return false;
    reader->block_first = first;
    reader->block_rows = count;
    return true;
}

bool row_reader_view(struct row_reader *reader, uint64_t first, const void **rows, size_t *count,
                     struct error *error)
{
    if (first >= reader->shape.rows)
        return fail(error, "has no row %" PRIu64, first);
    if (first - reader->block_first >= reader->block_rows && !load_block(reader, first, error))
        return false;
    const size_t skipped = first - reader->block_first;
    *rows = reader->block + skipped * reader->shape.row_size;
    *count = reader->block_rows - skipped;
    return true;
}

bool row_reader_read(struct row_reader *reader, uint64_t first, size_t count, void *rows,
                     struct error *error)
{
    if (reader->plain)
        return plain_tables_read(reader->plain, first, count, rows, error);
    const size_t row_size = reader->shape.row_size;
    for (size_t done = 0, taken = 0; done < count; done += taken) {
        const void *block = NULL;
        if (!row_reader_view(reader, first + done, &block, &taken, error))
            return false;
        if (taken > count - done)
            taken = count - done;
        memcpy((uint8_t *)rows + done * row_size, block, taken * row_size);
    }
    return true;
}
