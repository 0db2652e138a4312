/* Rows of results, printed as an aligned table, as CSV, or as a JSON array of objects. */
#ifndef H5TOOLS_OUTPUT_LISTING_H
#define H5TOOLS_OUTPUT_LISTING_H

#include "h5tools/base/memory.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

enum listing_format {
    LISTING_TABLE,
    LISTING_CSV,
    LISTING_JSON,
};

/* Takes "table", "csv" or "json" into an `enum listing_format`. */
bool listing_parse_format(const char *text, void *format, struct error *error);

struct listing_cell {
    char *text; /* NULL if the cell is empty. */
    bool is_number;
};

/* Start with `{.columns = names, .column_count = n}`, then add the cells row by row. */
struct listing {
    const char *const *columns;
    size_t column_count;
    ARRAY(struct listing_cell) cells;
    bool out_of_memory; /* Reported by listing_print. */
};

/* An empty cell is "-" in a table, nothing in CSV and null in JSON. */
void listing_add_empty(struct listing *listing);
/* Copies the text. NULL is an empty cell. */
void listing_add_text(struct listing *listing, const char *text);
void listing_add_integer(struct listing *listing, int64_t value);
/* Rounds to at most `decimals` places. NaN or an infinity is an empty cell. */
void listing_add_number(struct listing *listing, double value, int decimals);

/* Write errors stay in the stream, for output_commit to find. */
bool listing_print(const struct listing *listing, enum listing_format format, FILE *stream,
                   struct error *error);
void listing_free(struct listing *listing);

#endif
