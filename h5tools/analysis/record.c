#include "h5tools/analysis/record.h"

#include "h5tools/job/catalog.h"

#include <sys/param.h>

struct bin_range sketch_range(size_t slots, size_t point)
{
    const size_t first = point * slots / SKETCH_POINTS;
    return (struct bin_range){first, MAX((point + 1) * slots / SKETCH_POINTS, first + 1)};
}

static struct timeline_point condense(const struct timeline *timeline, size_t point)
{
    const struct bin_range range = sketch_range(timeline->bins.count, point);
    return timeline_condense(timeline, range.first, range.end - range.first);
}

static float mean_load(const struct usage *usage, size_t point)
{
    const struct activity *const activity = &usage->activity;
    const struct bin_range range = sketch_range(ACTIVITY_BINS, point);
    double seconds = 0;
    for (size_t bin = range.first; bin < range.end; bin++)
        seconds += activity->all_cpu_seconds[bin];
    return isnan(usage->totals[QUANTITY_CPU])
               ? NAN
               : (float)(seconds / (activity->bins.width * (double)(range.end - range.first)));
}

static void draw_sketch(const struct usage *usage, struct sketch *sketch)
{
    for (size_t point = 0; point < SKETCH_POINTS; point++) {
        sketch->cpus[point] = mean_load(usage, point);
        sketch->memory[point] = (float)condense(usage_fullest_memory(usage), point).high;
        sketch->gpus[point] = isnan(usage->summary.gpu_utilization)
                                  ? NAN
                                  : (float)condense(&usage->timelines[QUANTITY_GPU], point).mean;
    }
}

bool record_from_usage(const struct job *job, const struct usage *usage, bool may_lack_steps,
                       const struct thresholds *thresholds, struct job_record *record,
                       struct error *error)
{
    const bool is_excerpt = may_lack_steps || job_is_excerpt(job);
    const bool is_whole = shows_all_work(usage, is_excerpt);
    record->id = job_id(job);
    record->facts = usage->facts;
    record->allocation = usage->allocation;
    record->summary = usage->summary;
    record->completeness = usage->gaps.has_loss || usage_is_running(usage) ? JOB_INCOMPLETE
                           : is_whole && !job_is_excerpt(job)              ? JOB_COMPLETE
                                                                           : COMPLETENESS_UNKNOWN;
    record->total_bytes = usage->summary.read_bytes + usage->summary.write_bytes;
    record->io_fraction = NAN;
    record->suggestion = suggest(usage, record->completeness == JOB_COMPLETE && !is_excerpt);
    draw_sketch(usage, &record->sketch);
    return judge_profile(usage, is_excerpt, thresholds, &record->findings, error) &&
           notes_write(usage, thresholds, &record->notes, error);
}

bool record_from_job(struct job *job, const struct accounting *accounting,
                     const struct thresholds *thresholds, struct job_record *record,
                     struct error *error)
{
    struct usage usage = {0};
    const struct usage_options options = {.accounting = accounting};
    const bool made = outline_read(job, &usage.outline, NULL, error) &&
                      usage_measure(job, &options, &usage, error) &&
                      record_from_usage(job, &usage, false, thresholds, record, error);
    usage_free(&usage);
    return made;
}

void record_free(struct job_record *record)
{
    free(record->user);
    free(record->path);
    record->user = record->path = NULL;
    findings_free(&record->findings);
    notes_free(&record->notes);
}

const char *record_user(const struct job_record *record)
{
    return *record->facts.user ? record->facts.user : record->user;
}

double record_mean_cpus(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    return used->is_held_exact ? used->cpu_efficiency * record->allocation.cpus
                               : used->cpu_seconds_used / used->duration;
}

bool record_name(struct job_record *record, const struct catalog_job *found, struct error *error)
{
    return (!found->user || (record->user = copy_text(found->user, error))) &&
           (record->path = catalog_job_path(found, error));
}
