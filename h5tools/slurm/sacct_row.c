/* How sacct spells each value. What it leaves empty or calls "Unknown" stays zero. */
#include "h5tools/slurm/sacct_row.h"

#include "h5tools/base/parse.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Far above anything real, and low enough that a product of two counts cannot overflow. */
#define MOST_COUNT 2e9
#define MOST_SECONDS 1e12
#define MOST_BYTES 4e18
#define MOST_PEAK_BYTES 1e16
#define LATEST_EPOCH 10000000000U

static bool is_one_of(const char *value, const char *const *words)
{
    while (*words && strcasecmp(value, *words) != 0)
        words++;
    return *words;
}

static bool is_absent(const char *value)
{
    return is_one_of(
        value, (const char *[]){"", "Unknown", "None", "INVALID", "Partition_Limit", "0?", NULL});
}

/* Moves past digits, with a fraction or without. */
static bool take_number(const char **text, double *number)
{
    const char *const start = *text;
    for (*number = 0; isdigit((unsigned char)**text); ++*text)
        *number = 10 * *number + (**text - '0');
    if (*text == start)
        return false;
    if (**text == '.' && isdigit((unsigned char)(*text)[1])) {
        double place = 1;
        for (++*text; isdigit((unsigned char)**text); ++*text)
            *number += (**text - '0') * (place /= 10);
    }
    return true;
}

/* sacct shortens counts as well as sizes: 2,048 nodes are "2K". `unit` is that of a bare number. */
static bool take_amount(const char **text, double unit, double most, int64_t *amount)
{
    static const char suffixes[] = "KMGTP";
    double number;
    if (!take_number(text, &number))
        return false;
    const char *const suffix = **text ? strchr(suffixes, **text) : NULL;
    *text += suffix != NULL;
    number = round(number * (suffix ? exp2(10 * (double)(suffix - suffixes + 1)) : unit));
    *amount = number <= most ? (int64_t)number : 0;
    return number <= most;
}

static bool take_memory(const char **text, int64_t *bytes)
{
    return take_amount(text, 1024 * 1024, MOST_BYTES, bytes);
}

static bool read_count(const char *value, int64_t *count)
{
    int64_t read = 0;
    if (!is_absent(value) && !(take_amount(&value, 1, MOST_COUNT, &read) && !*value))
        return false;
    *count = read ? read : *count;
    return true;
}

/* "[DAYS-][HOURS:]MINUTES:SECONDS[.FRACTION]", in `per_second` parts of a second. */
static bool read_duration(const char *value, double per_second, int64_t *duration)
{
    if (is_absent(value))
        return true;
    double days = 0, seconds, part;
    int colons = 0;
    if (!take_number(&value, &seconds))
        return false;
    if (*value == '-') {
        days = seconds;
        value++;
        if (!take_number(&value, &seconds))
            return false;
    }
    for (; *value == ':'; colons++) {
        value++;
        if (!take_number(&value, &part))
            return false;
        seconds = 60 * seconds + part;
    }
    seconds += 86400 * days;
    if (*value || colons < 1 || colons > 2 || !(seconds <= MOST_SECONDS))
        return false;
    *duration = llround(seconds * per_second);
    return true;
}

/* Slurm's usual local time, or seconds since 1970 as under SLURM_TIME_FORMAT=%s. */
static bool read_time(const char *value, struct accounted_run *run, int64_t *time)
{
    struct error ignored;
    uint64_t epoch;
    struct tm local;
    if (is_absent(value))
        return true;
    if (parse_unsigned(value, 0, LATEST_EPOCH, &epoch, &ignored)) {
        *time = (int64_t)epoch;
        return true;
    }
    if (!parse_date(value, time, &ignored) || *time < 0 || !localtime_r(&(time_t){*time}, &local))
        return false;
    run->is_zone_assumed = strlen(value) <= strlen("2024-03-01T14:30:00");
    if (time == &run->facts.start || !run->facts.start)
        run->zone = local.tm_gmtoff;
    return true;
}

static bool take_id(const char **text, int64_t *id)
{
    const size_t digits = strspn(*text, "0123456789");
    *id = digits > 0 && digits <= 10 ? strtoll(*text, NULL, 10) : -1;
    *text += digits;
    return *id >= 0 && *id <= UINT32_MAX;
}

static bool read_step(const char *rest, struct sacct_row *row)
{
    if (*rest == '.')
        fact_copy_text(row->step, sizeof row->step, rest + 1);
    return !*rest || *row->step;
}

static bool read_raw_id(const char *value, struct sacct_row *row)
{
    int64_t id;
    if (!take_id(&value, &id))
        return false;
    row->run.id = (uint32_t)id;
    return read_step(value, row);
}

/* "42", "6_1", "7+1", or "6_[2-9]" for the elements that are still waiting. */
static bool read_id(const char *value, struct sacct_row *row)
{
    struct job_facts *const facts = &row->run.facts;
    int64_t id;
    if (!take_id(&value, &id))
        return false;
    const char kind = *value;
    value += kind == '_' || kind == '+';
    if (kind == '_') {
        facts->array_job = id;
        facts->array_task = -1;
        row->run.has_not_started |= *value == '[';
        return *value == '[' || (take_id(&value, &facts->array_task) && read_step(value, row));
    }
    if (kind == '+') {
        facts->het_job = id;
        if (!take_id(&value, &facts->het_offset))
            return false;
    }
    /* A heterogeneous job's components are numbered in a row. */
    if (!row->run.id)
        row->run.id = (uint32_t)(id + facts->het_offset);
    return read_step(value, row);
}

#define TEXT_READER(member)                                                         \
    static bool read_##member(const char *value, struct sacct_row *row)             \
    {                                                                               \
        fact_copy_text(row->run.facts.member, sizeof row->run.facts.member, value); \
        return true;                                                                \
    }
TEXT_READER(name)
TEXT_READER(user)
TEXT_READER(account)
TEXT_READER(partition)

/* "CANCELLED by 1000", and with a '+' where sacct has more to say than fits. */
static bool read_state(const char *value, struct sacct_row *row)
{
    char *const state = row->run.facts.state;
    const size_t length = strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    if (length >= sizeof row->run.facts.state || !strchr(" +", value[length]))
        return false;
    *(char *)mempcpy(state, value, length) = '\0';
    row->run.has_not_started |= strcmp(state, "PENDING") == 0;
    return true;
}

static bool read_start(const char *value, struct sacct_row *row)
{
    row->run.has_not_started |= *value && is_absent(value);
    return read_time(value, &row->run, &row->run.facts.start);
}

static bool read_end(const char *value, struct sacct_row *row)
{
    row->has_end_column = true;
    return read_time(value, &row->run, &row->run.facts.end);
}

static bool read_elapsed(const char *value, struct sacct_row *row)
{
    return read_duration(value, 1, &row->run.facts.elapsed);
}

static bool read_elapsed_seconds(const char *value, struct sacct_row *row)
{
    return read_count(value, &row->run.facts.elapsed);
}

static bool read_suspended(const char *value, struct sacct_row *row)
{
    return read_duration(value, 1, &row->run.facts.suspended);
}

static bool read_cpu_time(const char *value, struct sacct_row *row)
{
    return read_duration(value, 1e6, &row->run.facts.cpu_microseconds);
}

static bool read_unlimited(const char *value, struct sacct_row *row)
{
    if (strcasecmp(value, "UNLIMITED") != 0)
        return false;
    row->run.facts.time_limit = NO_TIME_LIMIT;
    return true;
}

static bool read_limit(const char *value, struct sacct_row *row)
{
    return read_unlimited(value, row) || read_duration(value, 1, &row->run.facts.time_limit);
}

static bool read_limit_minutes(const char *value, struct sacct_row *row)
{
    int64_t minutes = 0;
    if (!read_count(value, &minutes))
        return read_unlimited(value, row);
    row->run.facts.time_limit = minutes ? 60 * minutes : row->run.facts.time_limit;
    return true;
}

/* A count such as "1.95K" is rounded, so the one in AllocTRES is used instead. */
static bool read_nodes(const char *value, struct sacct_row *row)
{
    int64_t ignored = 0;
    return read_count(value, strchr(value, '.') ? &ignored : &row->run.facts.nodes);
}

static bool read_cpus(const char *value, struct sacct_row *row)
{
    int64_t ignored = 0;
    return read_count(value, strchr(value, '.') ? &ignored : &row->run.facts.cpus);
}

static bool read_requested_memory(const char *value, struct sacct_row *row)
{
    /* For a job with no stored request, sacct prints 2^64 MiB, which it rounds to "16?". */
    if (is_absent(value) || strcmp(value, "16?") == 0 || strtoull(value, NULL, 10) == UINT64_MAX)
        return true;
    if (!take_memory(&value, &row->requested_memory))
        return false;
    row->requested_basis = *value == 'n'   ? MEMORY_OF_NODE
                           : *value == 'c' ? MEMORY_OF_CPU
                                           : MEMORY_OF_JOB;
    return !value[row->requested_basis != MEMORY_OF_JOB];
}

/* A job on GPUs of two types has no one type. */
static void add_typed_gpus(const char *type, int64_t count, int64_t *typed, struct job_facts *facts)
{
    fact_copy_text(facts->gpu_type, sizeof facts->gpu_type, *typed ? "" : type);
    *typed += count;
}

static bool read_count_up_to(const char *amount, const char *end, int64_t *count)
{
    return take_amount(&amount, 1, MOST_COUNT, count) && amount == end;
}

/* A resource that no figure needs is passed over. */
static bool read_resource(const char *name, const char *amount, const char *end, int64_t *typed,
                          struct job_facts *facts)
{
    if (strcmp(name, "cpu") == 0)
        return read_count_up_to(amount, end, &facts->cpus);
    if (strcmp(name, "node") == 0)
        return read_count_up_to(amount, end, &facts->nodes);
    if (strcmp(name, "gres/gpu") == 0)
        return read_count_up_to(amount, end, &facts->gpus);
    if (strcmp(name, "mem") == 0)
        return take_memory(&amount, &facts->memory) && amount == end;
    if (strncmp(name, "gres/gpu:", strlen("gres/gpu:")) != 0)
        return true;
    int64_t gpus = 0;
    if (!read_count_up_to(amount, end, &gpus))
        return false;
    add_typed_gpus(strchr(name, ':') + 1, gpus, typed, facts);
    return true;
}

/* "billing=8,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=800M,node=2" */
static bool read_resources(const char *value, struct job_facts *facts)
{
    int64_t typed = 0;
    for (const char *item = value; *item; item += *item == ',') {
        char name[128];
        const size_t length = strcspn(item, "=,");
        if (item[length] != '=')
            return false;
        snprintf(name, sizeof name, "%.*s", (int)length, item);
        const char *const amount = item + length + 1;
        item = strchrnul(amount, ',');
        if (!read_resource(name, amount, item, &typed, facts))
            return false;
    }
    facts->gpus = facts->gpus ? facts->gpus : typed;
    facts->knows_gpus = *value;
    return true;
}

static bool read_allocated(const char *value, struct sacct_row *row)
{
    return read_resources(value, &row->run.facts);
}

/* A job may get more CPUs, nodes and GPUs than it asked for, so this is no allocation. */
static bool read_requested(const char *value, struct sacct_row *row)
{
    struct job_facts asked = {0};
    if (!read_resources(value, &asked))
        return false;
    row->requested_memory = row->requested_memory ? row->requested_memory : asked.memory;
    row->run.facts.requested_cpus = asked.cpus ? asked.cpus : row->run.facts.requested_cpus;
    return true;
}

static bool read_requested_cpus(const char *value, struct sacct_row *row)
{
    int64_t ignored = 0;
    return read_count(value, strchr(value, '.') ? &ignored : &row->run.facts.requested_cpus);
}

/*
 * A peak is compared with the samples to the byte, so a figure that --units has rounded to two
 * decimals counts as the least that it can stand for. Slurm also prints garbage here, which is 0.
 */
static int64_t peak_in(const char *text)
{
    const size_t length = strcspn(text, ",");
    const char *end = text;
    int64_t bytes = 0;
    if (!take_amount(&end, 1, MOST_PEAK_BYTES, &bytes) || end != text + length)
        return 0;
    double number = 0;
    if (memchr(text, '.', length) && take_number(&text, &number) && number > 0)
        bytes -= (int64_t)ceil((double)bytes * 0.005 / number);
    return bytes;
}

static bool read_task_peak(const char *value, struct sacct_row *row)
{
    row->task_peak = peak_in(value);
    return true;
}

/* "cpu=00:00:07,energy=0,fs/disk=720562,mem=710876K,pages=59,vmem=1872864K" */
static bool read_summed_peaks(const char *value, struct sacct_row *row)
{
    for (const char *item = value; *item; item = strchrnul(item, ','), item += *item == ',')
        if (strncmp(item, "mem=", strlen("mem=")) == 0)
            row->summed_peaks = peak_in(item + strlen("mem="));
    return true;
}

static bool read_submit_line(const char *value, struct sacct_row *row)
{
    row->submitted = submit_line_read(value);
    const bool by_cpu = row->submitted.sets_cpu_memory;
    row->submitted_basis = by_cpu == row->submitted.sets_node_memory ? MEMORY_OF_JOB
                           : by_cpu                                  ? MEMORY_OF_CPU
                                                                     : MEMORY_OF_NODE;
    return true;
}

const struct sacct_column *sacct_column(const char *name)
{
    static const struct sacct_column columns[] = {
        {"JobID", read_id, false},
        {"JobIDRaw", read_raw_id, false},
        {"JobName", read_name, true},
        {"User", read_user, false},
        {"Account", read_account, false},
        {"Partition", read_partition, false},
        {"State", read_state, false},
        {"Start", read_start, false},
        {"End", read_end, false},
        {"Elapsed", read_elapsed, false},
        {"ElapsedRaw", read_elapsed_seconds, false},
        {"Suspended", read_suspended, false},
        {"TotalCPU", read_cpu_time, false},
        {"Timelimit", read_limit, false},
        {"TimelimitRaw", read_limit_minutes, false},
        {"NNodes", read_nodes, false},
        {"AllocNodes", read_nodes, false},
        {"NCPUS", read_cpus, false},
        {"AllocCPUS", read_cpus, false},
        {"ReqCPUS", read_requested_cpus, false},
        {"MaxRSS", read_task_peak, false},
        {"TRESUsageInTot", read_summed_peaks, false},
        {"ReqMem", read_requested_memory, false},
        {"AllocTRES", read_allocated, false},
        {"ReqTRES", read_requested, false},
        {"SubmitLine", read_submit_line, true},
        {"Comment", NULL, true},
        {"AdminComment", NULL, true},
        {"SystemComment", NULL, true},
        {"Constraints", NULL, true},
        {"Extra", NULL, true},
        {"Licenses", NULL, true},
        {"WorkDir", NULL, true},
        {"StdErr", NULL, true},
        {"StdIn", NULL, true},
        {"StdOut", NULL, true},
        {"WCKey", NULL, true},
        {NULL, NULL, false},
    };
    const struct sacct_column *column = columns;
    while (column->name && strcasecmp(column->name, name) != 0)
        column++;
    return column;
}

bool sacct_column_is_id(const struct sacct_column *column)
{
    return column->read == read_id || column->read == read_raw_id;
}
