#include "plugins/slurm/step_meter.h"

#include "plugins/slurm/cgroup.h"
#include "plugins/slurm/kernel_text.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#define PAUSE_NANOSECONDS 500000000

static struct {
    pthread_mutex_t lock;
    bool has_cgroup, is_following;
    struct cgroup cgroup;
    int64_t most_mapped;
    struct step_measurements found;
} meter = {PTHREAD_MUTEX_INITIALIZER, .found = {-1, -1, END_UNKNOWN}};

/*
 * Under cgroup v1, slurmstepd joins "step_N" at some time before its tasks start. Under v2 it is in
 * "step_N/slurm", and the tasks are below "step_N/user".
 */
static bool find_step(struct cgroup *cgroup)
{
    char *const step = cgroup_find_own(cgroup) ? strstr(cgroup->folder, "/step_") : NULL;
    if (!step)
        return false;
    char *const end = strchrnul(step + 1, '/');
    if (!cgroup->is_version_1 && strcmp(end, "/slurm") != 0)
        return false;
    snprintf(end, strlen(end) + 1, "%s", cgroup->is_version_1 ? "" : "/user");
    return true;
}

/* Call it with the lock held. */
static void look(void)
{
    meter.has_cgroup = meter.has_cgroup || find_step(&meter.cgroup);
    const int64_t held = meter.has_cgroup ? cgroup_look(&meter.cgroup) : -1;
    if (held < 0)
        return;
    if (meter.cgroup.mark >= 0)
        meter.found.peak_memory = MAX(meter.found.peak_memory, held);
    meter.most_mapped = MAX(meter.most_mapped, meter.cgroup.mapped);
    struct kernel_text stat;
    if (!meter.cgroup.is_version_1 && kernel_text_read(&stat, "%s/cpu.stat", meter.cgroup.folder))
        meter.found.cpu_microseconds = kernel_text_number(&stat, "usage_usec ");
}

static bool look_if_following(void)
{
    pthread_mutex_lock(&meter.lock);
    const bool is_following = meter.is_following;
    if (is_following)
        look();
    pthread_mutex_unlock(&meter.lock);
    return is_following;
}

void step_meter_look(void)
{
    look_if_following();
    pthread_mutex_lock(&meter.lock);
    if (meter.has_cgroup && cgroup_count_kills(&meter.cgroup) > 0)
        meter.found.state = END_OUT_OF_MEMORY;
    pthread_mutex_unlock(&meter.lock);
}

static void *follow(void *unused)
{
    do
        nanosleep(&(struct timespec){0, PAUSE_NANOSECONDS}, NULL);
    while (look_if_following());
    return unused;
}

/* The thread blocks all signals, which are the host's. Without it, no peak is stated. */
void step_meter_start(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&meter.lock);
    meter.is_following = pthread_create(&thread, NULL, follow, NULL) == 0;
    if (meter.is_following)
        pthread_detach(thread);
    pthread_mutex_unlock(&meter.lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void step_meter_add_task(int status, int64_t limit)
{
    const enum end_state state =
        end_state_of((struct task_end){status, .time = time(NULL), .limit = limit});
    pthread_mutex_lock(&meter.lock);
    meter.found.state = MAX(meter.found.state, state);
    pthread_mutex_unlock(&meter.lock);
}

static int64_t microseconds_of(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000) + time.tv_usec;
}

struct step_measurements step_meter_finish(void)
{
    pthread_mutex_lock(&meter.lock);
    meter.is_following = false;
    struct step_measurements found = meter.found;
    pthread_mutex_unlock(&meter.lock);

    struct rusage tasks = {0};
    getrusage(RUSAGE_CHILDREN, &tasks);
    /* Once the page cache has filled the cgroup, its mark shows no peak. A process's own does. */
    const int64_t largest = tasks.ru_maxrss * INT64_C(1024) - meter.most_mapped;
    if (found.peak_memory >= 0)
        found.peak_memory = MAX(found.peak_memory, MIN(largest, meter.cgroup.mark));
    /* A task that was killed has not waited for its children, so their time would be missing. */
    if (found.cpu_microseconds < 0 && (found.state == END_COMPLETED || found.state == END_FAILED))
        found.cpu_microseconds = microseconds_of(tasks.ru_utime) + microseconds_of(tasks.ru_stime);
    return found;
}
