#include "h5tools/analysis/record.h"

bool record_from_usage(const struct job *job, const struct usage *usage, bool may_lack_steps,
                       const struct thresholds *thresholds, struct job_record *record,
                       struct error *error)
{
    const bool is_excerpt = may_lack_steps || job_is_excerpt(job);
    const bool is_whole = shows_all_work(usage, is_excerpt);
    record->id = job_id(job);
    record->summary = usage->summary;
    record->completeness = usage->gaps.has_loss || usage->gaps.is_running ? JOB_INCOMPLETE
                           : is_whole && !job_is_excerpt(job)             ? JOB_COMPLETE
                                                                          : COMPLETENESS_UNKNOWN;
    record->total_bytes = usage->summary.read_bytes + usage->summary.write_bytes;
    record->io_fraction = NAN;
    return judge_profile(usage, is_excerpt, thresholds, &record->findings, error) &&
           notes_write(usage, thresholds, &record->notes, error);
}

bool record_from_job(struct job *job, const struct thresholds *thresholds,
                     struct job_record *record, struct error *error)
{
    struct usage usage = {0};
    const bool made = outline_read(job, &usage.outline, NULL, error) &&
                      usage_measure(job, &(struct usage_options){0}, &usage, error) &&
                      record_from_usage(job, &usage, false, thresholds, record, error);
    usage_free(&usage);
    return made;
}

void record_free(struct job_record *record)
{
    findings_free(&record->findings);
    notes_free(&record->notes);
}
