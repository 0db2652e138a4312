#include "h5tools/commands/accounting.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/*
 * The start of one item of a job list: an array's element "6_1", a heterogeneous job's component
 * "7+1", or a plain id.
 */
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

/* The job id behind an alias, or 0. Slurm reuses ids, so the latest job of that name is meant. */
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

/* Copies the list to `plain`, with job ids in place of aliases. The caller provides enough room. */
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
