/* A job's record as rows of the database, and back. The columns come from the record's own table.
 */
#ifndef H5TOOLS_SITE_ROW_H
#define H5TOOLS_SITE_ROW_H

#include "h5tools/analysis/record_fields.h"
#include "h5tools/output/sink.h"
#include "h5tools/site/claims.h"
#include "h5tools/site/database.h"

/* The SQL type of a field's column. */
const char *row_column_type(enum record_field field);

/* Writes it under `key`, which no row may have, or a new one for 0. Returns the key. */
int64_t row_write(struct database *database, int64_t key, const struct read_job *job,
                  int64_t settings_key);
/*
 * Adds the runs of an id that earlier scans stored with this user's jobs, or at this path. Such
 * facts may have come from a user's own file, so one user's are never applied to another's jobs.
 */
bool row_read_accounting(struct database *database, uint32_t id, const struct custody *custody,
                         const char *path, struct accounting *accounting, struct error *error);
void row_write_accounting(struct database *database, int64_t key, const struct job_facts *facts);

/* Gives the sink the worst `most` of the chosen jobs. */
bool rows_print(struct database *database, size_t most, struct sink *sink, enum sink_format format,
                struct error *error);

#endif
