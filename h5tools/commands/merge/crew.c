#include "h5tools/commands/merge/crew.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct forked_crew {
    struct crew crew;
    struct pollfd sockets[MAX_WORKERS];
    pid_t processes[MAX_WORKERS];
};

struct socket_line {
    struct writer_line line;
    int socket;
};

static bool send_packet(int socket, const struct packet *packet)
{
    uint64_t size = packet->bytes.count;
    struct iovec parts[] = {{&size, sizeof size}, {packet->bytes.items, size}};
    for (size_t first = 0; first < COUNT_OF(parts);) {
        const struct msghdr message = {.msg_iov = parts + first,
                                       .msg_iovlen = COUNT_OF(parts) - first};
        const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
        if (result < 0)
            return false;
        size_t sent = (size_t)result;
        for (; first < COUNT_OF(parts) && sent >= parts[first].iov_len; first++)
            sent -= parts[first].iov_len;
        if (first < COUNT_OF(parts))
            parts[first] = (struct iovec){(uint8_t *)parts[first].iov_base + sent,
                                          parts[first].iov_len - sent};
    }
    return true;
}

static bool receive_bytes(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(socket, (uint8_t *)bytes + done, size - done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static bool receive_packet(int socket, struct packet *packet)
{
    uint64_t size;
    struct error ignored;
    return receive_bytes(socket, &size, sizeof size) && packet_reset(packet, size, &ignored) &&
           receive_bytes(socket, packet->bytes.items, size);
}

static bool receive_task(struct writer_line *line, struct packet *task)
{
    return receive_packet(((struct socket_line *)line)->socket, task);
}

static bool send_reply(struct writer_line *line, const struct packet *reply)
{
    return send_packet(((struct socket_line *)line)->socket, reply);
}

/* The child dies with its parent, even one that is gone before it can ask for that. */
static pid_t fork_dependent(void)
{
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

static bool is_crash(int status)
{
    const int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return cause == SIGSEGV || cause == SIGBUS || cause == SIGFPE || cause == SIGABRT;
}

/*
 * Some damaged files crash libhdf5, and the writer cannot fork once its output is open. So each
 * worker has a keeper, which reports a crash and starts a fresh worker.
 */
_Noreturn static void keep_worker(int socket)
{
    signal(SIGCHLD, SIG_DFL);
    for (;;) {
        const pid_t worker = fork_dependent();
        if (worker == 0) {
            worker_serve(&(struct socket_line){{receive_task, send_reply}, socket}.line);
            _exit(EXIT_SUCCESS);
        }
        int status = 0;
        if (worker < 0 || TEMP_FAILURE_RETRY(waitpid(worker, &status, 0)) < 0 ||
            !is_crash(status) || !send_packet(socket, &(struct packet){0}))
            _exit(EXIT_SUCCESS);
    }
}

static bool lost_worker(struct error *error)
{
    return fail(error, "a worker was killed or ran out of memory; nothing was changed");
}

static bool send_task(struct crew *crew, size_t worker, const struct packet *task,
                      struct error *error)
{
    return send_packet(((struct forked_crew *)crew)->sockets[worker].fd, task) ||
           lost_worker(error);
}

static bool has_reply(struct crew *crew)
{
    return poll(((struct forked_crew *)crew)->sockets, crew->size, 0) > 0;
}

static bool receive_reply(struct crew *crew, size_t *worker, struct packet *reply,
                          struct error *error)
{
    struct pollfd *const sockets = ((struct forked_crew *)crew)->sockets;
    if (*worker == ANY_WORKER) {
        if (TEMP_FAILURE_RETRY(poll(sockets, crew->size, -1)) < 0)
            return fail_errno(error, "cannot wait for the workers");
        for (*worker = 0; !sockets[*worker].revents;)
            ++*worker;
    }
    return receive_packet(sockets[*worker].fd, reply) || lost_worker(error);
}

static bool add_worker(struct forked_crew *forked)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    const size_t index = forked->crew.size++;
    forked->sockets[index] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    forked->processes[index] = fork_dependent();
    if (forked->processes[index] == 0) {
        for (size_t i = 0; i <= index; i++)
            close(forked->sockets[i].fd);
        keep_worker(ends[1]);
    }
    close(ends[1]);
    return forked->processes[index] > 0;
}

bool crew_fork(size_t size, struct crew **crew, struct error *error)
{
    struct forked_crew *const forked = allocate(1, sizeof *forked, error);
    *crew = (struct crew *)forked;
    if (!forked)
        return false;
    forked->crew = (struct crew){0, send_task, has_reply, receive_reply};
    while (forked->crew.size < size && forked->crew.size < MAX_WORKERS)
        if (!add_worker(forked))
            return fail_errno(error, "cannot start a worker");
    return true;
}

void crew_dismiss(struct crew *crew)
{
    struct forked_crew *const forked = (struct forked_crew *)crew;
    /* A worker ends when it next finds its socket closed. */
    for (size_t i = 0; crew && i < crew->size; i++)
        close(forked->sockets[i].fd);
    for (size_t i = 0; crew && i < crew->size; i++)
        if (forked->processes[i] > 0)
            (void)TEMP_FAILURE_RETRY(waitpid(forked->processes[i], NULL, 0));
    free(forked);
}
