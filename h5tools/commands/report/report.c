#include "h5tools/commands/report/report.h"

bool report_measure(struct report *report, struct job *job, struct progress *progress,
                    struct error *error)
{
    const struct usage_options options = {
        .keep_timelines = true,
        .on_task_interval = heat_map_add,
        .context = &report->heat_map,
        .progress = progress,
    };
    report->job = job;
    if (!outline_read(job, &report->usage.outline, progress, error) ||
        !heat_map_create(&report->heat_map, &report->usage.outline, error) ||
        !usage_measure(job, &options, &report->usage, error))
        return false;
    heat_map_finish(&report->heat_map);
    return record_from_usage(job, &report->usage, false, &report->thresholds, &report->record,
                             error);
}

void report_free(struct report *report)
{
    usage_free(&report->usage);
    record_free(&report->record);
    heat_map_free(&report->heat_map);
}
