#include "h5tools/commands/accounting.h"

#include "h5tools/slurm/sacct.h"
#include "h5tools/slurm/site.h"

#include <inttypes.h>
#include <string.h>

static bool read_file(const char *path, struct wanted_jobs wanted, struct accounting *accounting,
                      struct error *error)
{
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
        cli_say("%s: lacks the column JobIDRaw, without which no array's elements can be found",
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
        return read_file(source->file, source->in_rounds ? (struct wanted_jobs){0} : wanted,
                         &source->known, error);
    struct site site;
    if (!source->asks && !site_read(&site, error))
        return false;
    const char *const program = source->asks ? "sacct" : site.sacct;
    if (!*program || knows_all(&source->known, wanted))
        return true;
    accounting_free(&source->known);
    if (!sacct_ask(program, wanted, &source->known, error)) {
        cli_say("%s; going on without accounting", error->message);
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

/* One item of a list, if it starts as "6_1" or "7+1" does. */
struct alias {
    uint32_t job, part;
    char kind; /* '_' or '+', or else 0. */
    int length;
};

static struct alias parse_alias(const char *item)
{
    const size_t digits = strspn(item, "0123456789");
    const char kind = item[digits];
    const size_t more = kind == '_' || kind == '+' ? strspn(item + digits + 1, "0123456789") : 0;
    const struct alias plain = {.job = (uint32_t)strtoul(item, NULL, 10)};
    if (digits == 0 || digits > 9 || more == 0 || more > 9)
        return plain;
    return (struct alias){plain.job, (uint32_t)strtoul(item + digits + 1, NULL, 10), kind,
                          (int)(digits + 1 + more)};
}

/* Ids come round again, so the latest job of that name is meant. 0 if there is none. */
static uint32_t resolve(const struct accounting *accounting, struct alias alias)
{
    const struct accounted_run *latest = NULL;
    for (size_t i = 0; i < accounting->runs.count; i++) {
        const struct accounted_run *const run = &accounting->runs.items[i];
        const struct job_facts *const facts = &run->facts;
        if ((alias.kind == '_' ? facts->array_job == alias.job && facts->array_task == alias.part
                               : facts->het_job == alias.job && facts->het_offset == alias.part) &&
            (!latest || facts->start >= latest->facts.start))
            latest = run;
    }
    return latest ? latest->id : 0;
}

static const char *next_item(const char *item)
{
    const char *const comma = strchr(item, ',');
    return comma ? comma + 1 : NULL;
}

/* `plain` has room for each item's raw id. */
static enum exit_status replace_aliases(struct accounting_source *source, const char *text,
                                        uint32_t *ids, char *plain)
{
    size_t count = 0;
    bool has_alias = false;
    for (const char *item = text; item; item = next_item(item)) {
        has_alias |= parse_alias(item).kind;
        ids[count++] = parse_alias(item).job;
    }
    struct error error;
    if (has_alias && !accounting_load(source, ids, count, &error))
        return cli_failed(&error);
    for (const char *item = text; item; item = next_item(item)) {
        const struct alias alias = parse_alias(item);
        const uint32_t id = alias.kind ? resolve(&source->known, alias) : 0;
        if (alias.kind && !id && (source->asks || source->file || source->known.runs.count > 0)) {
            error_set(&error, "accounting gives no JobIDRaw for job %.*s", alias.length, item);
            return cli_failed(&error);
        }
        if (alias.kind && !id)
            return cli_wrong_usage(
                "%s IDs not supported without accounting: '%.*s'; add --sacct, or "
                "give the JobIDRaw that sacct shows",
                alias.kind == '_' ? "Job array" : "Het job", alias.length, item);
        const char *const rest = item + alias.length;
        plain += id ? sprintf(plain, "%" PRIu32, id) : 0;
        plain = mempcpy(plain, rest, strcspn(rest, ",") + 1);
    }
    return EXIT_DONE;
}

enum exit_status accounting_select(struct accounting_source *source, const char *text,
                                   struct job_selection *jobs)
{
    struct error error;
    *jobs = (struct job_selection){0};
    uint32_t *const ids = allocate(strlen(text) + 1, sizeof *ids, &error);
    char *const plain = allocate(strlen(text) + 1, sizeof "4294967295", &error);
    enum exit_status status =
        ids && plain ? replace_aliases(source, text, ids, plain) : cli_failed(&error);
    if (status == EXIT_DONE && !job_selection_parse(plain, jobs, &error))
        status = cli_wrong_usage("%s", error.message);
    free(ids);
    free(plain);
    return status;
}
