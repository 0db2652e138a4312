/*
 * Encoding a table. It is cut into equal blocks, and each block is transposed and coded column by
 * column. Where loss is allowed, a block is coded both exactly and rounded, and the shorter stays.
 */
#include "filter/table/table.h"

#include "filter/table/arrangement.h"
#include "filter/table/transpose.h"

/* A block that takes more than this is better stored. */
#define MOST_BYTES_PER_VALUE 10U
/*
 * Trials need room too: for several codings of a column and, where loss is allowed, for a second of
 * the block. A trial that runs out of room has merely lost.
 */
#define COLUMN_RIVALS 4U
#define MOST_HEADER_BYTES 256U
/* Estimates err, so version 2 has clearly paid only if it promised this share of the result. */
#define CLEAR_GAIN 0.3
/* In so small a table, one repeat that a probe overlooks can decide the size. */
#define FEW_COLUMNS 5U
#define FEW_ROWS 512U

struct encoder {
    struct prof_codec *codec;
    struct prof_arrangement arrangement;
    enum prof_loss loss;
    double promised_bits; /* By what version 2 added. */
};

static size_t count_zero_rows(const uint8_t *raw, size_t rows, size_t row_size)
{
    size_t end = rows * row_size;
    while (end >= 8 && prof_load_le64(raw + end - 8) == 0)
        end -= 8;
    while (end > 0 && raw[end - 1] == 0)
        end--;
    return rows - (end + row_size - 1) / row_size;
}

static void divide_into_blocks(struct prof_table *table, const uint8_t *raw)
{
    table->zero_rows = (uint32_t)count_zero_rows(raw, table->rows, prof_row_size(table));
    table->rows -= table->zero_rows;
    /* Small blocks are faster, but each lists its strings and the first of each series anew. */
    const uint32_t most = prof_most_block_rows(
        table, table->longest_text ? PROF_MAX_BLOCK_VALUES : PROF_SMALL_BLOCK_VALUES);
    const uint32_t blocks = table->rows ? (table->rows - 1) / most + 1 : 1;
    table->block_rows = table->rows / blocks + (table->rows % blocks != 0);
}

static size_t block_capacity(const struct prof_table *table, enum prof_loss loss)
{
    const size_t lanes = (size_t)(loss == PROF_LOSS_NONE ? 1 : 2) * table->lane_count +
                         COLUMN_RIVALS * table->most_lanes +
                         table->longest_text / 4 * table->breadth;
    return lanes * table->block_rows * MOST_BYTES_PER_VALUE +
           (table->column_count + COLUMN_RIVALS) * MOST_HEADER_BYTES;
}

static double encode_columns(const struct encoder *encoder, struct prof_writer *writer,
                             struct prof_block *block, const uint8_t *raw, size_t rows,
                             enum prof_loss loss)
{
    prof_rows_to_columns(encoder->codec, &encoder->arrangement.table, raw, rows);
    return prof_columns_encode(block, writer, prof_block_lags(&encoder->arrangement, rows), loss);
}

static void encode_block(struct encoder *encoder, struct prof_writer *writer, const uint8_t *raw,
                         size_t rows)
{
    const struct prof_table *const table = &encoder->arrangement.table;
    struct prof_block block = prof_begin_block(encoder->codec, table, rows);
    const struct prof_writer mark = *writer;
    /* A rounded column is smaller on its own, but may no longer predict the others. */
    const bool is_settled = table->column_count == 1 || encoder->loss != PROF_LOSS_ANYWHERE;
    encoder->promised_bits += encode_columns(encoder, writer, &block, raw, rows,
                                             is_settled ? encoder->loss : PROF_LOSS_NONE);
    if (is_settled)
        return;

    bool has_rates = false;
    for (size_t i = 0; i < table->column_count; i++)
        has_rates |= table->columns[i].feeds_rate && table->columns[i].field.bound > 0;
    static const enum prof_loss trials[] = {PROF_LOSS_ANYWHERE, PROF_LOSS_SPARING_RATES};
    for (size_t i = 0; i < (has_rates ? 2U : 1U); i++) {
        struct prof_writer rival = prof_writer_rival(writer);
        encode_columns(encoder, &rival, &block, raw, rows, trials[i]);
        prof_keep_shorter(writer, &mark, &rival);
    }
}

static enum prof_status encode_blocks(struct encoder *encoder, struct prof_writer *out,
                                      const uint8_t *raw)
{
    struct prof_codec *const codec = encoder->codec;
    const struct prof_table *const table = &encoder->arrangement.table;
    const size_t capacity = block_capacity(table, encoder->loss);
    if (!prof_reserve(codec, capacity + PROF_PIECE_OVERHEAD + prof_block_space(table) +
                                 prof_column_encoder_space(prof_longest_column(table)) +
                                 prof_sequence_encoder_space(prof_longest_sequence(table))))
        return PROF_ERROR_MEMORY;
    prof_put_table(out, table);
    for (size_t first = 0; first < table->rows && !prof_writer_full(out);
         first += table->block_rows) {
        codec->used = 0;
        struct prof_writer block =
            prof_writer_within(prof_take(codec, capacity), capacity - PROF_WRITER_SLACK);
        encode_block(encoder, &block, raw + first * prof_row_size(table),
                     PROF_MIN(table->block_rows, table->rows - first));
        if (prof_writer_full(&block))
            return PROF_ERROR_TOO_LARGE;
        prof_put_written(out, &block);
    }
    return prof_writer_full(out) ? PROF_ERROR_TOO_LARGE : PROF_OK;
}

static bool has_version_2_paid(const struct encoder *encoder, const struct prof_writer *out)
{
    const double bits = (double)prof_bits_written(out);
    return encoder->arrangement.table.longest_text || encoder->promised_bits >= CLEAR_GAIN * bits ||
           encoder->codec->bits_saved_by_copies >= PROF_MIN_GAIN_OF_COPIES * bits;
}

enum prof_status prof_table_encode(struct prof_codec *codec,
                                   const struct prof_arrangement *arrangement, enum prof_loss loss,
                                   const uint8_t *raw, uint8_t *body,
                                   struct prof_table_result *result)
{
    struct encoder encoder = {codec, *arrangement, loss, 0};
    codec->bits_saved_by_copies = 0;
    codec->bits_in_columns = 0;
    struct prof_table *const table = &encoder.arrangement.table;
    struct prof_column *const columns = prof_allocate(codec, table->column_count * sizeof *columns);
    if (!columns)
        return PROF_ERROR_MEMORY;
    prof_arrange_columns(&encoder.arrangement, columns);
    divide_into_blocks(table, raw);
    codec->is_small = table->column_count <= FEW_COLUMNS && prof_longest_column(table) <= FEW_ROWS;
    struct prof_writer out = prof_writer_within(body, result->size);
    const enum prof_status status = encode_blocks(&encoder, &out, raw);
    if (status == PROF_OK)
        *result =
            (struct prof_table_result){prof_bytes_written(&out), out.needs_version_2 ? 2 : 1,
                                       out.needs_version_2 && !has_version_2_paid(&encoder, &out)};
    prof_release(codec, columns);
    return status;
}
