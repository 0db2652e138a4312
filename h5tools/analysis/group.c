#include "h5tools/analysis/group.h"

#include "h5tools/analysis/flags/judges.h"
#include "h5tools/base/median.h"

#include <string.h>
#include <sys/param.h>

/* An outlier is at least this many times the median, or at most the median divided by it. */
#define OUTLIER_FACTOR 2.0
#define FEWEST_FOR_OUTLIERS 3U

static const struct {
    const char *name;
    double least_difference; /* From the median, for an outlier. */
} measures[GROUP_MEASURE_COUNT] = {
    [GROUP_CPUS] = {"Mean CPUs", 0.25},
    [GROUP_MEMORY] = {"Peak memory", 32 << 20},
    [GROUP_GPUS] = {"Mean GPUs", 0.25},
    [GROUP_TIME] = {"Time", 10},
};

static double measure_of(const struct job_record *job, enum group_measure measure)
{
    const double values[] = {[GROUP_CPUS] = record_mean_cpus(job),
                             [GROUP_MEMORY] = job->summary.peak_node_memory,
                             [GROUP_GPUS] = job->summary.gpu_utilization,
                             [GROUP_TIME] = job->summary.elapsed};
    return values[measure];
}

struct human group_value(enum group_measure measure, double value)
{
    if (measure == GROUP_MEMORY)
        return human_size(value);
    return measure == GROUP_TIME ? human_duration(value) : human_load(value);
}

static bool find_spread(struct job_group *group, enum group_measure measure, struct error *error)
{
    double *const values = allocate(group->count, sizeof *values, error);
    if (!values)
        return false;
    struct spread *const spread = &group->spreads[measure];
    for (size_t point = 0; point < SKETCH_POINTS; point++) {
        const struct bin_range range = sketch_range(group->count, point);
        spread->sketch[point] = NAN;
        for (size_t i = range.first; i < range.end; i++)
            spread->sketch[point] =
                fmaxf(spread->sketch[point], (float)measure_of(&group->jobs[i], measure));
    }
    size_t known = 0;
    for (size_t i = 0; i < group->count; i++) {
        values[known] = measure_of(&group->jobs[i], measure);
        known += isnan(values[known]) ? 0U : 1U;
    }
    spread->median = sort_for_median(values, known);
    spread->least = known ? values[0] : (double)NAN;
    spread->most = known ? values[known - 1] : (double)NAN;
    free(values);
    return true;
}

/* Notes the outliers above the median, or those below it. */
static bool note_outliers(struct job_group *group, enum group_measure measure, bool is_high,
                          struct error *error)
{
    const struct spread *const spread = &group->spreads[measure];
    const double median = spread->median, furthest = is_high ? spread->most : spread->least;
    const struct job_record *named = NULL;
    size_t count = 0;
    for (const struct job_record *job = group->jobs; job < group->jobs + group->count; job++) {
        const double value = measure_of(job, measure);
        if (fabs(value - median) >= measures[measure].least_difference &&
            (is_high ? value >= OUTLIER_FACTOR * median : OUTLIER_FACTOR * value <= median)) {
            count++;
            named = !named && value == furthest ? job : named;
        }
    }
    if (!named || group->count < FEWEST_FOR_OUTLIERS)
        return true;
    char others[48] = "";
    if (count > 1)
        snprintf(others, sizeof others, " %zu more %s far %s too.", count - 1,
                 count > 2 ? "are" : "is", is_high ? "above" : "below");
    return notes_add(&group->whole.notes, NOTE_OUTLIER,
                     format_text(error, "%s of %s: %s, against a median of %s.%s",
                                 measures[measure].name, job_label(named->id, &named->facts).text,
                                 group_value(measure, furthest).text,
                                 group_value(measure, median).text, others),
                     error);
}

static bool count_flag(struct job_group *group, enum flag flag, struct error *error)
{
    const struct job_record *worst_job = NULL;
    const struct finding *worst = NULL;
    struct finding all = {.flag = flag, .numbers = {{"jobs", 0}}};
    for (const struct job_record *job = group->jobs; job < group->jobs + group->count; job++)
        for (size_t i = 0; i < job->findings.count; i++) {
            const struct finding *const finding = &job->findings.items[i];
            if (finding->flag != flag)
                continue;
            all.numbers[0].value++;
            all.cpu_seconds_at_stake += or_zero(finding->cpu_seconds_at_stake);
            if (!worst || finding->cpu_seconds_at_stake > worst->cpu_seconds_at_stake) {
                worst = finding;
                worst_job = job;
            }
        }
    if (!worst)
        return true;
    all.evidence = format_text(error, "%.0f of %zu. In %s: %s", all.numbers[0].value, group->count,
                               job_label(worst_job->id, &worst_job->facts).text, worst->evidence);
    return findings_add(&group->whole.findings, &all, error);
}

static bool note_incomplete(struct job_group *group, struct error *error)
{
    const struct job_record *named = NULL;
    size_t count = 0;
    for (size_t i = group->count; i-- > 0;)
        if (group->jobs[i].completeness == JOB_INCOMPLETE) {
            named = &group->jobs[i];
            count++;
        }
    struct notes *const notes = &group->whole.notes;
    return (group->absent == 0 ||
            notes_add(
                notes, NOTE_MISSING,
                copy_text(
                    "The figures leave out jobs that have yet to run, or have no readable profile.",
                    error),
                error)) &&
           (!named ||
            notes_add(notes, NOTE_MISSING,
                      format_text(error,
                                  "Still running or lacking samples: %zu of %zu, such as %s.",
                                  count, group->count, job_label(named->id, &named->facts).text),
                      error));
}

/* The first such note of any job, with the number of jobs that have one. */
static bool count_note(struct job_group *group, enum note_kind kind, struct error *error)
{
    const struct job_record *named = NULL;
    const char *text = NULL;
    size_t count = 0;
    for (const struct job_record *job = group->jobs; job < group->jobs + group->count; job++)
        for (size_t i = 0; i < job->notes.count; i++)
            if (job->notes.items[i].kind == kind && count++ == 0) {
                named = job;
                text = job->notes.items[i].text;
            }
    return !named || notes_add(&group->whole.notes, kind,
                               format_text(error, "%zu of %zu. In %s: %s", count, group->count,
                                           job_label(named->id, &named->facts).text, text),
                               error);
}

/* The result is unknown (0) if any job's value is. */
static void keep_larger(int64_t *whole, int64_t own)
{
    *whole = *whole && own ? MAX(*whole, own) : 0;
}

static void add_facts(struct job_facts *whole, const struct job_facts *own)
{
    for (const struct fact *fact = known_facts; fact->attribute; fact++)
        if (fact->text_size && strcmp(fact_text(whole, fact), fact_text(own, fact)) != 0)
            fact_set_text(whole, fact, "");
    whole->array_job = whole->array_job == own->array_job ? own->array_job : 0;
    whole->knows_gpus &= own->knows_gpus;
    whole->gpus = MAX(whole->gpus, own->gpus);
    keep_larger(&whole->time_limit, own->time_limit);
    keep_larger(&whole->memory, own->memory);
    keep_larger(&whole->cpu_memory, own->cpu_memory);
    keep_larger(&whole->requested_cpu_memory, own->requested_cpu_memory);
    keep_larger(&whole->requested_cpus, own->requested_cpus);
}

static void add_job(struct job_record *whole, const struct job_record *job)
{
    add_facts(&whole->facts, &job->facts);
    if (strcmp(whole->cluster, job->cluster) != 0)
        *whole->cluster = '\0';
    struct allocation *const held = &whole->allocation;
    *held = (struct allocation){fmax(held->nodes, job->allocation.nodes),
                                fmax(held->cpus, job->allocation.cpus),
                                held->knows_nodes && job->allocation.knows_nodes,
                                held->knows_cpus && job->allocation.knows_cpus,
                                held->node_memory > 0 && job->allocation.node_memory > 0
                                    ? fmax(held->node_memory, job->allocation.node_memory)
                                    : 0};
    struct job_summary *const sum = &whole->summary;
    const struct job_summary *const own = &job->summary;
    const double end =
        fmax(sum->start + sum->duration, own->start + own->duration + or_zero(own->suspended));
    sum->start = fmin(sum->start, own->start);
    sum->duration = sum->elapsed = end - sum->start;
    sum->nodes = MAX(sum->nodes, own->nodes);
    sum->tasks = MAX(sum->tasks, own->tasks);
    sum->cpu_seconds_held += own->cpu_seconds_held;
    sum->cpu_seconds_used += own->cpu_seconds_used;
    sum->suspended += own->suspended;
    sum->sampling_interval = fmax(sum->sampling_interval, own->sampling_interval);
    sum->is_profiled |= own->is_profiled;
    sum->cpu_basis = MIN(sum->cpu_basis, own->cpu_basis);
    sum->memory_basis = sum->memory_basis == own->memory_basis ? own->memory_basis : BASIS_SAMPLED;
    sum->is_held_exact &= own->is_held_exact;
    sum->outran_steps |= own->outran_steps;
    sum->cpu_efficiency =
        sum->outran_steps ? (double)NAN : sum->cpu_seconds_used / sum->cpu_seconds_held;
    sum->peak_memory = fmax(sum->peak_memory, own->peak_memory);
    sum->peak_task_memory = fmax(sum->peak_task_memory, own->peak_task_memory);
    sum->peak_gpu_utilization = fmax(sum->peak_gpu_utilization, own->peak_gpu_utilization);
    sum->peak_node_memory = fmax(sum->peak_node_memory, own->peak_node_memory);
    sum->peak_gpu_memory = fmax(sum->peak_gpu_memory, own->peak_gpu_memory);
    sum->gpu_coverage = MAX(sum->gpu_coverage, own->gpu_coverage);
    sum->read_bytes += own->read_bytes;
    sum->write_bytes += own->write_bytes;
    whole->total_bytes += job->total_bytes;
    whole->completeness = whole->completeness == JOB_INCOMPLETE || job->completeness == JOB_COMPLETE
                              ? whole->completeness
                              : job->completeness;
}

/* What all the jobs together need of one resource. A job that got no advice needs what it held. */
struct need {
    double most;
    bool changes;
    bool is_unbounded; /* Some job must keep what it held, and that is unknown. */
};

static void add_need(struct need *need, double advised, double held)
{
    need->most = fmax(need->most, advised > 0 ? advised : held);
    need->changes |= advised > 0;
    need->is_unbounded |= !(advised > 0) && !(held > 0);
}

static double settle(struct need need, double held, bool may_lower)
{
    return !need.changes || need.is_unbounded || need.most == held ||
                   (!may_lower && !(held > 0 && need.most > held))
               ? 0
               : need.most;
}

/*
 * The jobs share one script, so its layout changes only if every job was advised the same numbers
 * of nodes and tasks, and had as many CPUs for each task.
 */
static struct layout common_layout(const struct job_group *group)
{
    struct layout layout = group->jobs->suggestion.layout;
    for (size_t i = 0; i < group->count; i++) {
        const struct layout *const own = &group->jobs[i].suggestion.layout;
        if (own->nodes != layout.nodes || own->tasks != layout.tasks ||
            own->cpus_before != layout.cpus_before)
            return (struct layout){0};
        layout.cpus_per_task = fmax(layout.cpus_per_task, own->cpus_per_task);
    }
    return layout;
}

static struct suggestion suggest_for_all(const struct job_group *group)
{
    const struct job_record *const whole = &group->whole;
    struct suggestion all = {.restraint =
                                 group->absent > 0 ? RESTRAINT_INCOMPLETE : RESTRAINT_NONE};
    struct need memory = {0}, cpu_memory = {0}, time = {0};
    for (const struct job_record *job = group->jobs; job < group->jobs + group->count; job++) {
        add_need(&memory, job->suggestion.memory, job->allocation.node_memory);
        add_need(&cpu_memory, job->suggestion.cpu_memory, facts_memory_per_cpu(&job->facts));
        add_need(&time, job->suggestion.time, (double)job->facts.time_limit);
        all.restraint = MAX(all.restraint, job->suggestion.restraint);
        all.is_of_commands |= job->suggestion.is_of_commands;
        all.leaves_spare |= job->suggestion.leaves_spare;
        all.doubles_memory |= job->suggestion.doubles_memory;
        all.doubles_time |= job->suggestion.doubles_time;
    }
    const bool may_lower = all.restraint == RESTRAINT_NONE;
    if (may_lower)
        all.layout = common_layout(group);
    all.cpu_memory = settle(cpu_memory, facts_memory_per_cpu(&whole->facts), may_lower);
    if (all.cpu_memory == 0)
        all.memory = settle(memory, whole->allocation.node_memory,
                            may_lower && (whole->allocation.nodes == 1 || all.layout.nodes > 0));
    all.time = settle(time, (double)whole->facts.time_limit, may_lower);
    suggestion_keep_memory(&all, &whole->facts, whole->allocation.node_memory);
    return all;
}

static int compare_jobs(const void *left, const void *right)
{
    const struct job_record *const a = left, *const b = right;
    if (a->facts.array_job != b->facts.array_job)
        return a->facts.array_job < b->facts.array_job ? -1 : 1;
    if (a->facts.array_task != b->facts.array_task)
        return a->facts.array_task < b->facts.array_task ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static bool make_whole(struct job_group *group, struct error *error)
{
    const struct job_record *const first = group->jobs;
    struct job_record *const whole = &group->whole;
    *whole = (struct job_record){.facts = first->facts,
                                 .allocation = first->allocation,
                                 .summary = first->summary,
                                 .completeness =
                                     group->absent > 0 ? JOB_INCOMPLETE : first->completeness,
                                 .total_bytes = first->total_bytes,
                                 .io_fraction = NAN};
    memcpy(whole->cluster, first->cluster, sizeof whole->cluster);
    const char *user = first->user;
    double gpu_seconds = 0, seconds = 0;
    for (const struct job_record *job = first; job < first + group->count; job++) {
        if (job > first)
            add_job(whole, job);
        user = user && job->user && strcmp(user, job->user) == 0 ? user : NULL;
        gpu_seconds += job->summary.gpu_utilization * job->summary.duration;
        seconds += job->summary.duration;
    }
    whole->id = whole->facts.array_job ? (uint32_t)whole->facts.array_job : first->id;
    whole->facts.array_task = -1;
    whole->facts.start = 0;
    whole->summary.gpu_utilization = gpu_seconds / seconds;
    /* Jobs that shared a node each recorded all of its energy. */
    whole->summary.energy = NAN;
    whole->summary.energy_scope = POWER_NONE;
    whole->suggestion = suggest_for_all(group);
    return !user || (whole->user = copy_text(user, error));
}

bool group_make(struct job_record *jobs, size_t count, size_t absent, struct job_group *group,
                struct error *error)
{
    qsort(jobs, count, sizeof *jobs, compare_jobs);
    *group = (struct job_group){.jobs = jobs, .count = count, .absent = absent};
    bool made =
        make_whole(group, error) && note_incomplete(group, error) &&
        count_note(group, NOTE_REQUEUED, error) && count_note(group, NOTE_SUSPENDED, error) &&
        count_note(group, NOTE_ADDED_CPUS, error) && count_note(group, NOTE_UNPROFILED, error) &&
        count_note(group, NOTE_DOUBTFUL_MEMORY, error) && count_note(group, NOTE_ZERO_GPU, error) &&
        count_note(group, NOTE_GPU, error);
    for (enum group_measure measure = 0; made && measure < GROUP_MEASURE_COUNT; measure++)
        made = find_spread(group, measure, error) && note_outliers(group, measure, true, error) &&
               note_outliers(group, measure, false, error);
    for (enum flag flag = 0; made && flag < FLAG_COUNT; flag++)
        made = count_flag(group, flag, error);
    return made;
}
