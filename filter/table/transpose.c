#include "filter/table/transpose.h"

#include "filter/kernels/kernels.h"

/* So many bytes of rows stay in the first-level cache while each lane takes its turn. */
#define TILE_SIZE 16384U
#define MIN_TILE_ROWS 16U

/* A lane of the current block. A table's lanes are in the order of a row's bytes. */
struct lane {
    const struct prof_column *column;
    uint64_t *values; /* Of all rows or, if the column is outlined, of one tile. */
    uint32_t offset;
    bool starts_group; /* Of PROF_LANE_GROUP lanes of one width that a kernel can move together. */

    /* For an outlined column. */
    bool is_outlined;
    bool is_level; /* The tile's values are all that of the current run. */
    size_t next;   /* The first run or exception that earlier tiles have not finished. */
};

static size_t tile_rows_of(const struct prof_table *table)
{
    return PROF_MAX(TILE_SIZE / PROF_MAX(prof_row_size(table), (size_t)8 * table->lane_count) / 4 *
                        4,
                    MIN_TILE_ROWS);
}

size_t prof_block_space(const struct prof_table *table)
{
    /* Values, integers and marks, or for text its indices, marks and strings. */
    const size_t rows = table->block_rows, value_size = 2 * sizeof(uint64_t) + sizeof(uint32_t);
    const size_t column_size = sizeof(struct prof_column *) +
                               tile_rows_of(table) * sizeof(uint64_t) + 4 * PROF_PIECE_OVERHEAD;
    return table->lane_count * (rows * value_size + sizeof(struct lane)) +
           table->column_count * column_size + 2 * PROF_PIECE_OVERHEAD +
           prof_series_space(rows * table->most_lanes) +
           (table->longest_text ? prof_text_space(rows * table->breadth, table->longest_text) : 0);
}

struct prof_block prof_begin_block(struct prof_codec *codec, const struct prof_table *table,
                                   size_t rows)
{
    struct prof_block block = {
        .codec = codec, .columns = table->columns, .column_count = table->column_count};
    block.coded = prof_take(codec, table->column_count * sizeof(struct prof_column *));
    block.series = prof_take_series(codec, rows * table->most_lanes);
    for (struct prof_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        prof_take_column(codec, column, rows * table->breadth * prof_lanes_of(&column->field));
        if (prof_is_text(column))
            column->strings = (struct prof_strings){
                column->field.count, 0, prof_take(codec, column->length * column->field.count)};
    }
    return block;
}

/* Returns the end of the list. */
static struct lane *list_lanes(const struct prof_table *table, size_t rows, struct lane *lanes)
{
    size_t plain_run = 0;
    unsigned run_width = 0;
    for (uint32_t element = 0; element < table->breadth; element++) {
        for (const struct prof_column *column = table->columns;
             column < table->columns + table->column_count; column++) {
            const struct prof_field *const field = &column->field;
            for (uint32_t j = 0, count = prof_lanes_of(field); j < count; j++) {
                *lanes++ = (struct lane){
                    .column = column,
                    .values = column->values + ((size_t)element * count + j) * rows,
                    .offset = element * table->element_size + column->offset + j * field->width};
                plain_run = field->width == run_width ? plain_run : 0;
                plain_run = field->width >= 4 && !field->big_endian ? plain_run + 1 : 0;
                run_width = field->width;
                if (plain_run >= PROF_LANE_GROUP)
                    lanes[-(int)PROF_LANE_GROUP].starts_group = true;
            }
        }
    }
    return lanes;
}

/* The first of a group that holds `lane`, or NULL. Moving some lanes twice beats a scalar loop. */
static const struct lane *group_of(const struct lane *lanes, const struct lane *lane)
{
    for (ptrdiff_t back = 0; back < (ptrdiff_t)PROF_LANE_GROUP && back <= lane - lanes; back++)
        if (lane[-back].starts_group)
            return lane - back;
    return NULL;
}

static bool is_word(const struct lane *lane)
{
    return lane->column->field.width == 8 && !lane->column->field.big_endian;
}

/* Whether the rows are just what a column holds. */
static bool is_plain_array(const struct prof_field *field, size_t row_size)
{
    return row_size == 8 && field->width == 8 && field->big_endian == PROF_HOST_IS_BIG_ENDIAN;
}

/* Inlined for each width, so that no loop asks for it. */
static inline __attribute__((always_inline)) void
load_numbers(uint64_t *restrict out, const uint8_t *in, size_t row_size, size_t count,
             const struct prof_field *field, uint8_t width)
{
    const struct prof_field known = {.kind = field->kind, .width = width};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out[i] = prof_load_number(in + i * row_size, &known);
}

void prof_load_lane(uint64_t *out, const uint8_t *in, size_t row_size, size_t count,
                    struct prof_field field)
{
    if (is_plain_array(&field, row_size))
        memcpy(out, in, count * sizeof *out);
    else if (field.width == 8 && !field.big_endian)
        load_numbers(out, in, row_size, count, &field, 8);
    else if (field.width == 4 && !field.big_endian)
        load_numbers(out, in, row_size, count, &field, 4);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = prof_load_number(in + i * row_size, &field);
}

static void load_group(const struct prof_kernels *kernels, const struct lane *group,
                       const uint8_t *tile, size_t row_size, size_t first, size_t count)
{
    uint64_t *parts[PROF_LANE_GROUP], signs[PROF_LANE_GROUP];
    for (size_t i = 0; i < PROF_LANE_GROUP; i++) {
        parts[i] = group[i].values + first;
        signs[i] = (uint64_t)(group[i].column->field.kind != PROF_FIELD_UNSIGNED) << 31;
    }
    if (group->column->field.width == 8)
        kernels->rows_to_lanes(tile + group->offset, row_size, count, parts);
    else
        kernels->rows_to_narrow_lanes(tile + group->offset, row_size, count, parts, signs);
}

void prof_rows_to_columns(struct prof_codec *codec, const struct prof_table *table,
                          const uint8_t *raw, size_t rows)
{
    const size_t used = codec->used, row_size = prof_row_size(table),
                 tile_rows = tile_rows_of(table);
    struct lane *const lanes = prof_take(codec, table->lane_count * sizeof *lanes);
    const struct lane *const end = list_lanes(table, rows, lanes);
    for (size_t first = 0; first < rows; first += tile_rows) {
        const size_t count = PROF_MIN(tile_rows, rows - first);
        const uint8_t *const tile = raw + first * row_size;
        for (const struct lane *lane = lanes; lane < end; lane++) {
            const struct lane *const group = group_of(lanes, lane);
            if (group) {
                load_group(codec->kernels, group, tile, row_size, first, count);
                lane = group + PROF_LANE_GROUP - 1;
            } else if (lane + 1 < end && is_word(lane) && is_word(lane + 1)) {
                codec->kernels->rows_to_pairs(tile + lane->offset, row_size, count,
                                              lane->values + first, lane[1].values + first);
                lane++;
            } else if (!prof_is_text(lane->column)) {
                prof_load_lane(lane->values + first, tile + lane->offset, row_size, count,
                               lane->column->field);
            }
        }
    }
    codec->used = used;
    for (struct prof_column *column = table->columns; column < table->columns + table->column_count;
         column++)
        if (prof_is_text(column))
            prof_list_strings(codec,
                              (struct prof_text_layout){raw + column->offset, rows, row_size,
                                                        table->breadth, table->element_size},
                              &column->strings, column->values);
}

static inline __attribute__((always_inline)) void store_numbers(uint8_t *restrict out,
                                                                const uint64_t *in, size_t row_size,
                                                                size_t count, uint8_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        prof_store_number(out + i * row_size, &(struct prof_field){.width = width}, in[i]);
}

/* Two copies of a fixed size, which overlap, spare a call. `piece` is at least half a string. */
static inline __attribute__((always_inline)) void
store_in_pieces(uint8_t *restrict out, const uint64_t *indices, size_t row_size, size_t count,
                struct prof_strings strings, size_t piece)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, out += row_size) {
        const uint8_t *const string = strings.bytes + indices[i] * strings.size;
        memcpy(out, string, piece);
        if (strings.size > piece)
            memcpy(out + strings.size - piece, string + strings.size - piece, piece);
    }
}

static void store_strings(uint8_t *out, const uint64_t *indices, size_t row_size, size_t count,
                          struct prof_strings strings)
{
    if (strings.size >= 8 && strings.size < 16)
        store_in_pieces(out, indices, row_size, count, strings, 8);
    else if (strings.size >= 16 && strings.size <= 32)
        store_in_pieces(out, indices, row_size, count, strings, 16);
    else
        store_in_pieces(out, indices, row_size, count, strings, strings.size);
}

static void store_lane(const struct prof_column *column, uint8_t *out, const uint64_t *in,
                       size_t row_size, size_t count)
{
    const struct prof_field field = column->field;
    if (prof_is_text(column))
        store_strings(out, in, row_size, count, column->strings);
    else if (is_plain_array(&field, row_size))
        memcpy(out, in, count * sizeof *in);
    else if (field.width == 8 && !field.big_endian)
        store_numbers(out, in, row_size, count, 8);
    else if (field.width == 4 && !field.big_endian)
        store_numbers(out, in, row_size, count, 4);
    else
        for (size_t i = 0; i < count; i++)
            prof_store_number(out + i * row_size, &field, in[i]);
}

static void draw_runs(const struct prof_kernels *kernels, struct lane *lane, size_t first,
                      size_t count)
{
    const struct prof_outline *const outline = &lane->column->value_outline;
    const bool was_level = lane->is_level;
    lane->is_level = outline->marks[lane->next] > first + count && outline->slope == 0;
    if (was_level && lane->is_level)
        return;
    lane->next += kernels->fill_runs(lane->values, lane->column->values + lane->next,
                                     outline->marks + lane->next, first, first + count);
    if (outline->slope)
        kernels->add_ramp(lane->values, first * outline->slope, outline->slope, count);
}

/* Over the common value, which the tile already has. */
static void store_exceptions(struct lane *lane, uint8_t *raw, size_t row_size, size_t end)
{
    const struct prof_column *const column = lane->column;
    const struct prof_outline outline = column->value_outline;
    const struct prof_field field = column->field;
    size_t next = lane->next;
    for (; next + 1 < outline.item_count && outline.marks[next] < end; next++)
        prof_store_number(raw + outline.marks[next] * row_size + lane->offset, &field,
                          column->values[next]);
    lane->next = next;
}

static uint64_t *tile_values(const struct lane *lane, size_t first)
{
    return lane->values + (lane->is_outlined ? 0 : first);
}

void prof_columns_to_rows(struct prof_codec *codec, const struct prof_table *table, uint8_t *raw,
                          size_t rows)
{
    const struct prof_kernels *const kernels = codec->kernels;
    const size_t row_size = prof_row_size(table), tile_rows = tile_rows_of(table);
    /* An outline is drawn from its start, so it must be of one lane. */
    for (struct prof_column *column = table->columns; column < table->columns + table->column_count;
         column++)
        if (column->length != rows)
            prof_values_of(codec, column);
    struct lane *const lanes = prof_take(codec, table->lane_count * sizeof *lanes);
    const struct lane *const end = list_lanes(table, rows, lanes);
    for (struct lane *lane = lanes; lane < end; lane++) {
        const struct prof_outline *const outline = &lane->column->value_outline;
        lane->is_outlined = outline->kind != PROF_OUTLINE_DENSE;
        if (lane->is_outlined)
            lane->values = prof_take_words(codec, tile_rows);
        if (outline->kind == PROF_OUTLINE_SPARSE)
            kernels->fill(lane->values, lane->column->values[outline->item_count - 1], tile_rows);
    }
    for (size_t first = 0; first < rows; first += tile_rows) {
        const size_t count = PROF_MIN(tile_rows, rows - first);
        uint8_t *const tile = raw + first * row_size;
        for (struct lane *lane = lanes; lane < end; lane++)
            if (lane->column->value_outline.kind == PROF_OUTLINE_RUNS)
                draw_runs(kernels, lane, first, count);
        for (const struct lane *lane = lanes; lane < end; lane++) {
            const struct lane *const group = group_of(lanes, lane);
            if (group) {
                uint64_t *const parts[] = {tile_values(group, first), tile_values(group + 1, first),
                                           tile_values(group + 2, first),
                                           tile_values(group + 3, first)};
                (group->column->field.width == 8
                     ? kernels->lanes_to_rows
                     : kernels->narrow_lanes_to_rows)(tile + group->offset, row_size, count, parts);
                lane = group + PROF_LANE_GROUP - 1;
            } else if (lane + 1 < end && is_word(lane) && is_word(lane + 1)) {
                kernels->pairs_to_rows(tile + lane->offset, row_size, count,
                                       tile_values(lane, first), tile_values(lane + 1, first));
                lane++;
            } else {
                store_lane(lane->column, tile + lane->offset, tile_values(lane, first), row_size,
                           count);
            }
        }
        for (struct lane *lane = lanes; lane < end; lane++)
            if (lane->column->value_outline.kind == PROF_OUTLINE_SPARSE)
                store_exceptions(lane, raw, row_size, first + count);
    }
}
