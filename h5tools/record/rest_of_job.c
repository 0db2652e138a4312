#include "h5tools/record/rest_of_job.h"

#include "plugins/slurm/cgroup.h"

#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PROC_PATH_SIZE 32

/* The job's processes that are not being recorded. */
struct rest_of_job {
    int64_t start; /* Of the oldest. */
    int64_t held, touched;
};

/* One host can serve as several nodes, and for several clusters. */
static const char *const job_variables[] = {"SLURM_JOB_ID", "SLURMD_NODENAME", "SLURM_CONF"};

static bool is_of_job(pid_t pid)
{
    char path[PROC_PATH_SIZE], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *const environment = fopen(path, "re");
    if (!environment)
        return false;
    bool agrees[COUNT_OF(job_variables)], all_agree = true;
    for (size_t i = 0; i < COUNT_OF(job_variables); i++)
        agrees[i] = !getenv(job_variables[i]);
    for (size_t size = 0; getdelim(&entry, &size, '\0', environment) > 0;) {
        char *value = entry;
        const char *const name = strsep(&value, "=");
        for (size_t i = 0; value && i < COUNT_OF(job_variables); i++) {
            const char *const own = strcmp(name, job_variables[i]) == 0 ? getenv(name) : NULL;
            agrees[i] |= own && strcmp(value, own) == 0;
        }
    }
    free(entry);
    fclose(environment);
    for (size_t i = 0; i < COUNT_OF(job_variables); i++)
        all_agree &= agrees[i];
    return all_agree;
}

static bool runs_h5prof(pid_t pid)
{
    char path[PROC_PATH_SIZE];
    struct stat own, other;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return stat(path, &other) == 0 && stat("/proc/self/exe", &own) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* Whether the process is a wrapper of this job, or descends from one. */
static bool is_within_recording(pid_t pid)
{
    for (struct process_state state; pid > 0; pid = state.parent) {
        if (runs_h5prof(pid) && is_of_job(pid))
            return true;
        if (!process_read_identity(pid, &state))
            break;
    }
    return false;
}

bool is_already_recorded(void)
{
    return is_within_recording(getppid());
}

static void add_past(struct rest_of_job *rest, const struct process_state *state)
{
    const int64_t boot = microseconds_on(CLOCK_REALTIME) - microseconds_on(CLOCK_BOOTTIME);
    const int64_t tick = 1000000 / sysconf(_SC_CLK_TCK);
    rest->start = MIN(rest->start, (boot + state->started * tick) / 1000000);
    rest->touched += state->faulted + state->waited_faults * sysconf(_SC_PAGESIZE);
}

static struct rest_of_job find_rest(const struct tree *tree)
{
    struct rest_of_job rest = {.start = INT64_MAX};
    DIR *const folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct stat status;
        struct process_state state;
        if (pid <= 0 || tree_knows(tree, pid) ||
            fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 || status.st_uid != geteuid() ||
            !is_of_job(pid) || is_within_recording(pid) || !process_read_identity(pid, &state))
            continue;
        process_read_memory(pid, &state);
        rest.held += state.anonymous + state.shared;
        add_past(&rest, &state);
    }
    if (folder)
        closedir(folder);
    return rest;
}

static int64_t shared_files_since(int64_t time)
{
    char folder[] = "/dev/shm";
    int64_t bytes = 0;
    FTS *const walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *file; walk && (file = fts_read(walk));)
        if (file->fts_info == FTS_F && file->fts_statp->st_uid == geteuid() &&
            file->fts_statp->st_ctime >= time)
            bytes += file->fts_statp->st_blocks * S_BLKSIZE;
    if (walk)
        fts_close(walk);
    return bytes;
}

struct job_past job_past_find(const struct launch *launch)
{
    if (!launch->is_slurms_job)
        return (struct job_past){0};
    struct rest_of_job rest = find_rest(&(struct tree){0});
    /* This process was the script's shell, if that ran its last command by exec. */
    struct process_state own;
    if (process_read_identity(getpid(), &own))
        add_past(&rest, &own);
    const int64_t start = MIN(rest.start, launch->start);
    struct cgroup cgroup = {0};
    const int64_t peak = cgroup_find_job(&cgroup) ? cgroup_look(&cgroup) : 0;
    return (struct job_past){start, rest.touched, peak, shared_files_since(start)};
}

int64_t rest_of_job_memory(const struct tree *tree)
{
    return find_rest(tree).held;
}
