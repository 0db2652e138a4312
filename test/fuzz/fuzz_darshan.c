/* The text of darshan-parser, and the verdict on whatever it holds. */
#include "h5tools/analysis/flags/flags.h"
#include "test/fuzz/fuzz_lines.h"

static bool judge_log(void *context, const struct darshan_log *log, struct error *error)
{
    struct darshan_job *const job = context;
    require(log->end >= log->start && log->io.timed_bytes <= log->io.bytes);
    darshan_job_add(job, log);
    const double fraction = darshan_io_fraction(job);
    require(isnan(fraction) || (fraction >= 0 && fraction <= 1));

    const struct thresholds thresholds = thresholds_default();
    struct findings findings = {0};
    require(judge_darshan(job, &thresholds, &findings, error));
    require(isfinite(findings_cpu_seconds_at_stake(&findings)));
    for (size_t i = 0; i < findings.count; i++)
        require(!strstr(findings.items[i].evidence, "nan"));
    findings_free(&findings);
    return true;
}

static void check_logs(struct line_reader *lines)
{
    struct error error = {0};
    struct darshan_job job = {0};
    require(darshan_read(lines->stream, lines->name, judge_log, &job, &error) || error.message[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    darshan_text_recognize((const char *)data, size);
    darshan_binary_recognize((const char *)data, size);
    check_as_lines(check_logs, data, size);
    return 0;
}
