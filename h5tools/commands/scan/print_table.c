/* The flagged jobs and their users at a glance, and then what was found in each job. */
#include "h5tools/base/human.h"
#include "h5tools/base/terminal.h"
#include "h5tools/commands/scan/print.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* One job, or all those of one user. */
struct tally {
    const char *user;
    size_t jobs, flagged;
    double cpu_hours;
    unsigned flags; /* A bit for each. */
};

static struct tally tally_job(const struct scanned_job *job)
{
    struct tally tally = {record_user(&job->record), 1, job->record.findings.count > 0,
                          findings_cpu_seconds_at_stake(&job->record.findings) / SECONDS_PER_HOUR,
                          0};
    for (size_t i = 0; i < job->record.findings.count; i++)
        tally.flags |= 1U << job->record.findings.items[i].flag;
    return tally;
}

static void add_stake_and_flags(struct sink *sink, const struct tally *tally)
{
    char names[FLAG_COUNT * 16] = "", *end = names;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (tally->flags >> flag & 1)
            end = stpcpy(stpcpy(end, end > names ? " " : ""), flag_name(flag));
    sink_rounded(sink, tally->cpu_hours, tally->cpu_hours < 100 ? 2 : 0);
    sink_text(sink, names);
}

static bool end_table(struct sink *sink, const struct output *output, struct error *error)
{
    const bool printed = sink_close(sink, true, error);
    fputc('\n', output->stream);
    return printed;
}

static bool print_jobs(const struct scanned_job *jobs, size_t count, const struct output *output,
                       struct error *error)
{
    static const struct sink_column columns[] = {{"job", SINK_UNSIGNED},
                                                 {"user", SINK_TEXT},
                                                 {"duration", SINK_TEXT},
                                                 {"tasks", SINK_REAL},
                                                 {"cpu_hours_at_stake", SINK_REAL},
                                                 {"flags", SINK_TEXT},
                                                 {0}};
    struct sink *const sink = sink_open(SINK_TABLE, columns, output, error);
    for (const struct scanned_job *job = jobs; sink && job < jobs + count; job++) {
        const struct tally tally = tally_job(job);
        sink_unsigned(sink, job->record.id);
        sink_text(sink, record_user(&job->record));
        sink_text(sink, human_duration(job->record.summary.duration).text);
        sink_rounded(sink, (double)job->record.summary.tasks, 0);
        add_stake_and_flags(sink, &tally);
    }
    return end_table(sink, output, error);
}

static int compare_users(const void *left, const void *right)
{
    return strcmp(((const struct tally *)left)->user, ((const struct tally *)right)->user);
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct tally *const a = left, *const b = right;
    if (a->cpu_hours != b->cpu_hours)
        return a->cpu_hours > b->cpu_hours ? -1 : 1;
    return compare_users(a, b);
}

/* Turns the jobs' tallies into the users', and returns how many those are. */
static size_t add_up_users(struct tally *tallies, size_t count)
{
    qsort(tallies, count, sizeof *tallies, compare_users);
    struct tally *user = tallies;
    for (const struct tally *job = tallies + 1; job < tallies + count; job++) {
        if (compare_users(user, job) != 0) {
            *++user = *job;
            continue;
        }
        user->jobs++;
        user->flagged += job->flagged;
        user->cpu_hours += job->cpu_hours;
        user->flags |= job->flags;
    }
    const size_t users = (size_t)(user + 1 - tallies);
    qsort(tallies, users, sizeof *tallies, compare_worst_first);
    return users;
}

static bool print_users(const struct scan *scan, const struct output *output, struct error *error)
{
    static const struct sink_column columns[] = {
        {"user", SINK_TEXT},        {"jobs", SINK_UNSIGNED},
        {"flagged", SINK_UNSIGNED}, {"cpu_hours_at_stake", SINK_REAL},
        {"flags", SINK_TEXT},       {0}};
    struct tally *const tallies = allocate(scan->jobs.count, sizeof *tallies, error);
    if (!tallies)
        return false;
    for (size_t i = 0; i < scan->jobs.count; i++)
        tallies[i] = tally_job(&scan->jobs.items[i]);
    const size_t users = add_up_users(tallies, scan->jobs.count);
    struct sink *const sink = sink_open(SINK_TABLE, columns, output, error);
    for (const struct tally *user = tallies; sink && user < tallies + users; user++) {
        if (user->flagged == 0)
            continue;
        sink_text(sink, user->user);
        sink_unsigned(sink, user->jobs);
        sink_unsigned(sink, user->flagged);
        add_stake_and_flags(sink, user);
    }
    free(tallies);
    return end_table(sink, output, error);
}

static void print_line(const char *text, FILE *stream)
{
    write_printable(stream, text);
    fputc('\n', stream);
}

static bool has_major_note(const struct job_record *record)
{
    for (size_t i = 0; i < record->notes.count; i++)
        if (record->notes.items[i].kind < NOTE_FIRST_MINOR)
            return true;
    return false;
}

static void print_findings(const struct scanned_job *job, FILE *stream)
{
    const struct job_record *const record = &job->record;
    if (record->findings.count == 0 && !has_major_note(record))
        return;
    fprintf(stream, "Job %" PRIu32 " in ", record->id);
    print_line(job->record.path, stream);
    for (size_t i = 0; i < record->findings.count; i++) {
        const struct finding *const finding = &record->findings.items[i];
        fprintf(stream, "  %-14s ", flag_name(finding->flag));
        print_line(finding->evidence, stream);
        fprintf(stream, "  %-14s %s\n", "", flag_advice(finding->flag));
    }
    for (size_t i = 0; i < record->notes.count; i++) {
        const struct note *const note = &record->notes.items[i];
        if (note->kind < NOTE_FIRST_MINOR || note->kind == NOTE_ESTIMATE) {
            fprintf(stream, "  %-14s ", note_name(note->kind));
            print_line(note->text, stream);
        }
    }
    fputc('\n', stream);
}

bool scan_print_table(const struct scan *scan, const struct output *output, struct error *error)
{
    const struct scanned_job *const jobs = scan->jobs.items;
    size_t flagged = 0;
    while (flagged < scan->jobs.count && jobs[flagged].record.findings.count > 0)
        flagged++;
    if (flagged > 0 &&
        !(print_jobs(jobs, flagged, output, error) && print_users(scan, output, error)))
        return false;
    for (size_t i = 0; i < scan->jobs.count; i++)
        print_findings(&jobs[i], output->stream);
    fprintf(output->stream, "%zu of %zu job%s flagged.\n", flagged, scan->jobs.count,
            scan->jobs.count == 1 ? "" : "s");
    return true;
}
