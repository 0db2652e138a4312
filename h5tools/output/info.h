/*
 * What a job holds, for people to read: a table each of its steps, its series and their fields. The
 * figures come from the ends of each table and from its storage, without reading the rows between.
 */
#ifndef H5TOOLS_OUTPUT_INFO_H
#define H5TOOLS_OUTPUT_INFO_H

#include "h5tools/job/table.h"
#include "h5tools/slurm/accounting.h"

/* Writes nothing unless all of the job could be counted. `accounting` names the steps. */
bool info_write(struct job *job, const struct accounting *accounting, const struct output *output,
                struct error *error);

#endif
