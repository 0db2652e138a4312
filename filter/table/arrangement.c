#include "filter/table/arrangement.h"

#include "filter/sequence/estimate.h"
#include "filter/table/transpose.h"

/* So few lanes are taken for the fields of a record, such as x, y and z. */
#define MAX_FIELD_LANES 8U
/* From so many rows on, a lane repays tables of its own. Below the second, no array's does. */
#define LONG_LANE 512U
#define MIN_ROWS_FOR_ARRAY_APART 64U
#define MAX_PROBED_LANES 32U
#define STEPS_PER_LANE 16U
#define ROUGHNESS_NOISE_BITS 4
#define MAX_LANES_APART 256U
#define MIN_ROWS_APART 16U
/* This leaves a block at least 16 rows. */
#define MAX_POOLED_LANES 4096U

static bool is_valid(const struct prof_field *field)
{
    const unsigned width = field->width;
    if (field->kind == PROF_FIELD_TEXT)
        return field->count > 0 && width == 1 && !field->big_endian;
    return field->count > 0 && (width == 8 || width == 4 ||
                                ((width == 2 || width == 1) && field->kind != PROF_FIELD_FLOAT));
}

size_t prof_check_layout(const struct prof_layout *layout, size_t raw_size)
{
    if (layout->rank < 1 || layout->rank > PROF_MAX_RANK)
        return 0;
    uint64_t element_size = 0;
    for (uint32_t i = 0; i < layout->field_count && element_size <= raw_size; i++) {
        if (!is_valid(&layout->fields[i]))
            return 0;
        element_size += (uint64_t)layout->fields[i].count * layout->fields[i].width;
    }
    uint64_t size = element_size;
    for (uint32_t i = 0; i < layout->rank; i++) {
        if (size > raw_size)
            return 0;
        size *= layout->dims[i];
    }
    return size == raw_size ? (size_t)element_size : 0;
}

/* An element that is too large or too intricate is taken for a run of plain words. */
static struct prof_field as_words(const struct prof_layout *layout)
{
    uint32_t size = 0;
    for (uint32_t i = 0; i < layout->field_count; i++)
        size += layout->fields[i].count * layout->fields[i].width;
    const uint8_t width = (uint8_t)(1U << __builtin_ctz(size | 8));
    return (struct prof_field){.kind = PROF_FIELD_UNSIGNED, .width = width, .count = size / width};
}

/* Takes dimensions into the row, from the last on, while its lanes stay within the limit. */
static void pool(struct prof_arrangement *arrangement, const uint32_t *dims, size_t rank,
                 uint64_t numbers)
{
    struct prof_table *const table = &arrangement->table;
    size_t lag_count = 0;
    for (; rank > 1 && numbers * table->breadth * dims[rank - 1] <= MAX_POOLED_LANES; rank--) {
        if (dims[rank - 1] > 1 && lag_count < PROF_MAX_LAGS)
            arrangement->lane_lags[lag_count++] = table->breadth;
        table->breadth *= dims[rank - 1];
    }
    for (table->rows = dims[--rank]; rank > 0; table->rows *= dims[--rank])
        if (lag_count < PROF_MAX_LAGS)
            arrangement->row_lags[lag_count++] = table->rows;
}

bool prof_arrange(const struct prof_layout *layout, enum prof_arrangement_kind kind,
                  struct prof_arrangement *arrangement)
{
    *arrangement =
        (struct prof_arrangement){.table = {.breadth = 1, .column_count = layout->field_count},
                                  .fields = layout->fields,
                                  .field_count = layout->field_count,
                                  .kind = kind};
    uint32_t dims[PROF_MAX_RANK + 1];
    size_t rank = layout->rank;
    memcpy(dims, layout->dims, sizeof layout->dims);
    uint64_t numbers = 0, lanes = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        numbers += prof_words_of(&layout->fields[i]);
        lanes += prof_lanes_of(&layout->fields[i]);
    }

    if (kind == PROF_LANES_APART) {
        for (; rank > 1; rank--)
            lanes *= dims[rank - 1];
        arrangement->table.rows = dims[0];
        arrangement->table.column_count = (uint32_t)lanes;
        /* With one lane to a field, pooling is the same. */
        return lanes > layout->field_count && lanes <= MAX_LANES_APART &&
               numbers <= PROF_MAX_SEQUENCE / MAX_LANES_APART && dims[0] >= MIN_ROWS_APART;
    }
    const bool is_one_run = layout->field_count == 1 && layout->fields[0].kind != PROF_FIELD_TEXT;
    if (is_one_run || layout->field_count > PROF_MAX_COLUMNS || numbers > PROF_MAX_SEQUENCE) {
        arrangement->only_field = is_one_run ? layout->fields[0] : as_words(layout);
        dims[rank++] = arrangement->only_field.count;
        numbers = arrangement->only_field.count = arrangement->field_count =
            arrangement->table.column_count = 1;
        arrangement->fields = NULL;
    }
    pool(arrangement, dims, rank, numbers);
    return true;
}

/* The bits in a lane's usual step, short of the zeros that all of them end in. */
static double roughness(const uint8_t *lane, const struct prof_field *field, size_t rows,
                        size_t row_size)
{
    unsigned bits = 0;
    for (size_t i = 1; i <= STEPS_PER_LANE; i++) {
        const uint8_t *const at = lane + prof_sample_position(i, rows - 1) * row_size;
        const uint64_t step = prof_load_number(at + row_size, field) - prof_load_number(at, field);
        bits += step ? prof_signed_length(step) - (unsigned)__builtin_ctzll(step) : 0;
    }
    return (double)bits / STEPS_PER_LANE;
}

/* Whether the lanes of a plain array look like measurements of one kind. */
static bool are_alike(const struct prof_field *field, const uint8_t *raw, size_t rows, size_t lanes)
{
    const size_t probed = PROF_MIN(lanes, MAX_PROBED_LANES);
    double least = HUGE_VAL, most = 0;
    for (size_t i = 0; i < probed; i++) {
        const double bits =
            roughness(raw + i * lanes / probed * field->width, field, rows, lanes * field->width);
        least = PROF_MIN(least, bits);
        most = PROF_MAX(most, bits);
    }
    return most - least < ROUGHNESS_NOISE_BITS + most / 2;
}

/* HDF5 pads a dataset's last chunk with its fill value, and those rows repay nothing. */
static bool has_long_lanes(const uint8_t *raw, size_t rows, size_t row_size)
{
    if (rows <= LONG_LANE)
        return rows == LONG_LANE;
    const uint8_t *const rest = raw + (LONG_LANE - 1) * row_size;
    return memcmp(rest, rest + row_size, (rows - LONG_LANE) * row_size) != 0;
}

unsigned prof_kinds_to_try(const struct prof_layout *layout, const uint8_t *raw, size_t raw_size)
{
    const unsigned apart = 1U << PROF_LANES_APART, pooled = 1U << PROF_LANES_POOLED;
    struct prof_arrangement arrangement;
    if (!prof_arrange(layout, PROF_LANES_APART, &arrangement))
        return pooled;
    const size_t rows = layout->dims[0], lanes = arrangement.table.column_count;
    const bool is_array = layout->field_count == 1 && layout->rank > 1 && lanes > MAX_FIELD_LANES &&
                          layout->fields[0].kind != PROF_FIELD_TEXT;
    if (is_array &&
        (rows < MIN_ROWS_FOR_ARRAY_APART || are_alike(layout->fields, raw, rows, lanes)))
        return pooled;
    const bool is_long = has_long_lanes(raw, rows, raw_size / rows);
    if (is_long && !is_array)
        return apart;
    return layout->level != PROF_LEVEL_FAST ? pooled | apart : is_long ? apart : pooled;
}

void prof_arrange_columns(struct prof_arrangement *arrangement, struct prof_column *columns)
{
    struct prof_table *const table = &arrangement->table;
    const struct prof_field *const fields =
        arrangement->fields ? arrangement->fields : &arrangement->only_field;
    for (uint32_t i = 0, next = 0, repeats = 0; i < table->column_count; i++) {
        columns[i] = (struct prof_column){.field = fields[next]};
        if (arrangement->kind == PROF_LANES_APART && !prof_is_text(&columns[i]))
            columns[i].field.count = 1;
        repeats += columns[i].field.count;
        if (repeats == fields[next].count) {
            repeats = 0;
            next = next + 1 < arrangement->field_count ? next + 1 : 0;
        }
    }
    table->columns = columns;
    prof_measure_table(table);
}

struct prof_lags prof_block_lags(const struct prof_arrangement *arrangement, size_t rows)
{
    struct prof_lags lags;
    for (size_t i = 0; i < PROF_MAX_LAGS; i++)
        lags.lags[i] = arrangement->row_lags[i] + arrangement->lane_lags[i] * (uint32_t)rows;
    return lags;
}
