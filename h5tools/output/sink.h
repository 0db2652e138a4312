/*
 * The row sink: a schema, then typed rows, to an aligned table, CSV, a JSON array of objects or
 * Arrow. Every command prints its rows through it, so quoting and the spelling of numbers are
 * decided once.
 *
 *     static const struct sink_column columns[] = {{"node", SINK_TEXT}, {"n", SINK_UNSIGNED}, {0}};
 *     struct sink *const sink = sink_open(SINK_CSV, columns, &output, error);
 *     sink_text(sink, "n01");
 *     sink_unsigned(sink, 4);
 *     return sink_close(sink, true, error);
 *
 * Cells come one by one, and a row ends with its last column; or many rows come as one batch, which
 * is much faster. CSV and JSON stream. Only a table waits for the last row, to learn its widths.
 * Running out of memory is reported by sink_close(), and a failed write by the output.
 */
#ifndef H5TOOLS_OUTPUT_SINK_H
#define H5TOOLS_OUTPUT_SINK_H

#include "h5tools/base/output.h"

#include <stdint.h>

enum sink_format {
    SINK_TABLE,
    SINK_CSV,
    SINK_JSON,          /* An object on each line. */
    SINK_JSON_INDENTED, /* A member on each line. */
    SINK_ARROW,         /* Only through sink_open_arrow(). */
};

/* Takes "table", "csv" or "json" into an `enum sink_format`. It is an `option_parser`. */
bool sink_parse_format(const char *text, void *format, struct error *error);

enum sink_type {
    SINK_TEXT,
    SINK_STEP, /* Text, but CSV does not take a step such as -4 for a formula. */
    SINK_UNSIGNED,
    SINK_SIGNED,
    SINK_REAL,  /* A double, with all the digits that it needs to read back the same. */
    SINK_FIXED, /* A double with six decimals, as sh5util writes it. */
    SINK_TIME,  /* A column of numbers that are seconds since 1970. Arrow makes them timestamps. */
};

struct sink_column {
    const char *name;
    enum sink_type type;
};

struct sink;

/* `columns` ends with {0}, or is NULL. The output must outlast the sink. NULL means failure. */
struct sink *sink_open(enum sink_format format, const struct sink_column *columns,
                       const struct output *output, struct error *error);
struct arrow_rows;
/* The cells go to `rows`, which must outlast the sink. arrow.h has the rest. */
struct sink *sink_open_arrow(struct arrow_rows *rows, struct error *error);
/* Adds a column whose name is not known beforehand. All columns come before the first cell. */
void sink_add_column(struct sink *sink, enum sink_type type, const char *format, ...)
    PRINTF_LIKE(3);

/* An unknown value: "-" in a table, nothing in CSV, and null in JSON. */
void sink_null(struct sink *sink);
/* NULL is an unknown value. */
void sink_text(struct sink *sink, const char *text);
void sink_unsigned(struct sink *sink, uint64_t value);
/* With six decimals in a SINK_FIXED column, and otherwise exactly. */
void sink_real(struct sink *sink, double value);
/* With at most this many decimals in text. NaN and the infinities are unknown values. */
void sink_rounded(struct sink *sink, double value, int decimals);

struct json_t;
/* Only for JSON: any value, such as an array. The sink takes it over. NULL is out of memory. */
void sink_json(struct sink *sink, struct json_t *value);

/* One column of a batch. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): initializers rely on the order. */
struct sink_vector {
    enum sink_type type; /* It may differ from the column's, as one table's may from the next. */
    /* The first row's value: a uint64_t, int64_t or double, or a text's first character. */
    const void *values; /* NULL if all are unknown. */
    size_t stride;      /* Bytes from one row's value to the next. 0 if all rows share one. */
    /* Its text is not worth caching, as for times. This counts only for a row's first numbers. */
    bool seldom_repeats;
    bool nan_is_unknown; /* Only for doubles. */
};

/* Adds whole rows, from a vector for each column. */
void sink_batch(struct sink *sink, const struct sink_vector *vectors, size_t rows);

/* Passes on the header and the rows so far, except in a table. */
void sink_flush(struct sink *sink);
/* Fails if memory has run out, so that rows are missing. */
bool sink_check(const struct sink *sink, struct error *error);

/*
 * For a worker that was forked after a flush, and writes its part of a CSV: sends the text to
 * `write` instead of the output.
 */
typedef void sink_writer(void *context, const char *text, size_t length);
void sink_redirect(struct sink *sink, sink_writer *write, void *context);

/*
 * Frees the sink. If the rows are `complete`, it first ends the table or document, and otherwise it
 * returns false and leaves the error as it is. Accepts NULL.
 */
bool sink_close(struct sink *sink, bool complete, struct error *error);

#endif
