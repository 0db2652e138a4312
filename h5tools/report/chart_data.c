/* A job's steps, gaps, request and sums over time, as the JSON that page/data.js reads. */
#include "h5tools/report/chart_data.h"

#include "h5tools/output/clock.h"
#include "h5tools/output/holdings.h"
#include "h5tools/report/packed.h"
#include "h5tools/slurm/step_names.h"

#include <string.h>
#include <sys/param.h>

/* More could not be told apart, and would not fit the page. */
#define MOST_STEPS_DRAWN 3000U
#define MOST_PROGRAMS_DRAWN 12U
#define MOST_GAPS_DRAWN 300U
/* Sums that are equal can differ by this share, after rounding. */
#define ROUNDING_ERROR 1e-9

static const char *const series_names[QUANTITY_COUNT] = {
    [QUANTITY_CPU] = "cpu",
    [QUANTITY_MEMORY] = "memory",
    [QUANTITY_READ] = "read",
    [QUANTITY_WRITE] = "write",
    [QUANTITY_GPU] = "gpu",
    [QUANTITY_GPU_MEMORY] = "gpuMemory",
    [QUANTITY_POWER] = "power",
    [QUANTITY_NETWORK_IN] = "networkIn",
    [QUANTITY_NETWORK_OUT] = "networkOut",
    [QUANTITY_FILESYSTEM_READ] = "filesystemRead",
    [QUANTITY_FILESYSTEM_WRITE] = "filesystemWrite",
};

/* A timeline as it is drawn: each point stands for `slots` of its slots. */
struct line {
    const struct timeline *timeline;
    size_t slots;
};

static struct timeline_point point_at(const struct line *line, size_t index)
{
    return timeline_condense(line->timeline, index * line->slots, line->slots);
}

static double low_at(const void *line, size_t index)
{
    return point_at(line, index).low;
}

static double mean_at(const void *line, size_t index)
{
    return point_at(line, index).mean;
}

static double high_at(const void *line, size_t index)
{
    return point_at(line, index).high;
}

/*
 * The highest value and the time at which it first occurs, or null if it is 0. Unless `recorded` is
 * NaN, that is given as the value instead.
 */
static json_t *json_from_peak(const struct timeline *timeline, double recorded)
{
    const double peak = timeline_condense(timeline, 0, timeline->bins.count).high;
    if (!(peak > 0))
        return json_null();
    size_t slot = 0;
    while (!(timeline_condense(timeline, slot, 1).high >= peak * (1 - ROUNDING_ERROR)))
        slot++;
    return json_pack("{s:o, s:o}", "time", json_from_number((double)slot * timeline->bins.width),
                     "value", json_from_number(isnan(recorded) ? peak : recorded));
}

/* Where a point is one slot, its low and high are its mean, and are left out. */
static json_t *json_from_timeline(const struct timeline *timeline, double peak, size_t most_points)
{
    const struct line line = {timeline, howmany(timeline->bins.count, most_points)};
    const struct bins columns = {.width = timeline->bins.width * (double)line.slots,
                                 .count = howmany(timeline->bins.count, line.slots)};
    json_t *data = json_pack("{s:o, s:o, s:o}", "columns", json_from_columns(&columns), "peak",
                             json_from_peak(timeline, peak), "mean",
                             json_from_values(mean_at, &line, columns.count, PRECISION_FINE));
    if (line.slots > 1) {
        json_put(&data, "low", json_from_values(low_at, &line, columns.count, PRECISION_FINE));
        json_put(&data, "high", json_from_values(high_at, &line, columns.count, PRECISION_FINE));
    }
    return data;
}

static bool is_recorded(const struct usage *usage, enum quantity quantity)
{
    const struct job_summary *const summary = &usage->summary;
    return !isnan(quantity == QUANTITY_POWER        ? summary->energy
                  : quantity == QUANTITY_GPU        ? summary->gpu_utilization
                  : quantity == QUANTITY_GPU_MEMORY ? summary->peak_gpu_memory
                                                    : usage->totals[quantity]);
}

/*
 * The peaks of memory come from the job's record. The sums see only the last row of each second, so
 * they can miss a peak.
 */
static json_t *json_from_series(const struct report *report)
{
    const struct usage *const usage = &report->usage;
    const struct job_summary *const summary = &report->record.summary;
    json_t *series = json_object();
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        if (series_names[q] && is_recorded(usage, q))
            json_put(&series, series_names[q],
                     json_from_timeline(&usage->timelines[q],
                                        q == QUANTITY_MEMORY ? summary->peak_memory : (double)NAN,
                                        report->most_points));
    if (!isnan(summary->peak_node_memory))
        json_put(&series, "nodeMemory",
                 json_from_timeline(usage_fullest_memory(usage), summary->peak_node_memory,
                                    report->most_points));
    return series;
}

static json_t *json_from_fullest_node(const struct usage *usage)
{
    for (size_t i = 0; i < usage->nodes.count; i++)
        if (usage->nodes.items[i].peak_memory == usage->summary.peak_node_memory)
            return json_from_text(usage->nodes.items[i].name);
    return json_null();
}

static json_int_t since_start(const struct report *report, int64_t time)
{
    return time - report->usage.outline.span.start;
}

/* The smallest power of two seconds such that at most `most` steps last that long or longer. */
static double shortest_step_drawn(const struct outline *outline, size_t most)
{
    for (int doublings = 0;; doublings++) {
        const double seconds = ldexp(1, doublings);
        size_t count = 0;
        for (size_t i = 0; i < outline->steps.count; i++)
            count += span_seconds(outline->steps.items[i].span) >= seconds;
        if (count <= most)
            return seconds;
    }
}

/* [name, start, end, lane, first task, last task] */
static json_t *json_from_step(const struct report *report, const struct step *step)
{
    const struct task *const tasks = report->usage.outline.tasks.items;
    json_int_t first = UINT32_MAX, last = -1;
    for (size_t i = step->first_task; i < step->first_task + step->task_count; i++) {
        first = MIN(first, (json_int_t)tasks[i].id);
        last = MAX(last, (json_int_t)tasks[i].id);
    }
    return json_pack("[o, I, I, I, I, I]", json_from_text(step_title(step->name)),
                     since_start(report, step->span.start), since_start(report, step->span.end),
                     (json_int_t)report_lane(report, step), first, last);
}

static json_t *json_from_steps(const struct report *report, double shortest)
{
    const struct outline *const outline = &report->usage.outline;
    json_t *steps = json_array();
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (span_seconds(step->span) >= shortest)
            json_push(&steps, json_from_step(report, step));
    }
    return steps;
}

static json_t *json_from_programs(const struct report *report)
{
    const struct usage *const usage = &report->usage;
    json_t *all = json_array();
    for (size_t i = 0; usage->programs && i < MIN(usage->programs->count, MOST_PROGRAMS_DRAWN);
         i++) {
        const struct program *const program = &usage->programs->items[i];
        json_t *spans = json_array();
        for (const struct span *span = program->spans; span < program->spans + program->span_count;
             span++)
            json_push(&spans,
                      json_pack("[I, I]",
                                since_start(report, running_time(&usage->pauses, span->start)),
                                since_start(report, running_time(&usage->pauses, span->end))));
        json_push(&all, json_pack("{s:o, s:o}", "name", json_from_text(program->use.name), "spans",
                                  spans));
    }
    return all;
}

/* Which of the samples are missing. */
static const char *extent_of(const struct gap *gap)
{
    if (gap->cause == GAP_LOST_ROWS)
        return "some";
    if (gap->until == 0)
        return "all";
    return gap->cause == GAP_RUNNING ? "latest" : "rest";
}

/* A gap lasts to the end of its step, or of the job if no node's samples of the step go on. */
static json_t *json_from_gap(const struct report *report, const struct step *step,
                             const struct gap *gap)
{
    const int64_t from = gap->until && gap->cause != GAP_LOST_ROWS ? gap->until : step->span.start;
    const int64_t to = from < step->span.end ? step->span.end : report->usage.outline.span.end;
    return json_pack("{s:o, s:o, s:I, s:s, s:I, s:I}", "step",
                     json_from_text(step_title(gap->step)), "node",
                     gap->node ? json_from_text(gap->node) : json_null(), "lane",
                     (json_int_t)report_lane(report, step), "extent", extent_of(gap), "from",
                     since_start(report, from), "to", since_start(report, to));
}

/* A running node has lost no samples, but the sums still fall where it lags behind the others. */
static bool lowers_sums(const struct gap *gap, const struct outline *outline)
{
    return (gap_is_loss(gap) && gap->cause != GAP_UNRECORDED) ||
           (gap->cause == GAP_RUNNING && gap->until && gap->until < outline->span.end);
}

/*
 * Only the gaps that lower the sums and can be placed in time. The page's notes tell of the rest.
 */
static json_t *json_from_gaps(const struct report *report, size_t most)
{
    const struct gaps *const gaps = &report->usage.gaps;
    json_t *placed = json_array();
    for (size_t i = 0; i < gaps->all.count && json_array_size(placed) < most; i++) {
        const struct gap *const gap = &gaps->all.items[i];
        const struct step *const step =
            lowers_sums(gap, &report->usage.outline) ? report_find_step(report, gap->step) : NULL;
        if (step && step->span.end != 0)
            json_push(&placed, json_from_gap(report, step, gap));
    }
    return placed;
}

static double time_of_stall(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        for (const struct named_number *number = findings->items[i].numbers;
             number < findings->items[i].numbers + MOST_NUMBERS; number++)
            if (strcmp(number->name, "stopped_after_seconds") == 0)
                return number->value;
    return NAN;
}

/* Each finding's flag and step. map_data.c marks the rows of the tasks that a finding names. */
static json_t *json_from_flags(const struct findings *findings)
{
    json_t *flags = json_array();
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *const finding = &findings->items[i];
        json_push(&flags, json_pack("{s:s, s:o}", "name", flag_name(finding->flag), "step",
                                    finding->step ? json_from_text(finding->step) : json_null()));
    }
    return flags;
}

static json_t *json_from_holding(const struct job_record *record, enum resource resource)
{
    const struct holding holding = holding_of(record, resource);
    return json_pack("{s:o, s:b}", "value", json_from_number(holding.amount), "isLowerBound",
                     holding.is_lower_bound);
}

/* What the job held, each under the name of the line that it is drawn beside. */
static json_t *json_from_held(const struct report *report)
{
    const struct job_record *const record = &report->record;
    const int64_t memory = job_is_excerpt(report->job) ? 0 : record->facts.memory;
    return json_pack("{s:o, s:o, s:{s:I}, s:{s:I}}", "cpu",
                     json_from_holding(record, RESOURCE_CPUS), "nodeMemory",
                     json_from_holding(record, RESOURCE_MEMORY), "memory", "value",
                     (json_int_t)memory, "gpu", "value", (json_int_t)record->facts.gpus);
}

/* The limit runs from the job's own start, which an excerpt does not show. */
static double time_of_limit(const struct report *report)
{
    const struct job_facts *const facts = &report->record.facts;
    if (facts->start)
        return (double)since_start(report, facts->start) + facts_time_limit(facts);
    return job_is_excerpt(report->job) ? (double)NAN : facts_time_limit(facts);
}

/*
 * For each pause, [time, seconds in this pause and the earlier ones]. The page needs them to turn
 * running time into the time of day.
 */
static json_t *json_from_pauses(const struct report *report)
{
    const struct pauses *const pauses = &report->usage.pauses;
    json_t *list = json_array();
    for (size_t i = 0; i < pauses->all.count && i < MOST_STEPS_DRAWN; i++) {
        const struct pause *const pause = &pauses->all.items[i];
        json_push(&list,
                  json_pack("[I, I]", since_start(report, running_time(pauses, pause->span.start)),
                            (json_int_t)pause->all_so_far));
    }
    return list;
}

static json_t *json_from_report(const struct report *report, size_t jobs)
{
    const struct job_summary *const summary = &report->record.summary;
    const struct zone zone = zone_at(report->usage.outline.span.start);
    const double shortest_step =
        shortest_step_drawn(&report->usage.outline, MOST_STEPS_DRAWN / jobs);
    json_t *data = json_object();
    json_put(&data, "title", json_from_text(report->title));
    json_put(&data, "start", json_from_number(summary->start));
    json_put(&data, "zone", json_pack("{s:s, s:i}", "name", zone.name, "offset", zone.offset));
    json_put(&data, "duration",
             json_from_number(isnan(summary->duration) ? (double)NAN
                                                       : span_seconds(report->usage.outline.span)));
    json_put(&data, "pauses", json_from_pauses(report));
    json_put(&data, "held", json_from_held(report));
    json_put(&data, "limitAt", json_from_number(time_of_limit(report)));
    json_put(&data, "nodes", json_from_number((double)summary->nodes));
    json_put(&data, "fullestNode", json_from_fullest_node(&report->usage));
    json_put(&data, "hasGpuPower", json_boolean(summary->energy_scope == POWER_GPU));
    json_put(&data, "steps", json_from_steps(report, shortest_step));
    json_put(&data, "programs", json_from_programs(report));
    json_put(&data, "lacksShortSteps", json_boolean(shortest_step > 1));
    json_put(&data, "gaps", json_from_gaps(report, MOST_GAPS_DRAWN / jobs));
    json_put(&data, "findings", json_from_flags(&report->record.findings));
    json_put(&data, "stalledAt", json_from_number(time_of_stall(&report->record.findings)));
    json_put(&data, "series", json_from_series(report));
    json_put(&data, "maps",
             json_pack("{s:o, s:o}", "task", json_from_heat_map(report, &report->tasks), "node",
                       json_from_heat_map(report, &report->nodes)));
    return data;
}

json_t *json_from_reports(const struct reports *reports)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < reports->count; i++)
        json_push(&jobs, json_from_report(&reports->items[i], reports->count));
    return jobs;
}
