/* Reads each job of a page once, for its record, its sums over time and its maps. */
#include "h5tools/report/report.h"

#include "h5tools/report/lanes.h"

#include <string.h>
#include <sys/param.h>

/*
 * A page's 3 MB: the maps have 2.0, twelve lines take 0.3, and the rest is for scripts, steps and
 * text. A comparison has no map of nodes, and spends those bytes on its lines.
 */
#define TASK_MAP_BYTES 1650000U
#define NODE_MAP_BYTES 350000U
/* Enough for a point every 30 seconds for a day. */
#define MOST_POINTS 2880U

static void add_task_interval(void *context, size_t index, const struct interval *interval)
{
    struct report *const report = context;
    const struct task *const task = &report->usage.outline.tasks.items[index];
    heat_map_add(&report->tasks,
                 heat_map_find_task(&report->tasks, report->lane_of_step[task->step], task->id),
                 interval);
}

static void add_node_interval(void *context, const char *node, const struct interval *interval)
{
    struct report *const report = context;
    heat_map_add(&report->nodes, heat_map_find_node(&report->nodes, node), interval);
}

static bool create_maps(void *context, struct error *error)
{
    struct report *const report = context;
    const struct outline *const outline = &report->usage.outline;
    const bool has_node_series = outline->has_series[SERIES_KIND_ENERGY] ||
                                 outline->has_series[SERIES_KIND_NETWORK] ||
                                 outline->has_series[SERIES_KIND_FILESYSTEM];
    const size_t task_bytes =
        (TASK_MAP_BYTES + (has_node_series ? 0 : NODE_MAP_BYTES)) / report->jobs_on_page;
    return (report->lane_of_step = lanes_assign(outline, error)) &&
           heat_map_of_tasks(&report->tasks, outline, report->lane_of_step, task_bytes, error) &&
           (report->jobs_on_page > 1 ||
            heat_map_of_nodes(&report->nodes, outline, NODE_MAP_BYTES, error));
}

static bool measure(struct report *report, const struct reports *all, struct progress *progress,
                    struct error *error)
{
    const struct record_options options = {
        report->thresholds,
        .usage = {.keep_timelines = true,
                  .accounting = all->accounting,
                  .on_task_interval = add_task_interval,
                  .on_node_interval = all->count == 1 ? add_node_interval : NULL,
                  .context = report,
                  .on_outline = create_maps,
                  .progress = progress}};
    report->jobs_on_page = all->count;
    report->most_points = MIN(MOST_POINTS, 2 * MOST_POINTS / all->count);
    if (record_make(report->found, report->job, &options, &report->usage, &report->record, error) !=
        READ_OK)
        return false;
    /* Slurm writes the GPU fields even for a job without a GPU. */
    report->tasks.is_sampled[MEASURE_GPU] &= !isnan(report->usage.summary.gpu_utilization);
    report->tasks.is_sampled[MEASURE_GPU_MEMORY] &= !isnan(report->usage.summary.peak_gpu_memory);
    heat_map_finish(&report->tasks);
    heat_map_finish(&report->nodes);
    return true;
}

static const char *file_name(const struct job *job)
{
    return basename(job_name(job));
}

static bool have_one_title(const struct job *a, const struct job *b)
{
    return job_id(a) == job_id(b) && (job_id(a) || strcmp(file_name(a), file_name(b)) == 0);
}

/* "Job 42", or the file's name. Jobs that would share a title go by their paths. */
static char *choose_title(const struct reports *reports, const struct report *report,
                          struct error *error)
{
    const struct job *const job = report->job;
    for (size_t i = 0; i < reports->count; i++)
        if (reports->items[i].job != job && have_one_title(job, reports->items[i].job))
            return copy_text(job_name(job), error);
    return job_id(job)
               ? format_text(error, "Job %s", job_label(job_id(job), &report->record.facts).text)
               : copy_text(file_name(job), error);
}

bool reports_measure(struct reports *reports, struct progress *progress, struct error *error)
{
    for (size_t i = 0; i < reports->count; i++) {
        struct report *const report = &reports->items[i];
        report->thresholds = reports->thresholds;
        if (!measure(report, reports, progress, error))
            return false;
        report->title = choose_title(reports, report, error);
        if (!report->title)
            return false;
    }
    return true;
}

void reports_free(struct reports *reports)
{
    for (size_t i = 0; i < reports->count; i++) {
        struct report *const report = &reports->items[i];
        free(report->title);
        usage_free(&report->usage);
        record_free(&report->record);
        free(report->lane_of_step);
        heat_map_free(&report->tasks);
        heat_map_free(&report->nodes);
    }
}

const struct step *report_find_step(const struct report *report, const char *name)
{
    const struct outline *const outline = &report->usage.outline;
    for (size_t i = 0; name && i < outline->steps.count; i++)
        if (strcmp(outline->steps.items[i].name, name) == 0)
            return &outline->steps.items[i];
    return NULL;
}

size_t report_lane(const struct report *report, const struct step *step)
{
    return report->lane_of_step[step - report->usage.outline.steps.items];
}
