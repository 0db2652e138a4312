#include "h5tools/slurm/accounting_source.h"

#include "h5tools/slurm/sacct.h"
#include "h5tools/slurm/site.h"

#include <string.h>

static bool read_file(struct accounting_source *source, struct wanted_jobs wanted,
                      struct error *error)
{
    const char *const path = source->file;
    struct accounting *const accounting = &source->known;
    const bool is_piped = strcmp(path, "-") == 0;
    struct line_reader lines = {.stream = is_piped ? stdin : fopen(path, "re"),
                                .name = is_piped ? "standard input" : path};
    if (!lines.stream)
        return fail_errno(error, "%s", path);
    const bool read = sacct_read(&lines, "|", wanted, accounting, error);
    if (!is_piped)
        fclose(lines.stream);
    size_t unnumbered;
    accounting_runs(accounting, 0, &unnumbered);
    if (read && unnumbered > 0)
        source->say("%s: lacks the column JobIDRaw, without which no array's elements can be found",
                    lines.name);
    return read;
}

/* Sorts them, and gives how many are left without repeats and 0. */
static size_t keep_distinct(uint32_t *ids, size_t count)
{
    if (count > 0)
        qsort(ids, count, sizeof *ids, compare_job_ids);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (ids[i] != (kept ? ids[kept - 1] : 0))
            ids[kept++] = ids[i];
    return kept;
}

static bool knows_all(const struct accounting *accounting, struct wanted_jobs wanted)
{
    size_t runs = 1;
    for (size_t i = 0; runs > 0 && i < wanted.count; i++)
        accounting_runs(accounting, wanted.ids[i], &runs);
    return runs > 0;
}

bool accounting_load(struct accounting_source *source, uint32_t *ids, size_t count,
                     struct error *error)
{
    if (source->is_settled)
        return true;
    const struct wanted_jobs wanted = {ids, keep_distinct(ids, count)};
    source->is_settled = source->file || !source->in_rounds;
    if (source->file)
        return read_file(source, source->in_rounds ? (struct wanted_jobs){0} : wanted, error);
    struct site site;
    if (!source->asks && !site_read(&site, error))
        return false;
    const char *const program = source->asks ? "sacct" : site.sacct;
    if (!*program || knows_all(&source->known, wanted))
        return true;
    accounting_free(&source->known);
    if (!sacct_ask(program, wanted, &source->known, error)) {
        source->say("%s; going on without accounting", error->message);
        accounting_free(&source->known);
        source->is_settled = source->has_failed = true;
    }
    return true;
}

bool accounting_load_selection(struct accounting_source *source, const struct job_selection *jobs,
                               struct error *error)
{
    uint32_t *const ids = allocate(jobs->count, sizeof *ids, error);
    for (size_t i = 0; ids && i < jobs->count; i++)
        ids[i] = jobs->choices[i].job;
    const bool loaded = ids && accounting_load(source, ids, jobs->count, error);
    free(ids);
    return loaded;
}

void accounting_forget(struct accounting_source *source)
{
    if (source->file || source->known.runs.count == 0)
        return;
    accounting_free(&source->known);
    source->is_settled = false;
}
