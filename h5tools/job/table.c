#include "h5tools/job/table_reader.h"

#include "h5tools/base/memory.h"
#include "h5tools/hdf5/rows.h"
#include "h5tools/slurm/series.h"

#include <stdio.h>
#include <string.h>

/* Of rows that need converting, so many are done at once. */
#define CONVERTED_ROWS 256U

struct table_reader {
    struct row_reader *rows;
    struct row_shape shape;
    struct field *fields;
    size_t field_count; /* 0 unless the fields describe `shape.type`. */
    uint64_t fields_version;
    uint64_t *versions;
    hid_t cell_row_type;
    bool converts; /* The file's rows are not already cells, as Slurm's are. */
    ARRAY(union cell) converted;
    ARRAY(union cell) background;
};

struct table_reader *table_reader_create(uint64_t *versions, struct error *error)
{
    struct table_reader *const reader = allocate(1, sizeof *reader, error);
    if (!reader)
        return NULL;
    reader->cell_row_type = H5I_INVALID_HID;
    reader->versions = versions;
    reader->rows = row_reader_create();
    if (reader->rows)
        return reader;
    free(reader);
    error_set(error, "out of memory");
    return NULL;
}

static void forget_fields(struct table_reader *reader)
{
    for (size_t i = 0; i < reader->field_count; i++)
        H5free_memory(reader->fields[i].name);
    free(reader->fields);
    if (reader->cell_row_type >= 0)
        H5Tclose(reader->cell_row_type);
    reader->fields = NULL;
    reader->field_count = 0;
    reader->cell_row_type = H5I_INVALID_HID;
}

void table_reader_destroy(struct table_reader *reader)
{
    if (!reader)
        return;
    forget_fields(reader);
    row_reader_destroy(reader->rows);
    array_free(&reader->converted);
    array_free(&reader->background);
    free(reader);
}

/* Takes only the standard types: HDF5 trusts the bit positions that any other type claims. */
static bool classify(hid_t member, enum cell_type *type)
{
    const struct {
        enum cell_type type;
        hid_t standard[8];
    } kinds[] = {
        {CELL_UNSIGNED,
         {H5T_STD_U64LE, H5T_STD_U64BE, H5T_STD_U32LE, H5T_STD_U32BE, H5T_STD_U16LE, H5T_STD_U16BE,
          H5T_STD_U8LE, H5T_STD_U8BE}},
        {CELL_REAL, {H5T_IEEE_F64LE, H5T_IEEE_F64BE, H5T_IEEE_F32LE, H5T_IEEE_F32BE}},
        {CELL_SIGNED,
         {H5T_STD_I64LE, H5T_STD_I64BE, H5T_STD_I32LE, H5T_STD_I32BE, H5T_STD_I16LE, H5T_STD_I16BE,
          H5T_STD_I8LE, H5T_STD_I8BE}},
    };
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        *type = kinds[kind].type;
        for (size_t i = 0; i < COUNT_OF(kinds->standard) && kinds[kind].standard[i]; i++)
            if (H5Tequal(member, kinds[kind].standard[i]) > 0)
                return true;
    }
    return false;
}

static bool describe_field(struct table_reader *reader, unsigned index, struct error *error)
{
    const hid_t row_type = reader->shape.type;
    struct field *const field = &reader->fields[index];
    field->name = H5Tget_member_name(row_type, index);
    if (!field->name)
        return fail_hdf5(error, "cannot read its fields");
    reader->field_count++;
    const hid_t member = H5Tget_member_type(row_type, index);
    const bool is_number = classify(member, &field->type);
    const size_t size = H5Tget_size(member);
    H5Tclose(member);
    if (!is_number)
        return fail(error, "the field '%s' is not a plain number", field->name);
    if (H5Tget_member_offset(row_type, index) + size > reader->shape.row_size)
        return fail(error, "the field '%s' lies outside its row", field->name);
    const hid_t cell = field->type == CELL_REAL     ? H5T_NATIVE_DOUBLE
                       : field->type == CELL_SIGNED ? H5T_NATIVE_INT64
                                                    : H5T_NATIVE_UINT64;
    return H5Tinsert(reader->cell_row_type, field->name, index * sizeof(union cell), cell) >= 0 ||
           fail_hdf5(error, "the field '%s'", field->name);
}

static bool describe_fields(struct table_reader *reader, struct error *error)
{
    const hid_t row_type = reader->shape.type;
    const int count = H5Tget_class(row_type) == H5T_COMPOUND ? H5Tget_nmembers(row_type) : 0;
    if (count < TIME_FIELD_COUNT)
        return fail(error, "not a table of samples");
    reader->fields = allocate((size_t)count, sizeof *reader->fields, error);
    if (!reader->fields)
        return false;
    reader->cell_row_type = H5Tcreate(H5T_COMPOUND, (size_t)count * sizeof(union cell));
    for (unsigned i = 0; i < (unsigned)count; i++)
        if (!describe_field(reader, i, error))
            return false;
    if (strcmp(reader->fields[FIELD_ELAPSED_TIME].name, ELAPSED_TIME_NAME) != 0 ||
        strcmp(reader->fields[FIELD_EPOCH_TIME].name, EPOCH_TIME_NAME) != 0)
        return fail(error, "its first fields are not " ELAPSED_TIME_NAME " and " EPOCH_TIME_NAME);
    reader->converts = H5Tequal(row_type, reader->cell_row_type) <= 0;
    reader->fields_version = ++*reader->versions;
    return true;
}

bool table_reader_start(struct table_reader *reader, struct table *table, struct error *error)
{
    bool started = row_reader_start(reader->rows, table->dataset, &reader->shape, error);
    if (started && (reader->shape.type_is_new || reader->field_count == 0)) {
        forget_fields(reader);
        started = describe_fields(reader, error);
    }
    if (!started) {
        forget_fields(reader);
        return false;
    }
    table->rows = reader->shape.rows;
    table->block_rows = reader->shape.block_rows;
    table->fields = reader->fields;
    table->field_count = reader->field_count;
    table->fields_version = reader->fields_version;
    table->storage = reader->shape.storage;
    table->type = reader->shape.type;
    table->reader = reader;
    return true;
}

static bool convert(struct table_reader *reader, const void *rows, struct row_block *block,
                    struct error *error)
{
    if (block->rows > CONVERTED_ROWS)
        block->rows = CONVERTED_ROWS;
    /* HDF5 converts in place, in room for the larger of the two types. */
    const size_t room =
        CONVERTED_ROWS * (reader->field_count + reader->shape.row_size / sizeof(union cell) + 1);
    if (!array_reserve(&reader->converted, room, error) ||
        !array_reserve(&reader->background, room, error))
        return false;
    memcpy(reader->converted.items, rows, block->rows * reader->shape.row_size);
    block->cells = reader->converted.items;
    return H5Tconvert(reader->shape.type, reader->cell_row_type, block->rows,
                      reader->converted.items, reader->background.items, H5P_DEFAULT) >= 0 ||
           fail_hdf5(error, "cannot convert its numbers");
}

bool table_read(const struct table *table, uint64_t first, struct row_block *block,
                struct error *error)
{
    const void *rows = NULL;
    if (!row_reader_view(table->reader->rows, first, &rows, &block->rows, error))
        return false;
    block->cells = rows;
    return !table->reader->converts || convert(table->reader, rows, block, error);
}

bool table_stored_bytes(const struct table *table, uint64_t *bytes, struct error *error)
{
    *bytes = H5Dget_storage_size(table->dataset);
    return *bytes > 0 || table->rows == 0 || fail_hdf5(error, "cannot find its chunks");
}

int table_find_field(const struct table *table, const char *item)
{
    int best = -1;
    int best_match = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        const int match = item_match(item, table->fields[i].name);
        if (match > best_match) {
            best = (int)i;
            best_match = match;
        }
    }
    return best;
}

bool table_require_field(const struct table *table, const char *item, size_t *field,
                         struct error *error)
{
    const int found = table_find_field(table, item);
    if (found >= 0) {
        *field = (size_t)found;
        return true;
    }
    char valid[1024] = "";
    for (size_t i = TIME_FIELD_COUNT, used = 0; i < table->field_count && used < sizeof valid; i++)
        used += (size_t)snprintf(valid + used, sizeof valid - used, "%s%s", used ? ", " : "",
                                 table->fields[i].name);
    return fail(error, "no item '%s' in %s; its items are %s", item, table->series, valid);
}
