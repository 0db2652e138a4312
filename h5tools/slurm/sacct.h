/*
 * Getting Slurm's accounting out of sacct: by running it, or from text that it printed earlier.
 * docs/reference/accounting.md lists the columns that are read.
 */
#ifndef H5TOOLS_SLURM_SACCT_H
#define H5TOOLS_SLURM_SACCT_H

#include "h5tools/base/lines.h"
#include "h5tools/slurm/accounting.h"

/*
 * Sorted job ids. An id also selects the elements of that array, or the components of that
 * heterogeneous job.
 */
struct wanted_jobs {
    const uint32_t *ids; /* NULL wants all. */
    size_t count;
};

/*
 * Adds the runs in the text of `sacct -P`, with its header and in any choice and order of columns.
 * Columns are parted by `delimiter` if the header holds that, and otherwise by '|'.
 */
bool sacct_read(struct line_reader *lines, const char *delimiter, struct wanted_jobs wanted,
                struct accounting *accounting, struct error *error);

/* Runs `program` without a shell, once for each 10,000 jobs, and kills it if it takes too long. */
bool sacct_ask(const char *program, struct wanted_jobs wanted, struct accounting *accounting,
               struct error *error);
/* The same for a user's jobs, going back this many days, without their steps. */
bool sacct_ask_of_user(const char *program, const char *user, unsigned days,
                       struct accounting *accounting, struct error *error);
/* The same for every user's jobs that were running between two times, in seconds since 1970. */
bool sacct_ask_of_period(const char *program, int64_t since, int64_t until,
                         struct accounting *accounting, struct error *error);

#endif
