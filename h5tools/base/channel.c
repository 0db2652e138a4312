#include "h5tools/base/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

void end_with_parent(pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t fork_dependent(void)
{
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTERM, SIG_DFL);
    end_with_parent(parent);
    return 0;
}

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* After a call on the socket has failed: whether to make it again. */
static bool wait_for(int socket, short event, double deadline)
{
    const double left = deadline - monotonic_seconds();
    if (errno != EAGAIN || left <= 0)
        return false;
    (void)poll(&(struct pollfd){.fd = socket, .events = event}, 1,
               (int)(1000 * fmin(left, 60)) + 1);
    return true;
}

bool channel_send(int socket, const struct packet *packet, double deadline)
{
    uint64_t size = packet->bytes.count;
    struct iovec parts[] = {{&size, sizeof size}, {packet->bytes.items, size}};
    for (size_t first = 0; first < COUNT_OF(parts);) {
        const struct msghdr message = {.msg_iov = parts + first,
                                       .msg_iovlen = COUNT_OF(parts) - first};
        const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
        if (result < 0 && !wait_for(socket, POLLOUT, deadline))
            return false;
        size_t sent = result < 0 ? 0 : (size_t)result;
        for (; first < COUNT_OF(parts) && sent >= parts[first].iov_len; first++)
            sent -= parts[first].iov_len;
        if (first < COUNT_OF(parts))
            parts[first] = (struct iovec){(uint8_t *)parts[first].iov_base + sent,
                                          parts[first].iov_len - sent};
    }
    return true;
}

static bool receive_bytes(int socket, void *bytes, size_t size, double deadline)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(socket, (uint8_t *)bytes + done, size - done));
        if (got == 0 || (got < 0 && !wait_for(socket, POLLIN, deadline)))
            return false;
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

bool channel_receive(int socket, struct packet *packet, size_t most_bytes, double deadline)
{
    uint64_t size;
    struct error ignored;
    return receive_bytes(socket, &size, sizeof size, deadline) && size <= most_bytes &&
           packet_reset(packet, size, &ignored) &&
           receive_bytes(socket, packet->bytes.items, size, deadline);
}
