/*
 * sacct escapes nothing, so a job named "a|b" has a column too many, and a name with a line break
 * takes two lines. The header says which columns hold a user's text. A short line is joined with
 * the next. If one column holds such text, it takes the spare delimiters. If several do, those
 * columns and all between them are unknown in that line.
 *
 * A job's line is followed by its steps', which tell how they ended and how its memory was divided.
 */
#include "h5tools/slurm/sacct.h"

#include "h5tools/slurm/sacct_row.h"

#include <math.h>
#include <string.h>

#define MOST_COLUMNS 256U
/* A prompt or a warning may have been saved above the header. */
#define MOST_LINES_BEFORE_HEADER 20U
#define MOST_ROW_BYTES (1U << 20)
#define MEBIBYTE (INT64_C(1) << 20)

struct sacct_reading {
    struct line_reader *lines;
    const char *wanted_delimiter, *delimiter;
    struct wanted_jobs wanted;
    struct accounting *accounting;

    const struct sacct_column *columns[MOST_COLUMNS];
    size_t column_count, first_free, last_free; /* The free-text columns; column_count if none. */
    bool is_header;                             /* The current line is the header. */
    ARRAY(char) row_text;                       /* The lines of one job or step. */
    ARRAY(char) value;                          /* Scratch space. */
    ARRAY(size_t) starts; /* Of each field in the row, and then one past the last. */

    bool has_job;
    struct sacct_row job, batch;
};

/* Dividing a row into columns */

static bool find_fields(struct sacct_reading *reading, struct error *error)
{
    const char *const text = reading->row_text.items;
    const size_t gap = strlen(reading->delimiter);
    reading->starts.count = 0;
    for (const char *field = text; field;) {
        if (!array_push(&reading->starts, (size_t)(field - text), error))
            return false;
        field = strstr(field, reading->delimiter);
        field = field ? field + gap : NULL;
    }
    return array_push(&reading->starts, reading->row_text.count + gap, error) &&
           array_reserve(&reading->value, reading->row_text.count + 1, error);
}

/* The fields from `first` to before `end`, with the delimiters between them. */
static char *value_of(struct sacct_reading *reading, size_t first, size_t end)
{
    const size_t *const starts = reading->starts.items;
    const size_t length = starts[end] - starts[first] - strlen(reading->delimiter);
    *(char *)mempcpy(reading->value.items, reading->row_text.items + starts[first], length) = '\0';
    return trim_space(reading->value.items);
}

static bool read_value(struct sacct_reading *reading, size_t column, size_t first, size_t end,
                       struct sacct_row *row)
{
    const struct sacct_column *const kind = reading->columns[column];
    if (!kind->read)
        return true;
    char *const value = value_of(reading, first, end);
    return kind->read(kind->is_free_text ? value : trim_space(plain_spaces(value)), row);
}

#define fail_at(reading, error, format, ...)                                               \
    fail(error, "%s: line %zu: " format, (reading)->lines->name, (reading)->lines->number, \
         __VA_ARGS__)

/* Whether the line has spare delimiters that could belong to more than one column. */
static bool is_ambiguous(const struct sacct_reading *reading)
{
    return reading->starts.count - 1 > reading->column_count &&
           reading->first_free < reading->last_free;
}

static bool read_row(struct sacct_reading *reading, struct sacct_row *row, struct error *error)
{
    const size_t fields = reading->starts.count - 1, count = reading->column_count;
    if (fields < count || (fields > count && reading->last_free == count))
        return fail_at(reading, error, "has %zu columns, and the header has %zu", fields, count);
    const size_t spare = fields - count;
    *row = (struct sacct_row){0};
    for (size_t i = 0; i < count; i++) {
        if (is_ambiguous(reading) && i >= reading->first_free && i <= reading->last_free)
            continue;
        const size_t first = i + (i > reading->last_free ? spare : 0);
        const size_t end = i + 1 + (i >= reading->last_free ? spare : 0);
        if (!read_value(reading, i, first, end, row))
            return fail_at(reading, error, "'%.60s' is not a valid value for %s",
                           value_of(reading, first, end), reading->columns[i]->name);
    }
    return true;
}

/* From rows to runs */

static bool is_about(int64_t a, int64_t b)
{
    return fabs((double)a - (double)b) <= 0.005 * (double)b;
}

/*
 * sacct gives the memory of the whole job, whether --mem or --mem-per-cpu asked for it. Which of
 * them did matters where the nodes have different numbers of CPUs. The batch step's memory then
 * tells.
 */
static enum memory_basis find_basis(const struct sacct_row *job, const struct job_facts *batch)
{
    const struct job_facts *const facts = &job->run.facts;
    const int64_t nodes = facts->nodes, cpus = facts->cpus, memory = facts->memory;
    if (nodes == 0)
        return MEMORY_OF_JOB;
    if (batch->memory && !is_about(batch->memory, memory / nodes))
        return cpus && batch->cpus && is_about(batch->memory / batch->cpus, memory / cpus)
                   ? MEMORY_OF_CPU
                   : MEMORY_OF_JOB;
    if (batch->memory || (cpus % nodes == 0 && (!batch->cpus || batch->cpus == cpus / nodes)))
        return MEMORY_OF_NODE;
    if (job->requested_basis || job->submitted_basis)
        return job->requested_basis ? job->requested_basis : job->submitted_basis;
    /* Both options take whole mebibytes. */
    const bool fits_cpus = cpus && memory / MEBIBYTE % cpus == 0;
    const bool fits_nodes = memory / MEBIBYTE % nodes == 0;
    return fits_cpus == fits_nodes ? MEMORY_OF_JOB : fits_cpus ? MEMORY_OF_CPU : MEMORY_OF_NODE;
}

static void divide_memory(struct sacct_row *job, const struct job_facts *batch)
{
    struct job_facts *const facts = &job->run.facts;
    const int64_t multiples[] = {
        [MEMORY_OF_JOB] = 1, [MEMORY_OF_NODE] = facts->nodes, [MEMORY_OF_CPU] = facts->cpus};
    /* A site that does not allocate memory still records the request. */
    if (!facts->memory && __builtin_mul_overflow(job->requested_memory,
                                                 multiples[job->requested_basis], &facts->memory))
        facts->memory = 0;
    if (!facts->memory) {
        facts->node_memory = job->requested_basis == MEMORY_OF_NODE ? job->requested_memory : 0;
        return;
    }
    const enum memory_basis basis = find_basis(job, batch);
    if (basis != MEMORY_OF_JOB && multiples[basis] > 0)
        *(basis == MEMORY_OF_NODE ? &facts->node_memory : &facts->cpu_memory) =
            facts->memory / multiples[basis];
}

static bool wants(struct wanted_jobs wanted, int64_t id)
{
    const uint32_t key = (uint32_t)id;
    return !wanted.ids || bsearch(&key, wanted.ids, wanted.count, sizeof key, compare_job_ids);
}

static bool end_job(struct sacct_reading *reading, struct error *error)
{
    struct accounted_run *const run = &reading->job.run;
    struct job_facts *const facts = &run->facts;
    if (!reading->has_job || !(wants(reading->wanted, run->id) ||
                               (facts->array_job && wants(reading->wanted, facts->array_job)) ||
                               (facts->het_job && wants(reading->wanted, facts->het_job))))
        return true;
    divide_memory(&reading->job, &reading->batch.run.facts);
    sacct_take_request(&reading->job);
    const bool was_resized = strcmp(facts->state, "RESIZING") == 0;
    if (*facts->state ? !state_is_final(facts->state) && !was_resized
                      : reading->job.has_end_column && !facts->end) {
        facts->end = 0;
        facts_forget_use(facts);
    }
    if (!facts->start && facts->elapsed && facts->end > facts->elapsed)
        facts->start = facts->end - facts->elapsed;
    return array_push(&reading->accounting->runs, *run, error);
}

static bool is_step_of(const struct accounted_run *step, const struct accounted_run *job)
{
    return step->id == job->id && step->facts.array_job == job->facts.array_job &&
           step->facts.array_task == job->facts.array_task;
}

static void add_step(struct sacct_reading *reading, const struct sacct_row *step)
{
    struct accounted_run *const job = &reading->job.run;
    const char *const state = step->run.facts.state;
    if (strcmp(step->step, "batch") == 0)
        reading->batch = *step;
    sacct_take_step(&reading->job, step);
    if (!*state)
        return;
    const bool has_completed = strcmp(state, "COMPLETED") == 0;
    const enum steps_end end = !state_is_final(state) || strcmp(state, "NODE_FAIL") == 0
                                   ? STEPS_MAY_RUN
                               : has_completed || strcmp(state, "FAILED") == 0 ? STEPS_EXITED
                                                                               : STEPS_KILLED;
    job->steps_end = end > job->steps_end ? end : job->steps_end;
    /* Slurm itself cancels the extern step at the job's end. */
    if (strcmp(state, "OUT_OF_MEMORY") == 0 ||
        (state_is_final(state) && !has_completed && !*job->facts.step_state &&
         strcmp(step->step, "extern") != 0))
        memcpy(job->facts.step_state, state, sizeof job->facts.step_state);
}

static bool add_row_text(struct sacct_reading *reading, struct error *error)
{
    struct sacct_row row;
    const bool read = read_row(reading, &row, error);
    reading->row_text.count = 0;
    if (!read)
        return false;
    /* A line that lost its id, or a step that lost its state, may be of a step that still runs. */
    const bool has_id = row.run.id || row.run.facts.array_job;
    if (is_ambiguous(reading) && (!has_id || (*row.step && !*row.run.facts.state)))
        reading->job.run.steps_end = STEPS_MAY_RUN;
    if (*row.step) {
        if (reading->has_job && is_step_of(&row.run, &reading->job.run))
            add_step(reading, &row);
        return true;
    }
    const bool ended = end_job(reading, error);
    reading->has_job = true;
    reading->job = row;
    reading->batch = (struct sacct_row){0};
    return ended;
}

/* Lines */

/* Leaves the columns as they were, unless the line is a header. */
static void try_header(struct sacct_reading *reading, const char *line)
{
    const char *const delimiter =
        strstr(line, reading->wanted_delimiter) ? reading->wanted_delimiter : "|";
    const struct sacct_column *columns[MOST_COLUMNS];
    size_t count = 0;
    bool has_id = false;
    for (const char *field = line; field; count++) {
        const char *const end = strstr(field, delimiter);
        char name[48];
        snprintf(name, sizeof name, "%.*s", end ? (int)(end - field) : (int)sizeof name, field);
        const char *const bare = trim_space(plain_spaces(name));
        /* A job may be named "JobID", but its line then holds a number too. */
        if (count == MOST_COLUMNS || (*bare >= '0' && *bare <= '9'))
            return;
        columns[count] = sacct_column(bare);
        has_id |= sacct_column_is_id(columns[count]);
        field = end ? end + strlen(delimiter) : NULL;
    }
    if (!has_id)
        return;
    reading->delimiter = delimiter;
    reading->column_count = reading->first_free = reading->last_free = count;
    for (size_t i = 0; i < count; i++) {
        reading->columns[i] = columns[i];
        if (columns[i]->is_free_text) {
            reading->first_free = reading->last_free == count ? i : reading->first_free;
            reading->last_free = i;
        }
    }
    reading->is_header = true;
}

static bool append_line(struct sacct_reading *reading, const char *line, struct error *error)
{
    const size_t length = strlen(line), before = reading->row_text.count;
    if (before + length > MOST_ROW_BYTES)
        return fail_at(reading, error, "%s",
                       "the lines above it have fewer columns than the header");
    if (!array_reserve(&reading->row_text, before + length + 2, error))
        return false;
    if (before > 0)
        reading->row_text.items[reading->row_text.count++] = ' ';
    memcpy(reading->row_text.items + reading->row_text.count, line, length + 1);
    reading->row_text.count += length;
    return true;
}

static bool read_line(struct sacct_reading *reading, char *line, struct error *error)
{
    const bool continues = reading->row_text.count > 0;
    if (!continues) {
        reading->is_header = false;
        /*
         * Text that we got from sacct ourselves has only one header, so a job's name cannot fake
         * another.
         */
        if (!reading->delimiter || strcmp(reading->delimiter, "|") == 0)
            try_header(reading, without_colours(line));
        if (reading->is_header || reading->column_count == 0)
            return true;
    }
    const bool has_delimiter = strstr(line, reading->delimiter);
    /* It is blank, or sacct's own warning, or more of a text in the last column. */
    if (!continues && !has_delimiter &&
        (!*trim_space(line) || strncmp(line, "sacct: ", strlen("sacct: ")) == 0 ||
         reading->last_free + 1 == reading->column_count))
        return true;
    if (!append_line(reading, line, error))
        return false;
    if (continues && !has_delimiter)
        return true;
    if (!find_fields(reading, error))
        return false;
    const size_t fields = reading->starts.count - 1;
    /* More of a text in the last column may hold the delimiter too, as a command with a pipe does.
     */
    if (!continues && fields < reading->column_count &&
        reading->last_free + 1 == reading->column_count &&
        !read_value(reading, 0, 0, 1, &(struct sacct_row){0})) {
        reading->row_text.count = 0;
        return true;
    }
    return (fields < reading->column_count && fields > reading->first_free) ||
           add_row_text(reading, error);
}

static bool read_lines(struct sacct_reading *reading, struct error *error)
{
    struct line_reader *const lines = reading->lines;
    for (char *line; (reading->column_count > 0 || lines->number <= MOST_LINES_BEFORE_HEADER) &&
                     (line = line_reader_next(lines, error));)
        if (!read_line(reading, line, error))
            return false;
    if (lines->failed)
        return false;
    if (reading->column_count == 0)
        return fail(error,
                    "%s: not the text of 'sacct -P': it has no header with JobID or JobIDRaw",
                    lines->name);
    return (reading->row_text.count == 0 ||
            (find_fields(reading, error) && add_row_text(reading, error))) &&
           end_job(reading, error);
}

bool sacct_read(struct line_reader *lines, const char *delimiter, struct wanted_jobs wanted,
                struct accounting *accounting, struct error *error)
{
    struct sacct_reading reading = {
        .lines = lines, .wanted_delimiter = delimiter, .wanted = wanted, .accounting = accounting};
    const bool read = read_lines(&reading, error);
    array_free(&reading.row_text);
    array_free(&reading.value);
    array_free(&reading.starts);
    accounting_sort(accounting);
    return read;
}
