#include "h5tools/job/row_format.h"

#include "h5tools/hdf5/handles.h"

#include <string.h>

#define CONVERTED_ROWS 256U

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

static bool describe_field(struct row_format *format, unsigned index, struct error *error)
{
    const hid_t row_type = format->shape.type;
    struct field *const field = &format->fields[index];
    field->name = H5Tget_member_name(row_type, index);
    if (!field->name)
        return fail_hdf5(error, "cannot read its fields");
    format->field_count++;
    const hid_t member = H5Tget_member_type(row_type, index);
    const bool is_number = classify(member, &field->type);
    const size_t size = H5Tget_size(member);
    H5Tclose(member);
    if (!is_number)
        return fail(error, "the field '%s' is not a plain number", field->name);
    if (H5Tget_member_offset(row_type, index) + size > format->shape.row_size)
        return fail(error, "the field '%s' lies outside its row", field->name);
    const hid_t cell = field->type == CELL_REAL     ? H5T_NATIVE_DOUBLE
                       : field->type == CELL_SIGNED ? H5T_NATIVE_INT64
                                                    : H5T_NATIVE_UINT64;
    return H5Tinsert(format->cell_row_type, field->name, index * sizeof(union cell), cell) >= 0 ||
           fail_hdf5(error, "the field '%s'", field->name);
}

static bool describe_fields(struct row_format *format, struct error *error)
{
    const hid_t row_type = format->shape.type;
    const int count = H5Tget_class(row_type) == H5T_COMPOUND ? H5Tget_nmembers(row_type) : 0;
    if (count < TIME_FIELD_COUNT)
        return fail(error, "not a table of samples");
    format->fields = allocate((size_t)count, sizeof *format->fields, error);
    if (!format->fields)
        return false;
    format->cell_row_type = H5Tcreate(H5T_COMPOUND, (size_t)count * sizeof(union cell));
    for (unsigned i = 0; i < (unsigned)count; i++)
        if (!describe_field(format, i, error))
            return false;
    if (strcmp(format->fields[FIELD_ELAPSED_TIME].name, ELAPSED_TIME_NAME) != 0 ||
        strcmp(format->fields[FIELD_EPOCH_TIME].name, EPOCH_TIME_NAME) != 0)
        return fail(error, "its first fields are not " ELAPSED_TIME_NAME " and " EPOCH_TIME_NAME);
    format->converts = H5Tequal(row_type, format->cell_row_type) <= 0;
    return true;
}

bool row_format_describe(struct row_format *format, const struct row_shape *shape,
                         struct error *error)
{
    row_format_free(format);
    format->shape = *shape;
    if (describe_fields(format, error))
        return true;
    row_format_free(format);
    return false;
}

bool row_format_apply(struct row_format *format, const void *rows, struct row_block *block,
                      struct error *error)
{
    block->cells = rows;
    if (!format->converts)
        return true;
    if (block->rows > CONVERTED_ROWS)
        block->rows = CONVERTED_ROWS;
    /* HDF5 converts in place, in room for the larger of the two types. */
    const size_t room =
        CONVERTED_ROWS * (format->field_count + format->shape.row_size / sizeof(union cell) + 1);
    if (!array_reserve(&format->converted, room, error) ||
        !array_reserve(&format->background, room, error))
        return false;
    memcpy(format->converted.items, rows, block->rows * format->shape.row_size);
    block->cells = format->converted.items;
    return H5Tconvert(format->shape.type, format->cell_row_type, block->rows,
                      format->converted.items, format->background.items, H5P_DEFAULT) >= 0 ||
           fail_hdf5(error, "cannot convert its numbers");
}

void row_format_free(struct row_format *format)
{
    for (size_t i = 0; i < format->field_count; i++)
        H5free_memory(format->fields[i].name);
    free(format->fields);
    handle_close(&format->cell_row_type);
    array_free(&format->converted);
    array_free(&format->background);
    memset(format, 0, sizeof *format);
}
