#include "h5tools/slurm/accounting_source.h"

#include "h5tools/slurm/configuration.h"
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

/* Empty if there is none. It may point into `site`. */
static const char *find_program(const struct accounting_source *source, struct site *site,
                                struct error *error)
{
    return source->asks ? "sacct" : site_read(site, error) ? site->sacct : NULL;
}

static void go_on_without(struct accounting_source *source, const struct error *cause)
{
    source->say("%s; going on without accounting", cause->message);
    accounting_free(&source->known);
    source->is_settled = source->has_failed = true;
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
    const char *const program = find_program(source, &site, error);
    if (!program)
        return false;
    if (!*program || knows_all(&source->known, wanted))
        return true;
    accounting_free(&source->known);
    if (!sacct_ask(program, wanted, &source->known, error))
        go_on_without(source, error);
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

void accounting_ask_anyway(struct accounting_source *source)
{
    struct site site;
    struct error ignored;
    const char *const program = find_program(source, &site, &ignored);
    if (!source->file && program && !*program && slurm_keeps_accounting()) {
        source->asks = true;
        source->is_settled = false;
    }
}

static uint32_t last_job_of(const struct accounting *accounting, const char *user)
{
    const struct accounted_run *last = NULL;
    for (size_t i = 0; i < accounting->runs.count; i++) {
        const struct accounted_run *const run = &accounting->runs.items[i];
        const struct job_facts *const facts = &run->facts;
        if (run->has_not_started || (*facts->user && strcmp(facts->user, user) != 0))
            continue;
        if (!last || facts->end > last->facts.end ||
            (facts->end == last->facts.end && facts->start >= last->facts.start))
            last = run;
    }
    return !last ? 0 : last->facts.array_job ? (uint32_t)last->facts.array_job : last->id;
}

bool accounting_last_job(struct accounting_source *source, const char *user, uint32_t *id,
                         struct error *error)
{
    *id = 0;
    if (source->file) {
        /* Standard input can be read only once, so all of it is kept. */
        source->is_settled = read_file(source, (struct wanted_jobs){0}, error);
        *id = last_job_of(&source->known, user);
        return source->is_settled;
    }
    struct site site;
    const char *const program = find_program(source, &site, error);
    /* A short period comes first, since a busy user's month is slow to list. */
    static const unsigned periods[] = {1, 7, 30};
    for (size_t i = 0; program && *program && !*id && !source->has_failed && i < COUNT_OF(periods);
         i++) {
        struct accounting recent = {0};
        if (sacct_ask_of_user(program, user, periods[i], &recent, error))
            *id = last_job_of(&recent, user);
        else
            go_on_without(source, error);
        accounting_free(&recent);
    }
    return program != NULL;
}

bool accounting_list(struct accounting_source *source, int64_t since, int64_t until,
                     struct accounting *runs, bool *is_listed, struct error *error)
{
    struct site site;
    const char *const program = find_program(source, &site, error);
    *is_listed = program && *program && !source->has_failed;
    if (*is_listed && !(*is_listed = sacct_ask_of_period(program, since, until, runs, error)))
        go_on_without(source, error);
    return program != NULL;
}

void accounting_forget(struct accounting_source *source)
{
    if (source->file || source->known.runs.count == 0)
        return;
    accounting_free(&source->known);
    source->is_settled = false;
}
