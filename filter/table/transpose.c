#include "filter/table/transpose.h"

#include "filter/kernels/kernels.h"

/* So many bytes of rows stay in the first-level cache while each lane takes its turn. */
#define TILE_SIZE 8192U
#define MIN_TILE_ROWS 16U

size_t prof_block_space(const struct prof_table *table)
{
    return table->lane_count *
               (2 * sizeof(uint64_t) * table->block_rows + sizeof(struct prof_lane)) +
           (2 * table->column_count + 1) * PROF_PIECE_OVERHEAD;
}

const struct prof_lane *prof_begin_block(struct prof_codec *codec, const struct prof_table *table,
                                         size_t rows)
{
    struct prof_lane *const lanes = prof_take(codec, table->lane_count * sizeof *lanes);
    for (uint32_t i = 0; i < table->column_count; i++) {
        struct prof_column *const column = &table->columns[i];
        column->length = rows * table->breadth * column->field.count;
        column->values = prof_take_words(codec, column->length);
        column->integers =
            prof_is_float(column) ? prof_take_words(codec, column->length) : column->values;
        column->feeds_rate = false;
    }
    size_t count = 0, plain_run = 0;
    uint32_t offset = 0;
    for (size_t element = 0; element < table->breadth; element++) {
        for (uint32_t i = 0; i < table->column_count; i++) {
            const struct prof_field *const field = &table->columns[i].field;
            for (size_t j = 0; j < field->count; j++, offset += field->width) {
                uint64_t *const values =
                    table->columns[i].values + (element * field->count + j) * rows;
                lanes[count++] = (struct prof_lane){values, field, offset, false};
                plain_run = field->width == 8 && !field->big_endian ? plain_run + 1 : 0;
                if (plain_run >= PROF_LANE_GROUP)
                    lanes[count - PROF_LANE_GROUP].starts_group = true;
            }
        }
    }
    return lanes;
}

/* The lane at which to move a group that holds `lane`. Moving some lanes twice beats a scalar loop.
 */
static const struct prof_lane *group_of(const struct prof_lane *lanes, size_t lane)
{
    for (size_t back = 0; back < PROF_LANE_GROUP && back <= lane; back++)
        if (lanes[lane - back].starts_group)
            return &lanes[lane - back];
    return NULL;
}

static void load_lane(const struct prof_lane *lane, const uint8_t *tile, size_t row_size,
                      size_t first, size_t count)
{
    const struct prof_field field = *lane->field;
    const uint8_t *const in = tile + lane->offset;
    uint64_t *const out = lane->values + first;
    for (size_t i = 0; i < count; i++)
        out[i] = prof_load_number(in + i * row_size, &field);
}

static void store_lane(const struct prof_lane *lane, uint8_t *tile, size_t row_size, size_t first,
                       size_t count)
{
    const struct prof_field field = *lane->field;
    const uint64_t *const in = lane->values + first;
    uint8_t *const out = tile + lane->offset;
    for (size_t i = 0; i < count; i++)
        prof_store_number(out + i * row_size, &field, in[i]);
}

/* Reads from `in` or else writes to `out`. */
static void move_tiles(const struct prof_kernels *kernels, const struct prof_table *table,
                       const struct prof_lane *lanes, const uint8_t *in, uint8_t *out, size_t rows)
{
    const size_t row_size = prof_row_size(table);
    const size_t tile_rows = PROF_MAX(TILE_SIZE / row_size / 4 * 4, MIN_TILE_ROWS);
    for (size_t first = 0; first < rows; first += tile_rows) {
        const size_t count = PROF_MIN(tile_rows, rows - first), start = first * row_size;
        for (size_t lane = 0; lane < table->lane_count; lane++) {
            const struct prof_lane *const group = group_of(lanes, lane);
            if (group) {
                uint64_t *const parts[] = {group[0].values + first, group[1].values + first,
                                           group[2].values + first, group[3].values + first};
                if (in)
                    kernels->rows_to_lanes(in + start + group->offset, row_size, count, parts);
                else
                    kernels->lanes_to_rows(out + start + group->offset, row_size, count, parts);
                lane = (size_t)(group - lanes) + PROF_LANE_GROUP - 1;
            } else if (in) {
                load_lane(&lanes[lane], in + start, row_size, first, count);
            } else {
                store_lane(&lanes[lane], out + start, row_size, first, count);
            }
        }
    }
}

void prof_rows_to_lanes(const struct prof_codec *codec, const struct prof_table *table,
                        const struct prof_lane *lanes, const uint8_t *raw, size_t rows)
{
    move_tiles(codec->kernels, table, lanes, raw, NULL, rows);
}

void prof_lanes_to_rows(const struct prof_codec *codec, const struct prof_table *table,
                        const struct prof_lane *lanes, uint8_t *raw, size_t rows)
{
    move_tiles(codec->kernels, table, lanes, NULL, raw, rows);
}

void prof_transpose_bytes(uint8_t *out, const uint8_t *in, size_t rows, size_t row_size)
{
    const size_t tile = 64;
    for (size_t top = 0; top < rows; top += tile)
        for (size_t place = 0; place < row_size; place++)
            for (size_t row = top; row < PROF_MIN(top + tile, rows); row++)
                out[place * rows + row] = in[row * row_size + place];
}
