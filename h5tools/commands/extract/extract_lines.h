/* The text of an extract: its header, and a line for each sample or for each table. */
#ifndef H5TOOLS_COMMANDS_EXTRACT_EXTRACT_LINES_H
#define H5TOOLS_COMMANDS_EXTRACT_EXTRACT_LINES_H

#include "h5tools/commands/extract/columns.h"
#include "h5tools/commands/extract/relay.h"

void lines_write_header(const struct columns *columns, bool totals, FILE *stream);
size_t lines_longest(const struct columns *columns);

struct line_maker;

/* It matches `columns` to each table in turn. NULL means failure. */
struct line_maker *line_maker_create(struct columns *columns, bool exact, struct relay *relay,
                                     struct error *error);
void line_maker_destroy(struct line_maker *maker);

/* For the rows from `first` up to `end`. */
bool lines_add_samples(struct line_maker *maker, struct table *table, uint64_t first, uint64_t end,
                       struct error *error);
bool lines_add_totals(struct line_maker *maker, struct table *table, struct error *error);

#endif
