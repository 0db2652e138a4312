#include "h5tools/output/summary.h"

#include "h5tools/analysis/flags/wording.h"
#include "h5tools/base/human.h"
#include "h5tools/base/utf8.h"
#include "h5tools/output/clock.h"
#include "h5tools/output/holdings.h"
#include "h5tools/output/sbatch.h"
#include "h5tools/output/screen.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* With a sparkline and its two bars, a row fills the screen. */
#define ROW_FORMAT "%-7s %-16s %-32s"
#define SPREAD_FORMAT "%-7s %-16s %-10s %-10s %-10s"
#define LABEL_WIDTH 8
#define PROGRAM_WIDTH 27
#define MOST_PROGRAMS_BY_CPU 3U
#define MOST_STATES 16U

/*
 * Levels of detail, each including those above it. If the summary does not fit the screen, the
 * findings' advice is left out first, and then the minor notes. Evidence always stays.
 */
enum detail {
    DETAIL_EVIDENCE,
    DETAIL_NOTES,
    DETAIL_ADVICE,
};

static void write_title(const char *subject, const struct job_facts *facts, const char *state,
                        FILE *stream)
{
    screen_paragraph(stream, 2, "%s%s%s%s%s%s", subject, *facts->name ? " (" : "", facts->name,
                     *facts->name ? ")" : "", *state ? ": " : "", state);
}

static void write_origin(const struct job_record *record, FILE *stream)
{
    const struct job_facts *const facts = &record->facts;
    const char *const user = record->user;
    const double start = facts->start ? (double)facts->start : record->summary.start;
    const struct human date = human_clock(isnan(start) ? INT64_MAX : (int64_t)start);
    screen_paragraph(stream, 2, "Started %s%s%s%s%s%s%s",
                     isnan(start) ? "at an unknown time" : date.text, user ? ", user " : "",
                     user ? user : "", *facts->account ? ", account " : "", facts->account,
                     *facts->partition ? ", partition " : "", facts->partition);
}

static void write_holding(const struct job_record *record, enum resource resource,
                          struct summary_style style, FILE *stream)
{
    const struct holding row = holding_of(record, resource);
    if (!row.label)
        return;
    const char *const label = resource == RESOURCE_GPU_MEMORY ? "" : row.label;
    if (!row.sketch && (resource != RESOURCE_TIME || isnan(row.share))) {
        fprintf(stream, "%-7s %-16s %s%s\n", label, row.held.text,
                resource == RESOURCE_GPU_MEMORY ? "GPU memory " : "", row.used.text);
        return;
    }
    fprintf(stream, ROW_FORMAT " |", label, row.held.text, row.used.text);
    if (row.sketch)
        screen_sparkline(stream, row.sketch, SKETCH_POINTS, row.amount, style.draws_blocks);
    else
        screen_bar(stream, row.share, SKETCH_POINTS, style.draws_blocks);
    fputs("|\n", stream);
}

static void write_remarks(const struct job_record *record, enum detail detail, FILE *stream)
{
    size_t written = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const struct finding *const finding = &record->findings.items[i];
        const bool advises = detail >= DETAIL_ADVICE;
        screen_paragraph(stream, 2, "%s: %s%s%s", flag_name(finding->flag), finding->evidence,
                         advises ? " " : "", advises ? flag_advice(finding->flag) : "");
        written++;
    }
    for (size_t i = 0; i < record->notes.count; i++) {
        const struct note *const note = &record->notes.items[i];
        if (note->kind < NOTE_FIRST_MINOR || note->kind == NOTE_ALLOCATION ||
            note->kind == NOTE_GPU || note->kind == NOTE_UNPROFILED ||
            note->kind == NOTE_COMMANDS || (detail >= DETAIL_NOTES && note->kind != NOTE_ENERGY)) {
            screen_paragraph(stream, 2, "Note: %s", note->text);
            written++;
        }
    }
    if (written > 0)
        fputc('\n', stream);
}

/* "Steps   0-11 solver, 12 gzip", as far as one line holds them. */
static void write_step_names(const struct job_facts *facts, FILE *stream)
{
    char list[SCREEN_COLUMNS - LABEL_WIDTH - sizeof ", ..." + 1] = "";
    const char *line = facts->step_names;
    for (size_t length; *line; line += length + (line[length] == '\n')) {
        const size_t used = strlen(list);
        length = strcspn(line, "\n");
        if (used + strlen(", ") + length >= sizeof list)
            break;
        snprintf(list + used, sizeof list - used, "%s%.*s", used ? ", " : "", (int)length, line);
    }
    if (*list)
        screen_paragraph(stream, 0, "%-*s%s%s", LABEL_WIDTH, "Steps", list, *line ? ", ..." : "");
}

static int64_t bytes_moved(const struct program_use *use)
{
    return use->read_bytes + use->write_bytes;
}

/* Lists the programs with the most CPU time, and those with the most memory and the most I/O. */
static void write_programs(const struct job_record *record, FILE *stream)
{
    const struct program_use *const all = record->programs.items;
    size_t largest = 0, busiest = 0;
    for (size_t i = 0; i < record->programs.count; i++) {
        largest = all[i].peak_memory > all[largest].peak_memory ? i : largest;
        busiest = bytes_moved(&all[i]) > bytes_moved(&all[busiest]) ? i : busiest;
    }
    if (record->programs.count > 0)
        fprintf(stream, "\n%-*s %10s %12s %10s %10s\n", PROGRAM_WIDTH, "Program", "CPU time",
                "Peak memory", "Read", "Written");
    for (size_t i = 0; i < record->programs.count; i++) {
        const struct program_use *const use = &all[i];
        if (i >= MOST_PROGRAMS_BY_CPU && i != largest && i != busiest)
            continue;
        fprintf(stream, "%s%*s %10s %12s %10s %10s\n", use->name,
                MAX(PROGRAM_WIDTH - (int)utf8_width(use->name), 0), "",
                human_seconds((double)use->cpu_microseconds / 1e6).text,
                use->peak_memory > 0 ? human_size((double)use->peak_memory).text : "-",
                human_size((double)use->read_bytes).text,
                human_size((double)use->write_bytes).text);
    }
}

static void write_job(const void *job, struct summary_style style, FILE *stream)
{
    const struct job_record *const record = job;
    char subject[80];
    snprintf(subject, sizeof subject, "Job %s",
             record->id ? job_label(record->id, &record->facts).text : "of unknown id");
    write_title(subject, &record->facts, record->facts.state, stream);
    write_origin(record, stream);
    fprintf(stream, "\n" ROW_FORMAT " %s\n", "", "Held", "Used", " Start to end");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        write_holding(record, resource, style, stream);
    write_step_names(&record->facts, stream);
    write_programs(record, stream);
}

/* "98 COMPLETED, 2 TIMEOUT". A state is counted where it first occurs. */
static void count_states(const struct job_group *group, char *text, size_t size)
{
    const char *states[MOST_STATES];
    size_t counts[MOST_STATES] = {0}, known = 0, length = 0;
    for (size_t i = 0; i < group->count; i++) {
        const char *const state = group->jobs[i].facts.state;
        size_t place = 0;
        while (place < known && strcmp(states[place], state) != 0)
            place++;
        if (*state && place < MOST_STATES) {
            known += place == known;
            states[place] = state;
            counts[place]++;
        }
    }
    *text = '\0';
    for (size_t i = 0; i < known && length < size; i++)
        length += (size_t)snprintf(text + length, size - length, "%s%zu %s", i ? ", " : "",
                                   counts[i], states[i]);
}

static void write_spread(const struct job_group *group, enum group_measure measure,
                         struct summary_style style, FILE *stream)
{
    static const enum resource resources[] = {[GROUP_CPUS] = RESOURCE_CPUS,
                                              [GROUP_MEMORY] = RESOURCE_MEMORY,
                                              [GROUP_GPUS] = RESOURCE_GPUS,
                                              [GROUP_TIME] = RESOURCE_TIME};
    const struct holding row = holding_of(&group->whole, resources[measure]);
    const struct spread *const spread = &group->spreads[measure];
    if (!row.label)
        return;
    if (isnan(spread->median)) {
        fprintf(stream, "%-7s %-16s %s\n", row.label, row.held.text,
                measure == GROUP_GPUS ? "not recorded" : "unknown");
        return;
    }
    fprintf(stream, SPREAD_FORMAT " |", row.label, row.held.text,
            group_value(measure, spread->least).text, group_value(measure, spread->median).text,
            group_value(measure, spread->most).text);
    screen_sparkline(stream, spread->sketch, SKETCH_POINTS, row.amount, style.draws_blocks);
    fputs("|\n", stream);
}

static bool held_the_same(const struct job_group *group)
{
    for (enum resource resource = RESOURCE_CPUS; resource < RESOURCE_COUNT; resource++)
        for (size_t i = 1; i < group->count; i++)
            if (holding_of(&group->jobs[i], resource).amount !=
                holding_of(group->jobs, resource).amount)
                return false;
    return true;
}

static void write_group(const void *jobs, struct summary_style style, FILE *stream)
{
    const struct job_group *const group = jobs;
    const struct job_record *const whole = &group->whole;
    char subject[80], states[MOST_STATES * 48];
    if (whole->facts.array_job)
        snprintf(subject, sizeof subject, "%zu element%s of array %" PRIu32, group->count,
                 group->count == 1 ? "" : "s", whole->id);
    else
        snprintf(subject, sizeof subject, "%zu job%s", group->count, group->count == 1 ? "" : "s");
    count_states(group, states, sizeof states);
    write_title(subject, &whole->facts, states, stream);
    write_origin(whole, stream);
    fprintf(stream, "\n" SPREAD_FORMAT " %s\n", "",
            held_the_same(group) ? "Each held" : "Most held", "Least", "Median", "Most",
            " First to last");
    for (enum group_measure measure = 0; measure < GROUP_MEASURE_COUNT; measure++)
        write_spread(group, measure, style, stream);
    const struct holding_text efficiency = cpu_efficiency_text(whole);
    fprintf(stream, "CPU efficiency of all together: %s\n",
            *efficiency.text ? efficiency.text : "unknown");
}

typedef void table_writer(const void *subject, struct summary_style style, FILE *stream);

/* The subject's heading and table, and then the record's remarks and advice. */
static bool write_screen(table_writer *write_table, const void *subject,
                         const struct job_record *record, struct summary_style style, FILE *stream,
                         struct error *error)
{
    for (enum detail detail = DETAIL_ADVICE;; detail--) {
        char *text = NULL;
        size_t size, lines = 0;
        FILE *const draft = open_memstream(&text, &size);
        if (draft) {
            write_table(subject, style, draft);
            if (detail > DETAIL_EVIDENCE)
                screen_paragraph(draft, 0, "%s", basis_sentence(record).text);
            fputc('\n', draft);
            write_remarks(record, detail, draft);
            sbatch_write(&record->suggestion, draft);
        }
        if (!draft || fclose(draft) != 0) {
            free(text);
            return fail_memory(error);
        }
        for (const char *c = text; *c; c++)
            lines += *c == '\n';
        const bool is_last = lines <= SCREEN_LINES || detail == DETAIL_EVIDENCE;
        if (is_last)
            fputs(text, stream);
        free(text);
        if (is_last)
            return true;
    }
}

bool summary_write(const struct job_record *record, struct summary_style style, FILE *stream,
                   struct error *error)
{
    return write_screen(write_job, record, record, style, stream, error);
}

bool summary_write_group(const struct job_group *group, struct summary_style style, FILE *stream,
                         struct error *error)
{
    return write_screen(write_group, group, &group->whole, style, stream, error);
}
