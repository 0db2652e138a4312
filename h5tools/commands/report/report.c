#include "h5tools/commands/report/report.h"

bool report_measure(struct report *report, struct profile *profile, struct progress *progress,
                    struct error *error)
{
    const struct usage_options options = {
        .keep_timelines = true,
        .on_task_sample = heat_map_add,
        .context = &report->heat_map,
        .progress = progress,
    };
    report->profile = profile;
    if (!outline_read(profile, &report->usage.outline, progress, error) ||
        !heat_map_create(&report->heat_map, &report->usage.outline, error) ||
        !usage_measure(profile, &options, &report->usage, error))
        return false;
    heat_map_finish(&report->heat_map);
    return judge_profile(&report->usage, report->is_excerpt, &report->thresholds, &report->findings,
                         error);
}

void report_free(struct report *report)
{
    usage_free(&report->usage);
    findings_free(&report->findings);
    heat_map_free(&report->heat_map);
}
