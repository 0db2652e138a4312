/* Decoding a table: block by block, first its columns and then the rows that they make up. */
#include "filter/table/table.h"

#include "filter/kernels/kernels.h"
#include "filter/table/transpose.h"

static bool decode_rows(struct prof_codec *codec, struct prof_reader *reader,
                        const struct prof_table *table, uint8_t *raw)
{
    const size_t used = codec->used, row_size = prof_row_size(table);
    for (size_t first = 0; first < table->rows; first += table->block_rows) {
        const size_t rows = PROF_MIN(table->block_rows, table->rows - first);
        struct prof_block block = prof_begin_block(codec, table, rows);
        if (!prof_columns_decode(&block, reader))
            return false;
        prof_columns_to_rows(codec, table, raw + first * row_size, rows);
        codec->used = used;
    }
    memset(raw + table->rows * row_size, 0, table->zero_rows * row_size);
    return (reader->position + 7) / 8 == reader->size;
}

enum prof_status prof_table_decode(struct prof_codec *codec, struct prof_reader reader,
                                   unsigned version, uint8_t *raw, size_t raw_size)
{
    struct prof_table table = {.columns = NULL};
    struct prof_reader first_reading = reader;
    size_t size;
    if (!prof_get_table(&first_reading, &table, &size))
        return PROF_ERROR_MALFORMED;
    if (size != raw_size)
        return PROF_ERROR_WRONG_SIZE;
    const size_t columns_size = table.column_count * sizeof *table.columns;
    if (!prof_reserve(codec, columns_size + PROF_PIECE_OVERHEAD + prof_block_space(&table) +
                                 prof_column_decoder_space(prof_longest_column(&table)) +
                                 prof_sequence_decoder_space(prof_longest_sequence(&table))))
        return PROF_ERROR_MEMORY;
    table.columns = prof_take(codec, columns_size);
    prof_get_table(&reader, &table, &size);

    uint8_t *const rows = table.shuffle_size ? prof_allocate(codec, raw_size) : raw;
    if (!rows)
        return PROF_ERROR_MEMORY;
    const bool intact =
        decode_rows(codec, &reader, &table, rows) && reader.met_version_2 == (version == 2);
    if (table.shuffle_size) {
        if (intact)
            prof_transpose_bytes(raw, rows, raw_size / table.shuffle_size, table.shuffle_size);
        prof_release(codec, rows);
    }
    return intact ? PROF_OK : PROF_ERROR_MALFORMED;
}
