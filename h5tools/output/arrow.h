/*
 * Rows gathered as the columns of an Arrow record batch. This is where a sink that was opened by
 * sink_open_arrow() puts its cells, and where the batches are taken from:
 *
 *     struct arrow_rows *const rows = arrow_create(ARROW_PLAIN_TEXT, error);
 *     struct sink *const sink = sink_open_arrow(rows, error);
 *     ...
 *     arrow_take_batch(rows, &batch, error);
 *
 * Numbers become uint64, int64 or float64, and SINK_TIME a timestamp in seconds, UTC. A number
 * that its column's type cannot hold exactly is an error, but a time that is no date is null.
 */
#ifndef H5TOOLS_OUTPUT_ARROW_H
#define H5TOOLS_OUTPUT_ARROW_H

#include "h5tools/output/arrow_abi.h"
#include "h5tools/output/sink.h"

enum arrow_text {
    ARROW_PLAIN_TEXT, /* utf8, which every consumer can compare from one batch to the next. */
    ARROW_CODED_TEXT, /* int32 codes into a dictionary of the batch's own. */
};

struct arrow_rows;

/* NULL means failure. */
struct arrow_rows *arrow_create(enum arrow_text text, struct error *error);
/* Accepts NULL. Schemas and batches that were taken live on, until their own release. */
void arrow_destroy(struct arrow_rows *rows);

/* For the sink. A failure of either is reported by the functions below. */
void arrow_add_column(struct arrow_rows *rows, const char *name, enum sink_type type);
void arrow_append(struct arrow_rows *rows, size_t index, const struct sink_vector *vector,
                  size_t count);

/* Of the rows that have not been taken. */
size_t arrow_row_count(const struct arrow_rows *rows);
bool arrow_get_schema(const struct arrow_rows *rows, struct ArrowSchema *schema,
                      struct error *error);
/* Hands over the rows so far, which must be whole, without a copy. */
bool arrow_take_batch(struct arrow_rows *rows, struct ArrowArray *batch, struct error *error);

/* Each releases an allocated structure, unless it was moved out, and frees it. They accept NULL. */
void arrow_free_schema(struct ArrowSchema *part);
void arrow_free_array(struct ArrowArray *part);

#endif
