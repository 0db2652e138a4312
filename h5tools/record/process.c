#include "h5tools/record/process.h"

#include "plugins/slurm/kernel_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define KIB 1024
#define FLAG_FORKED_WITHOUT_EXEC 0x40

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILD_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILD_MAJOR_FAULTS = 13,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILD_USER_TIME = 16,
    STAT_CHILD_SYSTEM_TIME = 17,
    STAT_STARTED = 22,
    STAT_VIRTUAL_SIZE = 23,
};

bool process_read_identity(pid_t pid, struct process_state *state)
{
    struct kernel_text file;
    kernel_text_read(&file, "/proc/%d/stat", pid);
    /* The name may itself hold a parenthesis. */
    char *const open = strchr(file.text, '('), *rest = strrchr(file.text, ')');
    if (!open || !rest || strlen(rest) < strlen(") R "))
        return false;
    snprintf(state->name, sizeof state->name, "%.*s", (int)(rest - open - 1), open + 1);
    state->is_running = rest[2] == 'R';
    state->is_blocked = rest[2] == 'D';
    rest += strlen(") R");
    int64_t fields[STAT_VIRTUAL_SIZE + 1];
    for (int i = STAT_PARENT; i <= STAT_VIRTUAL_SIZE; i++)
        fields[i] = strtoll(rest, &rest, 10);

    const int64_t tick = 1000000 / sysconf(_SC_CLK_TCK);
    int64_t *const own = state->own.of, *const all = state->with_children.of;
    own[COUNTER_CPU] = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME]) * tick;
    all[COUNTER_CPU] =
        own[COUNTER_CPU] + (fields[STAT_CHILD_USER_TIME] + fields[STAT_CHILD_SYSTEM_TIME]) * tick;
    own[COUNTER_MAJOR_FAULTS] = fields[STAT_MAJOR_FAULTS];
    all[COUNTER_MAJOR_FAULTS] = fields[STAT_MAJOR_FAULTS] + fields[STAT_CHILD_MAJOR_FAULTS];
    state->waited_faults = fields[STAT_CHILD_MINOR_FAULTS];
    state->parent = (pid_t)fields[STAT_PARENT];
    state->started = fields[STAT_STARTED];
    state->is_fork = fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC;
    state->faulted = fields[STAT_MINOR_FAULTS] * sysconf(_SC_PAGESIZE);
    state->virtual_size = fields[STAT_VIRTUAL_SIZE];
    return true;
}

void process_read_memory(pid_t pid, struct process_state *state)
{
    struct kernel_text file;
    kernel_text_read(&file, "/proc/%d/status", pid);
    state->anonymous =
        KIB * (kernel_text_number(&file, "RssAnon:") + kernel_text_number(&file, "VmSwap:") +
               kernel_text_number(&file, "HugetlbPages:"));
    state->shared = KIB * kernel_text_number(&file, "RssShmem:");
    state->files = KIB * kernel_text_number(&file, "RssFile:");
    state->mark = KIB * kernel_text_number(&file, "VmHWM:");
}

static void take_io(const struct kernel_text *file, struct counters *counters)
{
    counters->of[COUNTER_READ] = kernel_text_number(file, "rchar:");
    counters->of[COUNTER_WRITE] = kernel_text_number(file, "wchar:");
}

void process_read_io(pid_t pid, struct process_state *state)
{
    struct kernel_text file;
    if (!kernel_text_read(&file, "/proc/%d/io", pid))
        return;
    take_io(&file, &state->with_children);
    /* Linux adds a child's I/O to its parent's. Only the figures of a thread stay apart. */
    if (state->waited_faults == 0 || kernel_text_read(&file, "/proc/%d/task/%d/io", pid, pid))
        take_io(&file, &state->own);
}

bool process_weigh(pid_t pid, const struct process_state *state, struct process_weight *weight)
{
    struct kernel_text file;
    if (!kernel_text_read(&file, "/proc/%d/smaps_rollup", pid))
        return false;
    const int64_t elsewhere = KIB * (kernel_text_number(&file, "SwapPss:") +
                                     kernel_text_number(&file, "Private_Hugetlb:") +
                                     kernel_text_number(&file, "Shared_Hugetlb:"));
    weight->anonymous = KIB * kernel_text_number(&file, "Pss_Anon:") + elsewhere;
    weight->shared = KIB * kernel_text_number(&file, "Pss_Shmem:");
    weight->files = KIB * kernel_text_number(&file, "Pss_File:");
    /* Before Linux 5.3 there is only the sum, which includes the files. */
    if (!strstr(file.text, "Pss_Anon:")) {
        const int64_t sum = KIB * kernel_text_number(&file, "Pss:") + elsewhere;
        weight->anonymous = MIN(sum, state->anonymous);
        weight->shared = MIN(sum - weight->anonymous, state->shared);
        weight->files = sum - weight->anonymous - weight->shared;
    }
    return true;
}

int64_t microseconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000) + time.tv_nsec / 1000;
}
