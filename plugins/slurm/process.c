#include "plugins/slurm/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct pid_scope own_pid_scope(void)
{
    struct pid_scope scope = {0};
    const int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        const size_t length = sizeof scope.boot_id - 1;
        if (read(descriptor, scope.boot_id, length) != (ssize_t)length)
            scope.boot_id[0] = '\0';
        close(descriptor);
    }
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        scope.pid_namespace = status.st_ino;
    return scope;
}

/* A dead process keeps its id until it is waited for, which in a container may be never. */
static bool is_zombie(pid_t pid)
{
#ifdef SYS_pidfd_open
    struct pollfd exit = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    if (exit.fd < 0)
        return false;
    const bool has_exited = poll(&exit, 1, 0) == 1 && exit.revents & POLLIN;
    close(exit.fd);
    return has_exited;
#else
    (void)pid;
    return false;
#endif
}

bool recorder_is_gone(const struct journal_step *step)
{
    if (step->pid == 0 || step->pid > INT32_MAX || step->pid_namespace == 0 || !*step->boot_id)
        return false;
    const struct pid_scope scope = own_pid_scope();
    /* Signal 0 sends nothing, and unlike /proc it does not hide other users' processes. */
    return scope.pid_namespace == step->pid_namespace &&
           strcmp(scope.boot_id, step->boot_id) == 0 &&
           ((kill((pid_t)step->pid, 0) != 0 && errno == ESRCH) || is_zombie((pid_t)step->pid));
}
