/* The aligned view of an item as rows, in the columns that docs/reference/item.md lists. */
#ifndef H5TOOLS_OUTPUT_ITEM_ROWS_H
#define H5TOOLS_OUTPUT_ITEM_ROWS_H

#include "h5tools/analysis/item/view.h"
#include "h5tools/output/sink.h"

void item_add_columns(struct sink *sink, const struct item_view *view);
void item_add_row(struct sink *sink, const struct item_view *view, const struct item_row *row);

#endif
