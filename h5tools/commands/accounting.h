/*
 * --sacct and --sacct-file, as every command takes them. A command asks once, for all its jobs:
 *
 *     struct accounting_source sacct = {0};
 *     ... ACCOUNTING_OPTIONS(&sacct) in its option table ...
 *     status = accounting_select(&sacct, "6_1,9", &jobs);      if it has -j
 *     loaded = accounting_load(&sacct, ids, count, &error);
 *     ... &sacct.known ...
 *     accounting_free(&sacct.known);
 */
#ifndef H5TOOLS_COMMANDS_ACCOUNTING_H
#define H5TOOLS_COMMANDS_ACCOUNTING_H

#include "h5tools/commands/options.h"
#include "h5tools/slurm/accounting.h"
#include "h5tools/slurm/names.h"

/* clang-format off */
#define ACCOUNTING_OPTIONS(source)                                                               \
    {0, "sacct", NULL, "ask Slurm's accounting about the jobs", AS_FLAG(&(source)->asks)},       \
    {0, "sacct-file", "FILE", "or read the text of 'sacct -P' (- is standard input)",            \
     AS_TEXT(&(source)->file)}
/* clang-format on */

struct accounting_source {
    bool asks;
    const char *file;
    struct accounting known;
    bool has_failed; /* And that has been said. */
    bool in_rounds;  /* Later calls will name other jobs, so all of a file is kept. */
    bool is_settled; /* Private: there is no more to learn. */
};

/*
 * Learns of these jobs from the source that the options name, or else from the site's Sacct. It
 * sorts `ids`. A later call asks again only for other jobs, in place of the earlier. A failure of
 * the program gets a warning, and leaves `known` empty; only a bad file is an error.
 */
bool accounting_load(struct accounting_source *source, uint32_t *ids, size_t count,
                     struct error *error);
bool accounting_load_selection(struct accounting_source *source, const struct job_selection *jobs,
                               struct error *error);

/* Has the next load ask the program again. What a file said stays. */
void accounting_forget(struct accounting_source *source);

/*
 * job_selection_parse(), which with accounting takes "6_1" and "7+1" too. Any status but EXIT_DONE
 * has been explained. Free the selection either way.
 */
enum exit_status accounting_select(struct accounting_source *source, const char *text,
                                   struct job_selection *jobs);

#endif
