#include "h5tools/output/summary.h"

#include "h5tools/analysis/flags/wording.h"
#include "h5tools/output/sbatch.h"
#include "h5tools/output/screen.h"

#include <stdarg.h>
#include <string.h>

/* With a sparkline and its two bars, a row fills the screen. */
#define ROW_FORMAT "%-7s %-16s %-32s"

/* What does not fit the screen is left out in this order. Evidence never is. */
enum detail {
    DETAIL_EVIDENCE,
    DETAIL_NOTES,
    DETAIL_ADVICE,
};

struct entry {
    char text[64];
};

PRINTF_LIKE(1)
static struct entry entry(const char *format, ...)
{
    struct entry entry;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry.text, sizeof entry.text, format, arguments);
    va_end(arguments);
    return entry;
}

/* " (12%)", or nothing. */
static struct entry share_of(double used, double held)
{
    return held > 0 && !isnan(used) ? entry(" (%s)", human_share(used / held).text)
                                    : entry("%s", "");
}

static struct entry count_of(double count)
{
    return entry("%.*f", (count < 99.95) + (count < 0.995), count);
}

static void write_heading(const struct job_record *record, FILE *stream)
{
    const struct job_facts *const facts = &record->facts;
    const char *const user = record_user(record);
    screen_paragraph(stream, 2, "Job %s%s%s%s%s%s", job_label(record->id, facts).text,
                     *facts->name ? " (" : "", facts->name, *facts->name ? ")" : "",
                     *facts->state ? ": " : "", facts->state);
    const double start = facts->start ? (double)facts->start : record->summary.start;
    struct human date = human_date(isnan(start) ? INT64_MAX : (int64_t)start);
    if (date.text[10] == 'T') {
        date.text[10] = ' ';
        date.text[16] = '\0';
    }
    screen_paragraph(stream, 2, "Started %s%s%s%s%s%s%s",
                     isnan(start) ? "at an unknown time" : date.text, user ? ", user " : "",
                     user ? user : "", *facts->account ? ", account " : "", facts->account,
                     *facts->partition ? ", partition " : "", facts->partition);
}

/* `values` may be NULL. */
static void write_row(FILE *stream, struct summary_style style, const char *label,
                      struct entry held, struct entry used, const float *values, double top)
{
    if (!values) {
        fprintf(stream, "%-7s %-16s %s\n", label, held.text, used.text);
        return;
    }
    fprintf(stream, ROW_FORMAT " |", label, held.text, used.text);
    screen_sparkline(stream, values, SKETCH_POINTS, top, style.draws_blocks);
    fputs("|\n", stream);
}

static void write_cpus(const struct job_record *record, struct summary_style style, FILE *stream)
{
    const struct job_summary *const used = &record->summary;
    const struct allocation *const held = &record->allocation;
    const bool sees_nodes = record->completeness == JOB_COMPLETE && !isnan(used->peak_memory) &&
                            record->suggestion.restraint != RESTRAINT_UNSEEN_WORK;
    write_row(stream, style, "Nodes",
              entry("%s%.0f", held->knows_nodes ? "" : "at least ", held->nodes),
              sees_nodes ? entry("%zu did work", used->working_nodes)
                         : entry("%zu in the profile", used->nodes),
              NULL, 0);

    const double mean = used->is_held_exact ? used->cpu_efficiency * held->cpus
                                            : used->cpu_seconds_used / used->duration;
    const double cpus = used->outran_steps && !held->knows_cpus ? ceil(mean) : held->cpus;
    const struct entry efficiency =
        isnan(used->cpu_efficiency) ? entry("%s", "")
        : record->completeness == JOB_INCOMPLETE && !used->is_held_exact
            ? entry(" (%s where seen)", human_share(used->cpu_efficiency).text)
            : entry(" (%s%s)", used->is_held_exact ? "" : "at most ",
                    human_share(used->is_held_exact ? used->cpu_efficiency
                                                    : fmin(used->cpu_efficiency, 1))
                        .text);
    write_row(stream, style, "CPUs", entry("%s%.0f", held->knows_cpus ? "" : "at least ", cpus),
              isnan(mean) ? entry("unknown")
                          : entry("mean %s%s", count_of(mean).text, efficiency.text),
              isnan(mean) || isnan(record->sketch.cpus[0]) ? NULL : record->sketch.cpus, cpus);
}

static void write_memory(const struct job_record *record, struct summary_style style, FILE *stream)
{
    const double peak = record->summary.peak_node_memory, held = record->allocation.node_memory;
    const bool has_many = record->allocation.nodes > 1;
    const double whole = (double)record->facts.memory;
    write_row(stream, style, "Memory",
              held > 0    ? entry("%s%s", human_size(held).text, has_many ? " a node" : "")
              : whole > 0 ? entry("%s in all", human_size(whole).text)
                          : entry("unknown"),
              isnan(peak) ? entry("unknown")
                          : entry("%s %s%s", has_many ? "fullest node" : "peak",
                                  human_size(peak).text, share_of(peak, held).text),
              isnan(peak) ? NULL : record->sketch.memory, held);
}

static void write_gpus(const struct job_record *record, struct summary_style style, FILE *stream)
{
    const struct job_summary *const used = &record->summary;
    const struct job_facts *const facts = &record->facts;
    const double held = (double)facts->gpus, mean = used->gpu_utilization;
    if (facts->knows_gpus && held == 0 && used->gpu_record == GPU_NOT_RECORDED)
        return;
    const char *const bound = used->gpu_record == GPU_PARTLY_RECORDED ? "at least " : "";
    write_row(stream, style, "GPUs",
              held > 0                               ? entry("%.0f", held)
              : used->gpu_record == GPU_NOT_RECORDED ? entry("unknown")
                                                     : entry("at least 1"),
              isnan(mean)
                  ? entry("not recorded")
                  : entry("mean %s%s%s", bound, count_of(mean).text, share_of(mean, held).text),
              isnan(mean) ? NULL : record->sketch.gpus, fmax(held, 1));
    if (!isnan(used->peak_gpu_memory))
        write_row(stream, style, "", entry("%s", ""),
                  entry("GPU memory peak %s%s", bound, human_size(used->peak_gpu_memory).text),
                  NULL, 0);
}

static void write_time(const struct job_record *record, struct summary_style style, FILE *stream)
{
    const double limit = facts_time_limit(&record->facts), elapsed = record->summary.elapsed;
    const struct entry held = entry(
        "%s", record->facts.time_limit == NO_TIME_LIMIT ? "no limit" : human_duration(limit).text);
    const struct entry used =
        entry("%s%s", human_duration(elapsed).text, share_of(elapsed, limit).text);
    if (isnan(elapsed / limit)) {
        write_row(stream, style, "Time", held, used, NULL, 0);
        return;
    }
    fprintf(stream, ROW_FORMAT " |", "Time", held.text, used.text);
    screen_bar(stream, elapsed / limit, SKETCH_POINTS, style.draws_blocks);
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
            note->kind == NOTE_GPU || (detail >= DETAIL_NOTES && note->kind != NOTE_ENERGY)) {
            screen_paragraph(stream, 2, "Note: %s", note->text);
            written++;
        }
    }
    if (written > 0)
        fputc('\n', stream);
}

static void write_screen(const struct job_record *record, struct summary_style style,
                         enum detail detail, FILE *stream)
{
    write_heading(record, stream);
    fprintf(stream, "\n" ROW_FORMAT " %s\n", "", "Held", "Used", " Start to end");
    write_cpus(record, style, stream);
    write_memory(record, style, stream);
    write_gpus(record, style, stream);
    write_time(record, style, stream);
    fputc('\n', stream);
    write_remarks(record, detail, stream);
    sbatch_write(&record->suggestion, stream);
}

bool summary_write(const struct job_record *record, struct summary_style style, FILE *stream,
                   struct error *error)
{
    for (enum detail detail = DETAIL_ADVICE;; detail--) {
        char *text = NULL;
        size_t size, lines = 0;
        FILE *const draft = open_memstream(&text, &size);
        if (draft)
            write_screen(record, style, detail, draft);
        if (!draft || fclose(draft) != 0) {
            free(text);
            return fail(error, "out of memory");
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
