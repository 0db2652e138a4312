/* The CSV that `h5prof item` writes. */
#ifndef H5TOOLS_COMMANDS_ITEM_ITEM_ROWS_H
#define H5TOOLS_COMMANDS_ITEM_ITEM_ROWS_H

#include "h5tools/commands/item/item.h"
#include "h5tools/commands/item/item_tables.h"

struct item_sheet {
    FILE *stream;
    const struct item_column *columns;
    size_t column_count;
    bool shows_columns;
    struct item_peak peak; /* Of the rows written so far. */
};

/* A step fills only some of the sheet's columns: `columns[i]` has the value `cells[i * stride]`. */
struct item_row {
    const char *step;
    uint64_t elapsed_time, epoch_time;
    const size_t *columns; /* Rising. */
    size_t column_count;
    const double *cells; /* NaN is an empty cell. */
    size_t stride;
};

void item_sheet_write_header(const struct item_sheet *sheet);
void item_sheet_write_row(struct item_sheet *sheet, const struct item_row *row);

#endif
