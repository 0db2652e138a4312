/* small-io from the Filesystem series; io-bound, slow-io and many-files from Darshan. */
#include "h5tools/analysis/flags/judges.h"

#include <math.h>

#define MIB (1024.0 * 1024.0)
/* A lower rate of calls is typical of a long job's log, and troubles no file system. */
#define LEAST_CALL_RATE 10.0
/* A rate measured over less time says more about opening files than about moving data. */
#define SHORTEST_SLOW_IO 30.0

struct direction {
    const char *name;
    double calls;
    double bytes;
};

static bool is_small(struct direction direction, double duration,
                     const struct thresholds *thresholds)
{
    return direction.calls >= thresholds->of[MIN_IO_CALLS] &&
           direction.calls >= LEAST_CALL_RATE * duration &&
           direction.bytes < thresholds->of[FLAG_SMALL_IO] * direction.calls;
}

bool judge_small_io(const struct usage *usage, const struct thresholds *thresholds,
                    struct findings *findings, struct error *error)
{
    const double *const totals = usage->totals, duration = usage->summary.duration;
    const struct direction reads = {"reads", totals[QUANTITY_READ_CALLS],
                                    totals[QUANTITY_FILESYSTEM_READ]};
    const struct direction writes = {"writes", totals[QUANTITY_WRITE_CALLS],
                                     totals[QUANTITY_FILESYSTEM_WRITE]};
    const bool small_reads = is_small(reads, duration, thresholds);
    const bool small_writes = is_small(writes, duration, thresholds);
    if (!small_reads && !small_writes)
        return true;
    struct direction small = small_reads ? reads : writes;
    if (small_reads && small_writes)
        small = (struct direction){"reads and writes", reads.calls + writes.calls,
                                   reads.bytes + writes.bytes};
    struct finding finding = {
        .flag = FLAG_SMALL_IO,
        .evidence =
            format_text(error, "The job's nodes made %.0f %s of %s each on average, %.0f a second.",
                        small.calls, small.name, human_size(small.bytes / small.calls).text,
                        small.calls / duration),
        .numbers = {{"calls", round(small.calls)},
                    {"bytes_per_call", small.bytes / small.calls},
                    {"calls_per_second", small.calls / duration}},
        .cpu_seconds_at_stake = NOMINAL_STAKE * usage->summary.cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

static const char *at_least(bool is_lower_bound)
{
    return is_lower_bound ? "at least " : "";
}

static const char *incompleteness(const struct darshan_job *job)
{
    return job->io.is_incomplete ? " Darshan's log is incomplete." : "";
}

static char *io_bound_evidence(const struct darshan_job *job, double fraction, struct error *error)
{
    const char *const bound = at_least(job->io.is_incomplete);
    const struct human bytes = human_size(job->io.timed_bytes);
    if (job->io_exceeds_run)
        return format_text(error,
                           "I/O took up to %s of the run, and moved %s%s in %s. Darshan's I/O time "
                           "exceeds the run time, as when nearly all of it is metadata, so the "
                           "true share and rate are unknown.%s",
                           human_share(fraction).text, bound, bytes.text,
                           human_seconds(job->run_seconds).text, incompleteness(job));
    return format_text(error, "I/O took %s%s of the run: %s%s at %s/s is %s of %s.%s", bound,
                       human_share(fraction).text, bound, bytes.text,
                       human_size(job->io.timed_bytes / job->io_seconds).text,
                       human_seconds(job->io_seconds).text, human_seconds(job->run_seconds).text,
                       incompleteness(job));
}

static bool judge_io_bound(const struct darshan_job *job, const struct thresholds *thresholds,
                           struct findings *findings, struct error *error)
{
    const double fraction = darshan_io_fraction(job);
    if (!(fraction >= thresholds->of[FLAG_IO_BOUND]))
        return true;
    struct finding finding = {
        .flag = FLAG_IO_BOUND,
        .evidence = io_bound_evidence(job, fraction, error),
        .numbers = {{"io_fraction", fraction},
                    {"io_seconds", job->io_seconds},
                    {"run_seconds", job->run_seconds},
                    {"bytes_per_second", round(job->io.timed_bytes / job->io_seconds)}},
        .cpu_seconds_at_stake = job->io_process_seconds,
    };
    return findings_add(findings, &finding, error);
}

static bool judge_slow_io(const struct darshan_job *job, const struct thresholds *thresholds,
                          struct findings *findings, struct error *error)
{
    const double bytes = job->io.timed_bytes, rate = bytes / job->io_process_seconds;
    if (bytes < thresholds->of[MIN_IO_BYTES] || job->io_seconds < SHORTEST_SLOW_IO ||
        !(rate < thresholds->of[FLAG_SLOW_IO] * MIB))
        return true;
    struct finding finding = {
        .flag = FLAG_SLOW_IO,
        .evidence = format_text(
            error, "%s%s moved at %s%s/s, which is %s/s for each of %.0f processes.%s",
            job->io.is_incomplete ? "At least " : "", human_size(bytes).text,
            at_least(job->io_exceeds_run), human_size(bytes / job->io_seconds).text,
            human_size(rate).text, job->io_process_seconds / job->io_seconds, incompleteness(job)),
        .numbers = {{"bytes", bytes},
                    {"bytes_per_second", round(bytes / job->io_seconds)},
                    {"bytes_per_second_per_process", round(rate)}},
        .cpu_seconds_at_stake = job->io_process_seconds,
    };
    return findings_add(findings, &finding, error);
}

static bool judge_many_files(const struct darshan_job *job, const struct thresholds *thresholds,
                             struct findings *findings, struct error *error)
{
    if (!(job->io.files >= thresholds->of[FLAG_MANY_FILES]))
        return true;
    struct finding finding = {
        .flag = FLAG_MANY_FILES,
        .evidence = format_text(error, "The job opened %s%.0f files from %.0f process%s.%s",
                                at_least(job->io.is_incomplete), job->io.files, job->processes,
                                job->processes == 1 ? "" : "es", incompleteness(job)),
        .numbers = {{"files", job->io.files}, {"processes", job->processes}},
        .cpu_seconds_at_stake = NOMINAL_STAKE * job->process_seconds,
    };
    return findings_add(findings, &finding, error);
}

bool judge_darshan(const struct darshan_job *job, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error)
{
    return !job_matters(thresholds, job->run_seconds, job->process_seconds) ||
           (judge_io_bound(job, thresholds, findings, error) &&
            judge_slow_io(job, thresholds, findings, error) &&
            judge_many_files(job, thresholds, findings, error));
}
