/* Records as CSV and JSON, which have the same figures under the same names. */
#ifndef H5TOOLS_OUTPUT_RECORD_ROWS_H
#define H5TOOLS_OUTPUT_RECORD_ROWS_H

#include "h5tools/analysis/record_fields.h"
#include "h5tools/output/json.h"
#include "h5tools/output/sink.h"

/* Any field, the nested ones too. NULL means out of memory, for both. */
json_t *json_from_record_field(const struct job_record *record, enum record_field field);
json_t *json_from_record(const struct job_record *record);

/* `format` is the sink's own: SINK_CSV, or either JSON. */
void record_add_columns(struct sink *sink, enum sink_format format);
/* A row, from plain values that were stored. `record` need hold only the nested fields. */
bool record_add_values(struct sink *sink, enum sink_format format,
                       const struct record_value values[RECORD_FIELD_COUNT],
                       const struct job_record *record, struct error *error);
/* Reads back the part of a suggestion that its JSON field holds. Accepts NULL. */
struct suggestion suggestion_from_json(const json_t *object);
/* Reads back the programs in the same way, and adds them to the record. */
bool programs_from_json(const json_t *list, struct job_record *record, struct error *error);

#endif
