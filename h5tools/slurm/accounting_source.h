/* Where a command learns what accounting knows: from sacct, or from its saved text. */
#ifndef H5TOOLS_SLURM_ACCOUNTING_SOURCE_H
#define H5TOOLS_SLURM_ACCOUNTING_SOURCE_H

#include "h5tools/slurm/accounting.h"
#include "h5tools/slurm/names.h"

struct accounting_source {
    void (*say)(const char *format, ...) PRINTF_LIKE(1); /* Gets each warning. */
    bool asks;
    const char *file;
    struct accounting known;
    bool has_failed; /* sacct failed, and the warning has been given. */
    bool in_rounds;  /* Later calls will name other jobs, so all of a file is kept. */
    bool is_settled; /* Private: there is no more to learn. */
};

/*
 * Loads these jobs from the source that the options name, or else from the site's Sacct. It sorts
 * `ids`. A later call, for other jobs, replaces what an earlier one learnt from sacct. If sacct
 * fails, it warns and leaves `known` empty; only a bad file is an error.
 */
bool accounting_load(struct accounting_source *source, uint32_t *ids, size_t count,
                     struct error *error);
bool accounting_load_selection(struct accounting_source *source, const struct job_selection *jobs,
                               struct error *error);

/*
 * For a command that would otherwise have no answer. If nothing names a source, and slurm.conf says
 * that the site keeps accounting, the next load asks the sacct on PATH.
 */
void accounting_ask_anyway(struct accounting_source *source);

/*
 * The user's job that ended last, or else the one that started last. For an array's element, it is
 * the array's id. 0 if accounting has none; the program is asked about the last 30 days.
 */
bool accounting_last_job(struct accounting_source *source, const char *user, uint32_t *id,
                         struct error *error);

/*
 * Asks the program for every user's jobs that were running between two times. `is_listed` stays
 * false if there is no program, or if it fails, which gets a warning.
 */
bool accounting_list(struct accounting_source *source, int64_t since, int64_t until,
                     struct accounting *runs, bool *is_listed, struct error *error);

/* Has the next load ask the program again. What a file said stays. */
void accounting_forget(struct accounting_source *source);

#endif
