/* What stands behind a `struct table`. For the profile's own use. */
#ifndef H5TOOLS_JOB_TABLE_READER_H
#define H5TOOLS_JOB_TABLE_READER_H

#include "h5tools/job/table.h"

/* Readers that share the counter `versions` never give different fields the same version. */
struct table_reader *table_reader_create(uint64_t *versions, struct error *error);
void table_reader_destroy(struct table_reader *reader);

/* Fills in what `table->dataset` tells: the rows, the fields and the reader. */
bool table_reader_start(struct table_reader *reader, struct table *table, struct error *error);

#endif
