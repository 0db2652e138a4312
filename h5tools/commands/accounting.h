/*
 * --sacct and --sacct-file, as every command takes them. A command asks once, for all its jobs:
 *
 *     struct accounting_source sacct = {.say = cli_say};
 *     ... ACCOUNTING_OPTIONS(&sacct) in its option table ...
 *     status = accounting_select(&sacct, "6_1,9", &jobs);      if it has -j
 *     loaded = accounting_load(&sacct, ids, count, &error);
 *     ... &sacct.known ...
 *     accounting_free(&sacct.known);
 */
#ifndef H5TOOLS_COMMANDS_ACCOUNTING_H
#define H5TOOLS_COMMANDS_ACCOUNTING_H

#include "h5tools/commands/options.h"
#include "h5tools/slurm/accounting_source.h"

/* clang-format off */
#define ACCOUNTING_OPTIONS(source)                                                               \
    {0, "sacct", NULL, "ask Slurm's accounting about the jobs", AS_FLAG(&(source)->asks)},       \
    {0, "sacct-file", "FILE", "read accounting from the saved output of 'sacct -P' (- is standard input)",            \
     AS_TEXT(&(source)->file)}
/* clang-format on */

/*
 * job_selection_parse(), which with accounting takes "6_1" and "7+1" too. For any status but
 * EXIT_DONE, the error has been printed. Free the selection either way.
 */
enum exit_status accounting_select(struct accounting_source *source, const char *text,
                                   struct job_selection *jobs);

#endif
