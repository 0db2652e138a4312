#include "h5tools/analysis/gpu.h"

#include <fnmatch.h>

/* Slurm names MIG devices after their slices and memory: "1g.10gb" or "a100_3g.20gb". */
static bool may_be_mig(const struct job_facts *facts)
{
    return !*facts->gpu_type || fnmatch("*[0-9]g.[0-9]*", facts->gpu_type, 0) == 0 ||
           fnmatch("*mig*", facts->gpu_type, FNM_CASEFOLD) == 0;
}

enum gpu_coverage gpu_coverage_of(const struct outline *outline, const struct job_facts *facts)
{
    bool has_valid = false, has_void = false, has_use = false, has_memory = false;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        const bool is_valid = !isnan(task->gpu_seconds);
        has_valid |= is_valid;
        /*
         * A task's first row is always dropped, and a shell that only waits uses no GPU, so neither
         * counts as lacking GPU values.
         */
        has_void |= !is_valid && task->rows > 1 &&
                    (outline->steps.items[task->step].is_numbered || task->cpu_seconds >= 1);
        has_use |= task->gpu_seconds > 0;
        has_memory |= task->peak_gpu_memory > 0;
    }
    if (has_use)
        return has_void ? GPU_PARTLY_RECORDED : GPU_RECORDED;
    if (has_memory)
        return has_void || may_be_mig(facts) ? GPU_MEMORY_ONLY : GPU_RECORDED;
    return has_valid && !has_void && facts->gpus > 0 ? GPU_RECORDED : GPU_NOT_RECORDED;
}
