#include "plugins/slurm/cgroup.h"

#include "plugins/slurm/kernel_text.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define VERSION_1_LINE ":memory:"
#define VERSION_2_LINE "0::"

bool cgroup_find_own(struct cgroup *cgroup)
{
    struct kernel_text file;
    kernel_text_read(&file, "/proc/self/cgroup");
    const char *const old = strstr(file.text, VERSION_1_LINE);
    const char *const line = old ? old : strstr(file.text, VERSION_2_LINE);
    if (!line)
        return false;
    const char *const path = line + strlen(old ? VERSION_1_LINE : VERSION_2_LINE);
    cgroup->is_version_1 = old;
    return snprintf(cgroup->folder, sizeof cgroup->folder, CGROUP_ROOT "%s%.*s",
                    old ? "/memory" : "", (int)strcspn(path, "\n"),
                    path) < (int)sizeof cgroup->folder;
}

bool cgroup_find_job(struct cgroup *cgroup)
{
    char *const step = cgroup_find_own(cgroup) ? strstr(cgroup->folder, "/step_") : NULL;
    if (step)
        *step = '\0';
    return step;
}

static int64_t read_bytes(const struct cgroup *cgroup, const char *version_1, const char *version_2)
{
    struct kernel_text file;
    return kernel_text_read(&file, "%s/memory.%s", cgroup->folder,
                            cgroup->is_version_1 ? version_1 : version_2)
               ? kernel_text_number(&file, "")
               : -1;
}

int64_t cgroup_look(struct cgroup *cgroup)
{
    /* The mark comes first, so that cache which is added meanwhile cannot pass for memory. */
    const int64_t mark = read_bytes(cgroup, "max_usage_in_bytes", "peak");
    struct kernel_text stat;
    if (!kernel_text_read(&stat, "%s/memory.stat", cgroup->folder))
        return -1;
    const bool is_old = cgroup->is_version_1;
    /* The kernel lists shared memory among the files, but cannot drop it as it can those. */
    const int64_t shared = kernel_text_number(&stat, is_old ? "total_shmem " : "shmem ");
    const int64_t held = kernel_text_number(&stat, is_old ? "total_rss " : "anon ") + shared;
    const int64_t cache = kernel_text_number(&stat, is_old ? "total_cache " : "file ") - shared +
                          (is_old ? MAX(read_bytes(cgroup, "kmem.usage_in_bytes", ""), 0)
                                  : kernel_text_number(&stat, "slab_reclaimable "));
    const int64_t unseen = mark > cgroup->mark ? mark - MAX(cache, cgroup->cache) : 0;
    cgroup->mark = mark;
    cgroup->cache = cache;
    cgroup->mapped =
        MAX(kernel_text_number(&stat, is_old ? "total_mapped_file " : "file_mapped ") - shared, 0);
    return MAX(held, unseen);
}

int64_t cgroup_count_kills(const struct cgroup *cgroup)
{
    struct kernel_text file;
    kernel_text_read(&file, "%s/memory.%s", cgroup->folder,
                     cgroup->is_version_1 ? "oom_control" : "events");
    int64_t kills = kernel_text_number(&file, "oom_kill ");
    /* Version 1 counts a kill only in the victim's own cgroup, and Slurm gives each task one. */
    DIR *const below = cgroup->is_version_1 ? opendir(cgroup->folder) : NULL;
    for (const struct dirent *entry; below && (entry = readdir(below));)
        if (strncmp(entry->d_name, "task_", strlen("task_")) == 0 &&
            kernel_text_read(&file, "%s/%s/memory.oom_control", cgroup->folder, entry->d_name))
            kills += kernel_text_number(&file, "oom_kill ");
    if (below)
        closedir(below);
    return kills;
}
