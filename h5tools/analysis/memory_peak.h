/* A job's peak of memory, from its samples and from accounting, and what that peak proves. */
#ifndef H5TOOLS_ANALYSIS_MEMORY_PEAK_H
#define H5TOOLS_ANALYSIS_MEMORY_PEAK_H

#include "h5tools/analysis/usage.h"

/* Sets the summary's peaks and their basis, and the allocation, once the samples have been read. */
bool memory_summarize(struct usage *usage, struct error *error);

/* The node that used the highest share of its memory, or else the fullest. It may have no name. */
struct node_use memory_tightest_node(const struct usage *usage);
/* Most of the peak comes from one sample, and no known request shows that it is plausible. */
bool memory_is_spike(const struct usage *usage);
/*
 * It is a spike, or it is near or over the limit and may count shared pages twice. Such a peak does
 * not show that the job needs that much.
 */
bool memory_is_doubtful(const struct usage *usage);
/* The site counts the page cache as memory, and the job moved enough data for that to matter. */
bool memory_is_cache(const struct usage *usage);
/* A node's memory passed its limit, and a step ended within one sample of that. */
bool memory_ended_over_limit(const struct usage *usage);

#endif
