/*
 * The peak memory of a cgroup, without its page cache. The kernel keeps a high-water mark, which
 * misses no peak and counts a shared page once, but includes the cache. So the gauge looks now and
 * then, and whenever the mark has risen, takes off the cache that it saw before and after.
 */
#ifndef PLUGINS_SLURM_CGROUP_H
#define PLUGINS_SLURM_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

/* Start from {0}. */
struct cgroup {
    char folder[1024];
    bool is_version_1;
    /* Bytes, at the last look. `cache` includes what the kernel holds for the cgroup. */
    int64_t mark, cache;
    int64_t mapped; /* The part of the cache that counts in the RSS of processes. */
};

/* Finds the calling process's own cgroup of the memory controller. Its files may not exist. */
bool cgroup_find_own(struct cgroup *cgroup);

/* The same for the Slurm job's cgroup, which holds all its steps on this node. */
bool cgroup_find_job(struct cgroup *cgroup);

/* Gives the most bytes that its processes held since the last look, or -1 if it cannot be read. */
int64_t cgroup_look(struct cgroup *cgroup);

/* How many of its processes the kernel has killed for lack of memory. */
int64_t cgroup_count_kills(const struct cgroup *cgroup);

#endif
