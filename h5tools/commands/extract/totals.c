#include "h5tools/commands/extract/totals.h"

#include <string.h>
#include <sys/param.h>

/* Each field makes its own pass over so many rows, which stay in the first-level cache. */
#define ROWS_PER_PASS 128U

/* Signed sums go through the unsigned member, where wrapping is defined. */
#define DEFINE_ADD(name, type, member, sum_type, sum_member)                                    \
    static void name(struct totals *totals, const union cell *cell, size_t rows, size_t stride) \
    {                                                                                           \
        type least = totals->least.member, most = totals->most.member;                          \
        sum_type sum = totals->sum.sum_member;                                                  \
        for (size_t at = 0; at < rows * stride; at += stride) {                                 \
            least = cell[at].member < least ? cell[at].member : least;                          \
            most = cell[at].member > most ? cell[at].member : most;                             \
            sum += cell[at].sum_member;                                                         \
        }                                                                                       \
        totals->least.member = least;                                                           \
        totals->most.member = most;                                                             \
        totals->sum.sum_member = sum;                                                           \
    }

DEFINE_ADD(add_unsigned, uint64_t, as_unsigned, uint64_t, as_unsigned)
DEFINE_ADD(add_signed, int64_t, as_signed, uint64_t, as_unsigned)
DEFINE_ADD(add_real, double, as_real, double, as_real)

static void add_rows(const struct table *table, const union cell *cells, size_t rows,
                     struct totals *totals)
{
    const size_t stride = table->field_count;
    for (size_t i = 0; i < stride; i++) {
        const enum cell_type type = table->fields[i].type;
        if (type == CELL_UNSIGNED)
            add_unsigned(&totals[i], cells + i, rows, stride);
        else if (type == CELL_REAL)
            add_real(&totals[i], cells + i, rows, stride);
        else
            add_signed(&totals[i], cells + i, rows, stride);
        totals[i].last = cells[(rows - 1) * stride + i];
    }
}

bool totals_of_table(struct table *table, bool true_maximum, struct totals *totals,
                     struct error *error)
{
    memset(totals, 0, table->field_count * sizeof *totals);
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows) {
        if (!table_read(table, row, &block, error))
            return false;
        for (size_t i = 0; row == 0 && i < table->field_count; i++) {
            totals[i].least = block.cells[i];
            if (true_maximum || table->fields[i].type == CELL_SIGNED)
                totals[i].most = block.cells[i];
        }
        block.rows = MIN(block.rows, ROWS_PER_PASS);
        add_rows(table, block.cells, block.rows, totals);
    }
    return true;
}
