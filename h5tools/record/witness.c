#include "h5tools/record/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Slurm signals a job's processes one after the other. */
#define GRACE_NANOSECONDS 50000000
#define PATIENCE_MILLISECONDS 2000

void keep_only_descriptors(int first, int second, int third)
{
    DIR *const open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && descriptor != first && descriptor != second &&
            descriptor != third && descriptor != dirfd(open_files))
            close(descriptor);
    }
    if (open_files)
        closedir(open_files);
    int spare;
    do
        spare = open("/dev/null", O_RDWR);
    while (spare >= 0 && spare <= STDERR_FILENO);
    if (spare >= 0)
        close(spare);
}

static _Noreturn void serve(int connection)
{
    /* Under our name, `pkill h5prof` would pass for a signal to everyone. */
    prctl(PR_SET_NAME, "witness");
    keep_only_descriptors(connection, -1, -1);
    for (int signal; recv(connection, &signal, sizeof signal, 0) == sizeof signal;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, signal);
        const bool got = TEMP_FAILURE_RETRY(sigtimedwait(
                             &wanted, NULL, &(struct timespec){0, GRACE_NANOSECONDS})) == signal;
        send(connection, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

bool witness_got(const struct witness *witness, int signal)
{
    bool got = false;
    /* An answer that came too late is not this one's. */
    while (recv(witness->connection, &got, sizeof got, MSG_DONTWAIT) > 0)
        continue;
    return send(witness->connection, &signal, sizeof signal, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
           poll(&(struct pollfd){witness->connection, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) == 1 &&
           recv(witness->connection, &got, sizeof got, 0) > 0 && got;
}
