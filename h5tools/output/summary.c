#include "h5tools/output/summary.h"

#include "h5tools/base/human.h"
#include "h5tools/output/holdings.h"
#include "h5tools/output/sbatch.h"
#include "h5tools/output/screen.h"

#include <string.h>

/* With a sparkline and its two bars, a row fills the screen. */
#define ROW_FORMAT "%-7s %-16s %-32s"

/* What does not fit the screen is left out in this order. Evidence never is. */
enum detail {
    DETAIL_EVIDENCE,
    DETAIL_NOTES,
    DETAIL_ADVICE,
};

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
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        write_holding(record, resource, style, stream);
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
