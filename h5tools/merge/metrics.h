/* What a run of merge --all did, in the text format that Prometheus' node_exporter collects. */
#ifndef H5TOOLS_MERGE_METRICS_H
#define H5TOOLS_MERGE_METRICS_H

#include "h5tools/merge/merge.h"

/* Start from all zeros. */
struct merge_metrics {
    uint64_t jobs_merged, jobs_failed, files_unreadable;
    double saved_bytes;
};

void metrics_count_job(struct merge_metrics *metrics, const struct merge_result *result,
                       bool has_failed);

/*
 * Replaces the file at once. It counts the files that `search` still finds. After a run that did
 * not succeed, the time of the last success is carried over from the old file.
 */
bool metrics_write(const struct merge_metrics *metrics, const struct folder_search *search,
                   bool succeeded, const char *path, struct error *error);

#endif
