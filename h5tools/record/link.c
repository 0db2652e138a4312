#include "h5tools/record/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <xxhash.h>

#define MOST_ATTEMPTS 200
#define PAUSE_MICROSECONDS 5000U
#define MOST_WAITING 4096

pid_t link_peer(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   peer.uid == geteuid()
               ? peer.pid
               : 0;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static void close_socket(int *descriptor)
{
    const int cause = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = cause;
}

bool link_open(const struct launch *launch, int *connection, int *listener, struct error *error)
{
    /* A name that starts with a zero is no file, and goes when its socket does. */
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1,
             "h5prof " H5PROF_VERSION " %u %" PRIu32 ".%" PRIu32 " %" PRIx32, geteuid(),
             launch->job, launch->step, XXH32(launch->node, strlen(launch->node), 0));
    const struct sockaddr *const address = (const struct sockaddr *)&name;
    /* Another wrapper may have the name, but not be listening yet, or not any more. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        *listener = open_socket();
        if (bind(*listener, address, sizeof name) != 0 || listen(*listener, MOST_WAITING) != 0)
            close_socket(listener);
        *connection = open_socket();
        if (connect(*connection, address, sizeof name) == 0) {
            if (link_peer(*connection) > 0)
                return true;
            errno = EPERM;
        }
        close_socket(connection);
        close_socket(listener);
        if (errno != ECONNREFUSED && errno != EAGAIN)
            break;
        usleep(PAUSE_MICROSECONDS);
    }
    return fail_errno(error, "cannot reach the sampler");
}
