#include "h5tools/analysis/job_record.h"

#include "h5tools/base/destination.h"
#include "h5tools/job/identity.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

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

/* How much of the job the files that were read cover. */
enum extent {
    EXTENT_ALL,
    EXTENT_HAND_PICKED, /* The user named the files, so the job may have others. */
    EXTENT_EXCERPT,
};

static bool judge(const struct usage *usage, enum extent extent,
                  const struct thresholds *thresholds, struct job_record *record,
                  struct error *error)
{
    const bool is_excerpt = extent != EXTENT_ALL;
    const bool is_whole = usage->summary.is_profiled && shows_all_work(usage, is_excerpt);
    record->facts = usage->facts;
    record->allocation = usage->allocation;
    record->summary = usage->summary;
    record->completeness = usage->gaps.has_loss || usage_is_running(usage) ? JOB_INCOMPLETE
                           : is_whole && extent != EXTENT_EXCERPT          ? JOB_COMPLETE
                                                                           : COMPLETENESS_UNKNOWN;
    record->total_bytes = usage->summary.read_bytes + usage->summary.write_bytes;
    record->io_fraction = NAN;
    record->suggestion = suggest(usage, record->completeness == JOB_COMPLETE && !is_excerpt);
    draw_sketch(usage, &record->sketch);
    for (size_t i = 0; usage->programs && i < usage->programs->count; i++)
        if (!array_push(&record->programs, usage->programs->items[i].use, error))
            return false;
    return judge_profile(usage, is_excerpt, thresholds, &record->findings, error) &&
           notes_write(usage, thresholds, &record->notes, error);
}

static bool judge_facts(const struct job_facts *facts, const struct thresholds *thresholds,
                        struct job_record *record, struct error *error)
{
    struct usage usage = {0};
    const bool judged = usage_from_facts(facts, &usage, error) &&
                        judge(&usage, EXTENT_ALL, thresholds, record, error);
    usage_free(&usage);
    return judged;
}

/* A site that profiles by default samples the extern step even under --profile=none. */
static bool has_only_idle_extern(const struct job *job, const struct outline *outline)
{
    bool has = job_unread_count(job) == 0 && !job_is_excerpt(job);
    for (size_t i = 0; i < outline->steps.count; i++)
        has &= step_is_extern(outline->steps.items[i].name);
    for (size_t i = 0; i < outline->tasks.count; i++)
        has &= outline->tasks.items[i].cpu_seconds < 1;
    return has;
}

static bool judge_job(const struct job *job, const struct usage *usage, bool is_hand_picked,
                      const struct thresholds *thresholds, struct job_record *record,
                      struct error *error)
{
    record->id = job_id(job);
    if (is_hand_picked || !has_only_idle_extern(job, &usage->outline))
        return judge(usage,
                     job_is_excerpt(job) ? EXTENT_EXCERPT
                     : is_hand_picked    ? EXTENT_HAND_PICKED
                                         : EXTENT_ALL,
                     thresholds, record, error);
    const bool judged = judge_facts(&usage->facts, thresholds, record, error);
    /* The extern step still tells when the job ran. */
    if (!isnan(usage->summary.start)) {
        record->summary.start = usage->summary.start;
        record->summary.duration = usage->summary.duration;
        record->summary.elapsed = usage->summary.elapsed;
    }
    return judged;
}

static struct sighting sighting_of(const struct job *job, const struct outline *outline)
{
    return (struct sighting){job_stored_cluster(job), .start = outline->span.start,
                             .end = outline->span.end};
}

static bool holds_earlier_run(const char *backup, const struct job *job,
                              const struct outline *outline)
{
    struct error ignored;
    struct job *other;
    struct outline others = {0};
    bool holds = job_open(&(struct job_request){.path = backup}, &other, &ignored) &&
                 (!job_id(other) || job_id(other) == job_id(job)) &&
                 outline_glance(other, &others, &ignored);
    if (holds) {
        const struct sighting earlier = sighting_of(other, &others),
                              own = sighting_of(job, outline);
        holds = kinship_of(&earlier, &own) == EARLIER_RUN;
    }
    outline_free(&others);
    job_close(other);
    return holds;
}

/* A merge keeps what a requeue has displaced in a backup beside the job file. */
static bool find_earlier_run(const struct catalog_job *found, const struct job *job,
                             struct outline *outline, struct error *error)
{
    for (unsigned number = 1; found && found->job_file; number++) {
        char *const backup = backup_name(found->job_file, number, error);
        const bool exists = backup && access(backup, F_OK) == 0;
        const bool holds = exists && holds_earlier_run(backup, job, outline);
        if (holds) {
            outline->has_earlier_run = true;
            outline->earlier_run_file =
                format_text(error, "%s/%s", found->place->real_folder, basename(backup));
        }
        const bool has_failed = !backup || (holds && !outline->earlier_run_file);
        free(backup);
        if (holds || !exists)
            return !has_failed;
    }
    return true;
}

bool runs_of_user(const struct custody *custody, const struct accounting *all, uint32_t id,
                  struct accounting *chosen, struct error *error)
{
    size_t count;
    const struct accounted_run *const runs = accounting_runs(all, id, &count);
    for (size_t i = 0; i < count; i++) {
        const char *const user = runs[i].facts.user;
        if ((!custody || !*user || strcmp(user_of_job(custody, NULL, user), user) == 0) &&
            !array_push(&chosen->runs, runs[i], error))
            return false;
    }
    return true;
}

/*
 * The user in the facts, if a run in accounting confirms that name. Otherwise only the file states
 * it, and the result is NULL.
 */
static const char *accounted_user(const struct accounting *accounting,
                                  const struct job_facts *facts)
{
    for (size_t i = 0; i < accounting->runs.count; i++)
        if (strcmp(accounting->runs.items[i].facts.user, facts->user) == 0)
            return facts->user;
    return NULL;
}

bool record_name(struct job_record *record, const struct custody *custody, const char *accounted,
                 const struct place *place, struct error *error)
{
    const char *const user = user_of_job(custody, record->facts.user, accounted);
    record->is_user_known = user;
    free(record->user);
    free(record->path);
    record->user = copy_text(user ? user : custody_name(custody), error);
    record->path = place_path(place, true, error);
    if (record->user && strcmp(record->facts.user, record->user) != 0)
        *record->facts.user = '\0';
    return record->user && record->path;
}

static bool name_job(const struct catalog_job *found, const struct job *job,
                     const struct accounting *accounting, struct job_record *record,
                     struct error *error)
{
    const char *cluster = job_stored_cluster(job);
    if (!cluster && found && found->unmerged_place)
        cluster = found->unmerged_place->origin.cluster;
    fact_copy_text(record->cluster, sizeof record->cluster, cluster ? cluster : "");
    return !found || record_name(record, found->custody, accounted_user(accounting, &record->facts),
                                 found->place, error);
}

enum read_status record_make(const struct catalog_job *found, struct job *job,
                             const struct record_options *options, struct usage *usage,
                             struct job_record *record, struct error *error)
{
    if (!outline_read(job, &usage->outline, options->usage.progress, error))
        return READ_FAILED;
    /* Accounting can put a job's end later than its last sample. */
    const int64_t end = usage->outline.span.end;
    if (end != 0 && (double)(end + LONGEST_PAUSE_SECONDS) < options->since)
        return READ_END;
    struct accounting runs = {0};
    struct usage_options measuring = options->usage;
    measuring.accounting = &runs;
    const bool is_hand_picked =
        found && found->place->origin.is_node_steps && found->place->origin.is_named;
    const bool made = runs_of_user(found ? found->custody : NULL, options->usage.accounting,
                                   job_id(job), &runs, error) &&
                      find_earlier_run(found, job, &usage->outline, error) &&
                      usage_measure(job, &measuring, usage, error) &&
                      judge_job(job, usage, is_hand_picked, options->thresholds, record, error) &&
                      name_job(found, job, &runs, record, error);
    accounting_free(&runs);
    return made ? READ_OK : READ_FAILED;
}

bool record_from_facts(uint32_t id, const struct job_facts *facts,
                       const struct thresholds *thresholds, struct job_record *record,
                       struct error *error)
{
    record->id = id;
    record->is_user_known = *facts->user;
    return judge_facts(facts, thresholds, record, error) &&
           (!*facts->user || (record->user = copy_text(facts->user, error)));
}

enum read_status record_from_accounting(const struct accounting *accounting, uint32_t id,
                                        const char *user, const struct thresholds *thresholds,
                                        struct job_record *record, struct error *error)
{
    size_t count;
    const struct accounted_run *const runs = accounting_runs(accounting, id, &count);
    const struct job_facts *facts = NULL;
    for (size_t i = 0; i < count; i++)
        if (!runs[i].has_not_started &&
            (!user || !*runs[i].facts.user || strcmp(runs[i].facts.user, user) == 0))
            facts = &runs[i].facts;
    if (!facts)
        return READ_END;
    return record_from_facts(id, facts, thresholds, record, error) ? READ_OK : READ_FAILED;
}

void record_free(struct job_record *record)
{
    free(record->user);
    free(record->path);
    record->user = record->path = NULL;
    findings_free(&record->findings);
    notes_free(&record->notes);
    array_free(&record->programs);
}

double record_start(const struct job_record *record)
{
    return isnan(record->summary.start) && record->facts.start ? (double)record->facts.start
                                                               : record->summary.start;
}

double record_end(const struct job_record *record)
{
    const double end =
        record->summary.start + record->summary.duration + or_zero(record->summary.suspended);
    return isnan(end) && record->facts.end ? (double)record->facts.end : end;
}

double record_mean_cpus(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    return used->is_held_exact ? used->cpu_efficiency * record->allocation.cpus
                               : used->cpu_seconds_used / used->duration;
}
