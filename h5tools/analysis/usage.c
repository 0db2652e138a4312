#include "h5tools/analysis/usage.h"

#include "h5tools/analysis/memory_peak.h"
#include "h5tools/slurm/step_names.h"

#include <math.h>
#include <sys/param.h>

/* Each node's memory is summed separately. Past this many slots for all nodes, slots get wider. */
#define MOST_NODE_SLOTS (1U << 25)
#define FEWEST_NODE_SLOTS 4096U
/*
 * Something ran unsampled if accounting has over this many times the profile's CPU time, plus
 * LEAST_UNSEEN_SECONDS.
 */
#define UNSEEN_WORK_FACTOR 1.5
#define LEAST_UNSEEN_SECONDS 5.0
/*
 * A sample of memory is a spike if it is over SPIKE_FACTOR times its task's second highest, and
 * large, and the task has enough rows.
 */
#define SPIKE_FACTOR 10
#define FEWEST_ROWS_FOR_SPIKE 5
#define LEAST_SPIKE_BYTES (1024.0 * 1024.0 * 1024.0)

struct meter {
    struct usage *usage;
    const struct usage_options *options;
    enum power_scope energy_scope;
    struct timeline node_memory; /* Unused in a job of one node. */
    double highest_peak;         /* Of the nodes so far. */

    /*
     * For the current node. Each of its steps records all of the node's traffic, so they are read
     * in order of start, and time that is already counted is skipped.
     */
    int64_t counted_until[SERIES_KIND_COUNT], held_until[SERIES_KIND_COUNT];
    /* A step's last levels hold for a second, in which the node's next step may already begin. */
    int64_t end_of_last_step;
    double peak_task_memory;
};

static void hold_level(struct timeline *timeline, const struct interval *interval,
                       enum quantity quantity, int64_t since)
{
    const struct span hold = {MAX(interval->hold.start, since), interval->hold.end};
    if (timeline->slots && hold.start < hold.end && !isnan(interval->held[quantity]))
        timeline_add(timeline, hold, interval->held[quantity]);
}

/* Counts the parts of the interval and of its hold that lie after the given times. */
static void count_interval(struct usage *usage, const struct interval *interval, int64_t since,
                           int64_t held_since)
{
    const struct span span = {MAX(interval->span.start, since), interval->span.end};
    for (enum quantity q = interval->first; q < interval->end; q++) {
        const double rate = interval_rate(interval, q);
        const bool counts = span.start < span.end && !isnan(rate);
        if (counts)
            usage->totals[q] = or_zero(usage->totals[q]) + rate * span_seconds(span);
        if (quantity_is_level(q))
            hold_level(&usage->timelines[q], interval, q, held_since);
        else if (counts && usage->timelines[q].slots)
            timeline_add(&usage->timelines[q], span, rate);
    }
}

static enum read_status measure_node_series(struct meter *meter, struct interval_reader *reader,
                                            const char *node, enum series_kind kind,
                                            struct error *error)
{
    const struct interval *const interval = &reader->interval;
    enum read_status status;
    while ((status = intervals_next(reader, error)) == READ_OK) {
        count_interval(meter->usage, interval, meter->counted_until[kind], meter->held_until[kind]);
        meter->counted_until[kind] = MAX(meter->counted_until[kind], interval->span.end);
        meter->held_until[kind] = MAX(meter->held_until[kind], interval->hold.end);
        if (meter->options->on_node_interval)
            meter->options->on_node_interval(meter->options->context, node, interval);
    }
    return status;
}

/* What is gathered of one task. */
struct task_meter {
    struct task *task;
    struct memory_trend trend;
    struct activity activity;
    double load;               /* CPUs in use in the last interval that was measured, or NaN. */
    double unmeasured_seconds; /* Before the first such interval. */
    double peak_virtual_memory;
    double second_memory;                 /* The second highest sample. */
    double gpu_seconds, seconds_with_gpu; /* Where its GPU fields hold values. */
};

/*
 * An interval that Slurm did not measure is assumed to be like its neighbour. Returns its CPU time.
 */
static double count_cpu(struct task_meter *meter, const struct interval *interval)
{
    struct task *const task = meter->task;
    const double cpu = interval->values[QUANTITY_CPU], seconds = span_seconds(interval->span);
    if (!isnan(cpu)) {
        if (isnan(meter->load))
            task->cpu_seconds_added = cpu / seconds * meter->unmeasured_seconds;
        meter->load = cpu / seconds;
        task->cpu_seconds += cpu;
        return cpu;
    }
    meter->unmeasured_seconds += seconds;
    task->cpu_seconds_added += meter->load * seconds;
    return or_zero(meter->load * seconds);
}

static void count_task_interval(struct task_meter *meter, const struct interval *interval)
{
    struct task *const task = meter->task;
    const double *const values = interval->values;
    const double cpu = count_cpu(meter, interval);
    const double io = or_zero(values[QUANTITY_READ]) + or_zero(values[QUANTITY_WRITE]);
    task->io_bytes += io;
    if (values[QUANTITY_MEMORY] > meter->second_memory)
        meter->second_memory = fmin(values[QUANTITY_MEMORY], task->peak_memory);
    if (values[QUANTITY_MEMORY] > task->peak_memory)
        task->peak_memory = values[QUANTITY_MEMORY];
    if (values[QUANTITY_VIRTUAL_MEMORY] > meter->peak_virtual_memory ||
        isnan(meter->peak_virtual_memory))
        meter->peak_virtual_memory = values[QUANTITY_VIRTUAL_MEMORY];
    memory_trend_add(&meter->trend, interval->span, values[QUANTITY_MEMORY]);
    const double gpu = or_zero(values[QUANTITY_GPU]) * span_seconds(interval->span);
    if (!isnan(values[QUANTITY_GPU])) {
        meter->gpu_seconds += gpu;
        meter->seconds_with_gpu += span_seconds(interval->span);
        task->peak_gpu_memory = fmax(task->peak_gpu_memory, values[QUANTITY_GPU_MEMORY]);
    }

    struct activity *const activity = &meter->activity;
    const struct bin_range range = bins_touched(&activity->bins, interval->span);
    /* Times are whole seconds, so the interval may have been one longer. */
    const double load = cpu / (span_seconds(interval->span) + 1);
    for (size_t bin = range.first; bin < range.end; bin++) {
        if (load > activity->peak_load[bin])
            activity->peak_load[bin] = load;
        const double part =
            bin_overlap(&activity->bins, bin, interval->span) / span_seconds(interval->span);
        activity->cpu_seconds[bin] += cpu * part;
        activity->io_bytes[bin] += io * part;
        activity->gpu_seconds[bin] += gpu * part;
    }
}

static enum read_status measure_task(struct meter *meter, struct interval_reader *reader,
                                     size_t index, struct error *error)
{
    struct usage *const usage = meter->usage;
    struct task *const task = &usage->outline.tasks.items[index];
    struct task_meter own = {.task = task,
                             .trend = memory_trend_start(task->times.covered),
                             .activity.bins = usage->activity.bins,
                             .load = NAN,
                             .peak_virtual_memory = NAN};
    const bool follows_step = usage->outline.steps.items[task->step].is_numbered &&
                              task->times.first == meter->end_of_last_step;
    task->cpu_seconds_added = NAN;
    enum read_status status;
    while ((status = intervals_next(reader, error)) == READ_OK) {
        const int64_t held_since = follows_step ? task->times.first + 1 : 0;
        count_interval(usage, &reader->interval, 0, held_since);
        hold_level(&meter->node_memory, &reader->interval, QUANTITY_MEMORY, held_since);
        count_task_interval(&own, &reader->interval);
        if (meter->options->on_task_interval)
            meter->options->on_task_interval(meter->options->context, index, &reader->interval);
    }
    /* The first row's GPU fields are garbage, so its interval is taken to be like the rest. */
    task->gpu_seconds = own.gpu_seconds / own.seconds_with_gpu * span_seconds(task->times.covered);
    meter->peak_task_memory = fmax(meter->peak_task_memory, task->peak_memory);
    if (task->rows >= FEWEST_ROWS_FOR_SPIKE &&
        task->peak_memory > fmax(SPIKE_FACTOR * own.second_memory, LEAST_SPIKE_BYTES))
        usage->memory_spike = fmax(usage->memory_spike, task->peak_memory);
    task->rise = memory_trend_rise(&own.trend);
    task->records_virtual_memory = own.peak_virtual_memory > 0;
    task->counts_page_cache = own.peak_virtual_memory == 0 && task->peak_memory > 0;
    struct activity *const most = &usage->activity;
    for (size_t bin = 0; bin < most->bins.count; bin++) {
        most->cpu_seconds[bin] = fmax(most->cpu_seconds[bin], own.activity.cpu_seconds[bin]);
        most->io_bytes[bin] = fmax(most->io_bytes[bin], own.activity.io_bytes[bin]);
        most->gpu_seconds[bin] = fmax(most->gpu_seconds[bin], own.activity.gpu_seconds[bin]);
        most->peak_load[bin] = fmax(most->peak_load[bin], own.activity.peak_load[bin]);
        most->all_cpu_seconds[bin] += own.activity.cpu_seconds[bin];
    }
    return status;
}

/* `task` is its index in the outline, if it is a task's table. */
static bool measure_table(struct meter *meter, struct table *table,
                          const struct node_step_outline *node_step, size_t task,
                          struct error *error)
{
    struct usage *const usage = meter->usage;
    const enum series_kind kind = table_series_kind(table);
    if (kind == SERIES_KIND_COUNT)
        return true;
    if (kind == SERIES_KIND_TASKS && task == node_step->first_task + node_step->task_count)
        return fail(error, "the file changed while it was being read") || table_fail(table, error);
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        timeline_next_table(&usage->timelines[q]);
    timeline_next_table(&meter->node_memory);
    struct interval_reader reader;
    if (!intervals_start(&reader, table,
                         kind == SERIES_KIND_TASKS ? &usage->outline.tasks.items[task].times
                                                   : &node_step->node_series[kind],
                         &usage->pauses, error))
        return false;
    const int power = kind == SERIES_KIND_ENERGY ? reader.sampler.channels[0].field : -1;
    if (power >= 0)
        meter->energy_scope = MAX(meter->energy_scope, power_scope(table->fields[power].name));
    const enum read_status status =
        kind == SERIES_KIND_TASKS
            ? measure_task(meter, &reader, task, error)
            : measure_node_series(meter, &reader, node_step->node->name, kind, error);
    /* From Slurm 25.05 the extern step has no process, so it is normal for its rows to be unknown.
     */
    if (!step_is_extern(node_step->node->step))
        usage->garbage += reader.garbage;
    return status == READ_END;
}

static bool measure_node_step(struct meter *meter, struct table *table,
                              const struct node_step_outline *node_step, struct error *error)
{
    enum read_status status;
    table_select(table, node_step->node, NULL);
    for (size_t task = node_step->first_task; (status = table_next(table, error)) == READ_OK;
         task += table_series_kind(table) == SERIES_KIND_TASKS)
        if (!measure_table(meter, table, node_step, task, error))
            return false;
    if (node_step->is_numbered)
        meter->end_of_last_step = node_step->span.end;
    return status == READ_END;
}

static bool start_node(struct meter *meter, struct error *error)
{
    const struct outline *const outline = &meter->usage->outline;
    timeline_free(&meter->node_memory);
    *meter = (struct meter){meter->usage, meter->options, .energy_scope = meter->energy_scope,
                            .highest_peak = meter->highest_peak};
    return outline->nodes == 1 ||
           timeline_create_within(&meter->node_memory,
                                  (struct span){outline->span.start, outline->span.end + 1},
                                  MAX(MOST_NODE_SLOTS / outline->nodes, FEWEST_NODE_SLOTS), error);
}

static bool end_node(struct meter *meter, const char *name, struct error *error)
{
    struct usage *const usage = meter->usage;
    struct node_use node = {.name = name, .peak_memory = NAN};
    if (meter->node_memory.slots) {
        timeline_finish(&meter->node_memory);
        const double peak =
            timeline_condense(&meter->node_memory, 0, meter->node_memory.bins.count).high;
        node.peak_memory = meter->peak_task_memory > peak ? meter->peak_task_memory : peak;
    }
    if (node.peak_memory > meter->highest_peak) {
        meter->highest_peak = node.peak_memory;
        timeline_free(&usage->fullest_memory);
        usage->fullest_memory = meter->node_memory;
        meter->node_memory.slots = NULL;
    }
    return array_push(&usage->nodes, node, error);
}

static bool measure_node_steps(struct job *job, struct meter *meter, struct error *error)
{
    const struct outline *const outline = &meter->usage->outline;
    const size_t count = outline->node_steps.count;
    struct table *const table = table_create(job, error);
    bool measured = table != NULL;
    for (size_t i = 0; measured && i < count;) {
        const char *const node = outline->by_node[i]->node->name;
        const size_t end = i + node_steps_on_node(outline->by_node + i, count - i);
        measured = start_node(meter, error);
        for (; measured && i < end; i++) {
            measured = measure_node_step(meter, table, outline->by_node[i], error);
            progress_update(meter->options->progress, count + 9 * (i + 1), 10 * count);
        }
        measured = measured && end_node(meter, node, error);
    }
    timeline_free(&meter->node_memory);
    table_destroy(table);
    return measured;
}

static bool prepare(struct usage *usage, bool keep_timelines, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    struct span with_tasks = {0};
    for (size_t i = 0; i < outline->tasks.count; i++)
        with_tasks = span_union(with_tasks, outline->tasks.items[i].times.covered);
    usage->activity.bins = bins_exactly(with_tasks, ACTIVITY_BINS);

    for (enum quantity q = 0; q < QUANTITY_COUNT; q++) {
        usage->totals[q] = NAN;
        const bool is_drawn = q < QUANTITY_READ_CALLS && q != QUANTITY_VIRTUAL_MEMORY;
        /* The last levels hold for a second past the job's end. */
        const struct span span = {outline->span.start, outline->span.end + quantity_is_level(q)};
        if ((q == QUANTITY_MEMORY || quantity_is_gpu(q) || (keep_timelines && is_drawn)) &&
            !timeline_create(&usage->timelines[q], span, error))
            return false;
    }
    return true;
}

/* The tasks of the widest step. 0 if mpirun's daemons hide how many ranks there were. */
static size_t count_tasks(const struct outline *outline, const struct job_facts *facts)
{
    size_t widest = 0;
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (step_name_is_launcher(step_name_of(facts, step->name).text))
            return 0;
        widest = MAX(widest, step->is_numbered ? step->tasks_launched : 1);
    }
    return widest;
}

/* The interval of the task with the most samples. NaN if it shows none. */
static double sampling_interval(const struct outline *outline)
{
    const struct task *best = NULL;
    for (size_t i = 0; i < outline->tasks.count; i++)
        if (!best || outline->tasks.items[i].rows > best->rows)
            best = &outline->tasks.items[i];
    return best && best->times.interval > 0 ? (double)best->times.interval : (double)NAN;
}

static double peak_of(const struct usage *usage, enum quantity quantity)
{
    const struct timeline *const timeline = &usage->timelines[quantity];
    return timeline_condense(timeline, 0, timeline->bins.count).high;
}

static void summarize_gpus(struct usage *usage)
{
    struct job_summary *const summary = &usage->summary;
    summary->gpu_coverage = gpu_coverage_of(&usage->outline, &usage->facts);
    summary->gpu_utilization = summary->peak_gpu_utilization = summary->peak_gpu_memory = NAN;
    if (summary->gpu_coverage == GPU_NOT_RECORDED)
        return;
    /* Accounting shows no GPUs at a site that does not track them. */
    usage->facts.knows_gpus = usage->facts.gpus > 0;
    summary->peak_gpu_memory = peak_of(usage, QUANTITY_GPU_MEMORY);
    if (summary->gpu_coverage == GPU_MEMORY_ONLY)
        return;
    double seconds = 0;
    for (size_t i = 0; i < usage->outline.tasks.count; i++)
        seconds += or_zero(usage->outline.tasks.items[i].gpu_seconds);
    summary->gpu_utilization = seconds / summary->duration;
    summary->peak_gpu_utilization = peak_of(usage, QUANTITY_GPU);
}

static bool summarize_cpus(struct usage *usage, struct error *error)
{
    struct job_summary *const summary = &usage->summary;
    struct cpu_time cpu;
    if (!cpu_time_count(&usage->outline, &usage->gaps, &usage->facts,
                        summary->outcome >= OUTCOME_KILLED, &cpu, error))
        return false;
    usage->cpu_seconds_sampled = cpu.sampled;
    usage->cpu_seconds_profiled = cpu.profiled;
    usage->is_cpu_total_impossible = cpu.is_total_impossible;
    summary->cpu_seconds_held = cpu.held;
    summary->cpu_seconds_used = cpu.used;
    summary->cpu_efficiency = cpu.outran_steps ? (double)NAN : cpu.used / cpu.held;
    summary->is_held_exact = cpu.is_held_exact;
    summary->outran_steps = cpu.outran_steps;
    summary->cpu_basis = cpu.basis;
    summary->misses_work =
        cpu.used > UNSEEN_WORK_FACTOR * or_zero(cpu.profiled) + LEAST_UNSEEN_SECONDS;
    return true;
}

static void summarize_time(struct usage *usage)
{
    struct job_summary *const summary = &usage->summary;
    const double suspended = facts_suspended(&usage->facts), found = pauses_seconds(&usage->pauses);
    const double exact = commands_exact_seconds(&usage->outline);
    if (!isnan(exact))
        summary->duration = exact;
    summary->suspended = isnan(suspended) && found > 0 ? found : suspended;
    summary->elapsed = usage->facts.elapsed ? (double)usage->facts.elapsed : summary->duration;
    /* A pause that is shorter than the sampling interval leaves no hole to cut out. */
    if (!summary->is_profiled || (suspended > 0 && summary->duration > summary->elapsed))
        summary->duration = summary->elapsed;
}

static bool summarize(struct usage *usage, enum power_scope energy_scope, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    const double *const totals = usage->totals;
    /* The Filesystem series sees other jobs on the node too, so it is the second choice. */
    const bool by_node = usage->bytes_are_the_nodes =
        !(totals[QUANTITY_READ] + totals[QUANTITY_WRITE] > 0) &&
        outline->has_series[SERIES_KIND_FILESYSTEM];
    const bool has_samples = outline->span.end != 0;
    usage->summary = (struct job_summary){
        .start = has_samples ? (double)outline->span.start : (double)NAN,
        .duration = has_samples ? span_seconds(outline->span) : (double)NAN,
        .sampling_interval = sampling_interval(outline),
        .is_profiled = usage->summary.is_profiled,
        .nodes = outline->nodes,
        .tasks = count_tasks(outline, &usage->facts),
        .read_bytes = round(totals[by_node ? QUANTITY_FILESYSTEM_READ : QUANTITY_READ]),
        .write_bytes = round(totals[by_node ? QUANTITY_FILESYSTEM_WRITE : QUANTITY_WRITE]),
        /* A node without a meter reads 0 watts. */
        .energy = totals[QUANTITY_POWER] > 0 ? totals[QUANTITY_POWER] : (double)NAN,
        .energy_scope = totals[QUANTITY_POWER] > 0 ? energy_scope : POWER_NONE,
    };
    summarize_gpus(usage);
    summarize_time(usage);
    usage->allocation = allocation_find(outline, &usage->facts, &usage->nodes);
    for (size_t i = 0; i < usage->nodes.count; i++)
        usage->summary.working_nodes += usage->nodes.items[i].did_work;
    if (!memory_summarize(usage, error))
        return false;
    usage->summary.outcome = outcome_of(&usage->facts, memory_ended_over_limit(usage));
    return summarize_cpus(usage, error);
}

bool usage_measure(struct job *job, const struct usage_options *options, struct usage *usage,
                   struct error *error)
{
    struct meter meter = {.usage = usage, .options = options};
    struct job_facts *const facts = &usage->facts;
    facts_of_run(job, &usage->outline, options->accounting, facts);
    if (!pauses_cut_out(job, facts_suspended(facts), &usage->outline, &usage->pauses, error) ||
        (options->on_outline && !options->on_outline(options->context, error)))
        return false;
    if (job_is_excerpt(job)) {
        facts_forget_use(facts);
        facts->nodes = facts->cpus = facts->gpus = 0;
        facts->knows_gpus = false;
    }
    usage->summary.is_profiled = true;
    if (!prepare(usage, options->keep_timelines, error) || !measure_node_steps(job, &meter, error))
        return false;
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        if (!isnan(usage->totals[q]))
            timeline_finish(&usage->timelines[q]);
    return gaps_find(job, &usage->outline, &usage->facts, &usage->gaps, error) &&
           commands_read_programs(job, &usage->outline, &usage->programs, error) &&
           (!commands_leave_work_out(&usage->outline, facts, usage->programs) ||
            gaps_add_unrecorded(&usage->outline, &usage->gaps, error)) &&
           summarize(usage, meter.energy_scope, error);
}

bool usage_from_facts(const struct job_facts *facts, struct usage *usage, struct error *error)
{
    usage->facts = *facts;
    if (!prepare(usage, false, error) || !summarize(usage, POWER_NONE, error))
        return false;
    usage->summary.start = facts->start ? (double)facts->start : (double)NAN;
    return true;
}

void usage_free(struct usage *usage)
{
    outline_free(&usage->outline);
    array_free(&usage->pauses.all);
    gaps_free(&usage->gaps);
    array_free(&usage->nodes);
    free(usage->programs);
    timeline_free(&usage->fullest_memory);
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        timeline_free(&usage->timelines[q]);
}

struct job_summary job_summary_unknown(void)
{
    struct job_summary none = {0};
    none.start = none.duration = none.elapsed = none.suspended = none.sampling_interval = NAN;
    none.cpu_seconds_held = none.cpu_seconds_used = none.cpu_efficiency = NAN;
    none.peak_memory = none.peak_task_memory = none.peak_node_memory = NAN;
    none.gpu_utilization = none.peak_gpu_utilization = none.peak_gpu_memory = NAN;
    none.read_bytes = none.write_bytes = none.energy = NAN;
    return none;
}

const struct timeline *usage_fullest_memory(const struct usage *usage)
{
    return usage->fullest_memory.slots ? &usage->fullest_memory
                                       : &usage->timelines[QUANTITY_MEMORY];
}

bool usage_is_running(const struct usage *usage)
{
    return usage->gaps.is_running || (*usage->facts.state && !state_is_final(usage->facts.state));
}

bool usage_was_requeued(const struct usage *usage)
{
    return usage->outline.has_earlier_run || usage->outline.earlier_steps.count > 0 ||
           usage->facts.earlier_runs > 0;
}

bool usage_got_more_cpus(const struct usage *usage)
{
    return usage->facts.requested_cpus > 0 && usage->facts.cpus > usage->facts.requested_cpus;
}

double usage_efficiency_of_request(const struct usage *usage)
{
    const struct job_facts *const facts = &usage->facts;
    return usage->summary.cpu_efficiency *
           (usage_got_more_cpus(usage) ? (double)facts->cpus / (double)facts->requested_cpus : 1);
}
