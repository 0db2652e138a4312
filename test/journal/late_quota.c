/*
 * Preloaded into slurmstepd, it acts as a network file system that is over its quota: the first
 * close() of Slurm's file reports the failed writes, and no later call does.
 */
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pid_t step_process;
static atomic_flag has_reported = ATOMIC_FLAG_INIT;

__attribute__((constructor)) static void load(void)
{
    if (strcmp(program_invocation_short_name, "slurmstepd") == 0)
        step_process = getpid();
}

static int is_slurms_file(int descriptor)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && fnmatch("*.h5", path, 0) == 0;
}

__attribute__((visibility("default"))) int close(int fd)
{
    const int fails =
        getpid() == step_process && is_slurms_file(fd) && !atomic_flag_test_and_set(&has_reported);
    const int answer = (int)syscall(SYS_close, fd);
    if (fails)
        errno = EDQUOT;
    return fails ? -1 : answer;
}
