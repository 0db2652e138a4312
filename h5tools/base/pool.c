/*
 * The first half of this file is the workers: forking them, and their loop. The second half is the
 * scheduler, which gives each idle worker the next errand and holds results back until their turn.
 *
 * A reply travels as what the worker put in it, then a `struct error` if it failed, and last its
 * outcome.
 */
#include "h5tools/base/pool.h"

#include "h5tools/base/channel.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* One process keeps up with the results of about this many, and a login node has other users. */
#define MOST_DEFAULT_WORKERS 16U
/* Once this much is waiting for its turn, read only from the worker whose result is due next. */
#define MOST_HELD_BYTES (64U << 20)
#define KEPT_HEAP_BYTES (8 << 20)
#define IDLE SIZE_MAX

struct assignment {
    size_t index;
    bool is_fallback;
};

struct held_result {
    STAILQ_ENTRY(held_result) next;
    struct packet packet;
    enum pool_outcome outcome;
    bool is_fallback, ends_errand;
};

STAILQ_HEAD(result_queue, held_result);

struct schedule {
    struct pool *pool;
    struct pool_errands *errands;
    struct error *error;
    struct assignment *assignments; /* One for each worker. */
    struct result_queue *queues;    /* One for each errand. */
    struct result_queue spares;
    size_t assigned, due, held_bytes;
    struct packet errand;
    bool has_failed, is_fallback; /* Only in an inline pool. */
};

struct pool {
    struct pool_transport local; /* First, so that its functions can find the rest. */
    struct pool_transport *transport;
    size_t most_workers; /* 0 in an inline pool. */
    pool_work *work;
    void *context;
    struct pollfd sockets[MAX_WORKERS]; /* A lost worker's is negative. */
    pid_t supervisors[MAX_WORKERS];
    int socket;                /* In a worker. */
    struct schedule *schedule; /* In an inline pool. */
};

static pool_launcher *next_launcher;

static void clear(struct packet *packet)
{
    struct error ignored;
    packet_reset(packet, 0, &ignored);
}

static void put_outcome(struct packet *reply, enum pool_outcome outcome, const char *failure)
{
    if (reply->failed) {
        clear(reply);
        outcome = POOL_FAILED;
        failure = "out of memory";
    }
    if (failure) {
        struct error error = {0};
        snprintf(error.message, sizeof error.message, "%s", failure);
        packet_put_packet(reply, &(struct packet){.bytes = {(uint8_t *)&error, sizeof error, 0}});
    }
    packet_put_number(reply, outcome);
}

static const void *remove_tail(struct packet *reply, size_t size)
{
    reply->bytes.count -= size;
    return reply->bytes.items + reply->bytes.count;
}

static enum pool_outcome remove_outcome(struct packet *reply)
{
    return (enum pool_outcome)packet_remove_number(reply);
}

_Noreturn static void serve(struct pool *pool)
{
    struct packet errand = {0};
    struct pool_reply reply = {.pool = pool};
    /*
     * HDF5 allocates a megabyte for each file that it opens. Keeping that memory saves page faults.
     */
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    while (channel_receive(pool->socket, &errand, SIZE_MAX, NO_DEADLINE)) {
        struct error error;
        clear(&reply.packet);
        const bool done = pool->work(pool->context, &errand, &reply, &error);
        put_outcome(&reply.packet, done ? POOL_DONE : POOL_FAILED, done ? NULL : error.message);
        if (reply.packet.failed || !channel_send(pool->socket, &reply.packet, NO_DEADLINE))
            break;
    }
    _exit(EXIT_SUCCESS);
}

/*
 * The caller cannot always fork, so each worker has a supervisor, which reports a crash and forks a
 * fresh worker. Any other signal may have cut a message short, and so ends the connection.
 */
_Noreturn static void supervise(struct pool *pool)
{
    signal(SIGCHLD, SIG_DFL);
    for (struct packet report = {0};; clear(&report)) {
        const pid_t worker = fork_dependent();
        if (worker == 0)
            serve(pool);
        int status = 0;
        if (worker < 0 || TEMP_FAILURE_RETRY(waitpid(worker, &status, 0)) < 0)
            _exit(EXIT_FAILURE);
        const int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        if (cause != SIGSEGV && cause != SIGBUS && cause != SIGFPE && cause != SIGABRT)
            _exit(EXIT_SUCCESS);
        put_outcome(&report, POOL_CRASHED, strsignal(cause));
        if (report.failed || !channel_send(pool->socket, &report, NO_DEADLINE))
            _exit(EXIT_FAILURE);
    }
}

static bool start_worker(struct pool *pool, size_t worker, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start a worker");
    /* Room for several parts lets a worker go on while the caller is busy. */
    (void)setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){2 << 20}, sizeof(int));
    pool->supervisors[worker] = fork_dependent();
    if (pool->supervisors[worker] == 0) {
        close(ends[0]);
        for (size_t i = 0; i < pool->local.size; i++)
            if (pool->sockets[i].fd >= 0)
                close(pool->sockets[i].fd);
        pool->socket = ends[1];
        supervise(pool);
    }
    const bool started =
        pool->supervisors[worker] > 0 || fail_errno(error, "cannot start a worker");
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return false;
    }
    pool->sockets[worker] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    pool->local.size = MAX(pool->local.size, worker + 1);
    return true;
}

static void stop_worker(struct pool *pool, size_t worker)
{
    if (pool->sockets[worker].fd < 0)
        return;
    close(pool->sockets[worker].fd);
    pool->sockets[worker].fd = -1;
    (void)TEMP_FAILURE_RETRY(waitpid(pool->supervisors[worker], NULL, 0));
}

static bool send_local(struct pool_transport *local, size_t worker, const struct packet *message)
{
    return channel_send(((struct pool *)local)->sockets[worker].fd, message, NO_DEADLINE);
}

static bool receive_local(struct pool_transport *local, size_t worker, struct packet *message)
{
    return channel_receive(((struct pool *)local)->sockets[worker].fd, message, SIZE_MAX,
                           NO_DEADLINE);
}

static size_t poll_local(struct pool_transport *local, size_t worker, bool waits)
{
    struct pollfd *const sockets = ((struct pool *)local)->sockets;
    size_t first = worker == ANY_WORKER ? 0 : worker;
    const size_t count = worker == ANY_WORKER ? local->size : 1;
    if (poll(sockets + first, count, waits ? -1 : 0) <= 0)
        return NO_WORKER;
    while (!sockets[first].revents)
        first++;
    return first;
}

static void close_local(struct pool_transport *local)
{
    struct pool *const pool = (struct pool *)local;
    /* A worker ends when it finds its socket shut, so all can do that at once. */
    for (size_t i = 0; i < local->size; i++)
        if (pool->sockets[i].fd >= 0)
            shutdown(pool->sockets[i].fd, SHUT_RDWR);
    for (size_t i = 0; i < local->size; i++)
        stop_worker(pool, i);
}

/* A batch job is often confined to a few of its node's cores. */
static size_t default_size(void)
{
    cpu_set_t allowed;
    /* This fails on a machine with more cores than the set holds. */
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? MIN((size_t)CPU_COUNT(&allowed), MOST_DEFAULT_WORKERS)
               : MOST_DEFAULT_WORKERS;
}

void pool_set_launcher(pool_launcher *launcher)
{
    next_launcher = launcher;
}

struct pool *pool_create_inline(pool_work *work, void *context, struct error *error)
{
    struct pool *const pool = allocate(1, sizeof *pool, error);
    if (!pool)
        return NULL;
    pool->local = (struct pool_transport){0, send_local, receive_local, poll_local, close_local};
    pool->transport = &pool->local;
    pool->work = work;
    pool->context = context;
    return pool;
}

struct pool *pool_create(size_t workers, pool_work *work, void *context, struct error *error)
{
    pool_launcher *const launcher = next_launcher;
    next_launcher = NULL;
    struct pool *const pool = pool_create_inline(work, context, error);
    if (!pool)
        return NULL;
    pool->most_workers = workers ? MIN(workers, MAX_WORKERS) : launcher ? 1 : default_size();
    if (!launcher)
        return pool;
    if (!pool_grow(pool, MAX_WORKERS, error)) {
        pool_destroy(pool);
        return NULL;
    }
    pool->transport = launcher(&pool->local);
    return pool;
}

void pool_destroy(struct pool *pool)
{
    if (pool)
        pool->transport->close(pool->transport);
    free(pool);
}

bool pool_is_remote(const struct pool *pool)
{
    return pool->transport != &pool->local;
}

size_t pool_size(const struct pool *pool)
{
    return pool_is_remote(pool) ? pool->transport->size : MAX(pool->most_workers, 1);
}

bool pool_grow(struct pool *pool, size_t errands, struct error *error)
{
    const size_t wanted = MAX(pool->local.size, MIN(MAX(errands, 1), pool->most_workers));
    for (size_t i = 0; !pool_is_remote(pool) && i < wanted; i++)
        if ((i == pool->local.size || pool->sockets[i].fd < 0) && !start_worker(pool, i, error))
            return false;
    return true;
}

/* The scheduler. */

static bool describe(struct schedule *schedule, struct assignment assignment)
{
    const struct pool_errands *const errands = schedule->errands;
    pool_describe *const fill =
        assignment.is_fallback ? errands->describe_fallback : errands->describe;
    clear(&schedule->errand);
    return fill && fill(errands->context, assignment.index, &schedule->errand);
}

static bool assign(struct schedule *schedule, size_t worker, struct assignment assignment)
{
    if (schedule->errand.failed)
        return fail_memory(schedule->error);
    schedule->assignments[worker] = assignment;
    /* If the worker is lost, the next receive from it will show that. */
    (void)schedule->pool->transport->send(schedule->pool->transport, worker, &schedule->errand);
    return true;
}

static bool may_begin_errand(const struct schedule *schedule)
{
    const size_t most = schedule->errands->most_pending;
    return schedule->assigned < schedule->errands->count &&
           (most == 0 || schedule->assigned - schedule->due < most);
}

static bool assign_idle_workers(struct schedule *schedule)
{
    for (size_t worker = 0; worker < schedule->pool->transport->size; worker++)
        while (schedule->assignments[worker].index == IDLE && may_begin_errand(schedule)) {
            const struct assignment next = {schedule->assigned++, false};
            if (describe(schedule, next) && !assign(schedule, worker, next))
                return false;
        }
    return true;
}

/* A worker that is killed from outside, as for want of memory, counts as one that crashed. */
static bool replace_worker(struct schedule *schedule, size_t worker, struct packet *reply)
{
    stop_worker(schedule->pool, worker);
    clear(reply);
    put_outcome(reply, POOL_CRASHED, strsignal(SIGKILL));
    if (schedule->errands->forbids_fork || reply->failed)
        return fail(schedule->error,
                    "a worker was killed or ran out of memory; nothing was changed");
    return start_worker(schedule->pool, worker, schedule->error);
}

/* Receives one message, and queues it under its errand. */
static bool receive_result(struct schedule *schedule, size_t worker)
{
    if (worker == NO_WORKER)
        return errno == EINTR || fail_errno(schedule->error, "cannot wait for the workers");
    struct held_result *held = STAILQ_FIRST(&schedule->spares);
    if (!held) {
        if (!(held = allocate(1, sizeof *held, schedule->error)))
            return false;
        STAILQ_INSERT_HEAD(&schedule->spares, held, next);
    }
    const struct assignment assignment = schedule->assignments[worker];
    schedule->assignments[worker].index = IDLE;
    if (!schedule->pool->transport->receive(schedule->pool->transport, worker, &held->packet) &&
        !replace_worker(schedule, worker, &held->packet))
        return false;
    if (assignment.index == IDLE)
        return true;
    STAILQ_REMOVE_HEAD(&schedule->spares, next);
    STAILQ_INSERT_TAIL(&schedule->queues[assignment.index], held, next);
    schedule->held_bytes += sizeof *held + held->packet.bytes.capacity;
    held->outcome = remove_outcome(&held->packet);
    held->is_fallback = assignment.is_fallback;
    held->ends_errand = false;
    if (held->outcome == POOL_PART) {
        schedule->assignments[worker] = assignment;
        return true;
    }
    const struct assignment fallback = {assignment.index, true};
    if (held->outcome != POOL_DONE && !assignment.is_fallback && describe(schedule, fallback))
        return assign(schedule, worker, fallback);
    held->ends_errand = true;
    return true;
}

static bool deliver(const struct schedule *schedule, struct packet *reply,
                    enum pool_outcome outcome, bool is_fallback)
{
    const bool has_failure = outcome == POOL_FAILED || outcome == POOL_CRASHED;
    const struct pool_result result = {
        schedule->due, outcome, reply,
        has_failure ? remove_tail(reply, sizeof(struct error)) : NULL, is_fallback};
    return schedule->errands->take(schedule->errands->context, &result, schedule->error);
}

static bool deliver_first(struct schedule *schedule, struct result_queue *queue)
{
    struct held_result *const held = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, next);
    STAILQ_INSERT_HEAD(&schedule->spares, held, next);
    schedule->held_bytes -= sizeof *held + held->packet.bytes.capacity;
    const bool taken = deliver(schedule, &held->packet, held->outcome, held->is_fallback);
    schedule->due += held->ends_errand;
    return taken;
}

/* Receiving frees a worker for its next errand, so that comes first while there is room. */
static bool take_step(struct schedule *schedule)
{
    struct pool_transport *const transport = schedule->pool->transport;
    struct result_queue *const queue = &schedule->queues[schedule->due];
    const bool has_room = schedule->held_bytes < MOST_HELD_BYTES;
    if (!STAILQ_EMPTY(queue)) {
        const size_t ready = has_room ? transport->poll(transport, ANY_WORKER, false) : NO_WORKER;
        return ready == NO_WORKER ? deliver_first(schedule, queue)
                                  : receive_result(schedule, ready);
    }
    for (size_t worker = 0; worker < transport->size; worker++)
        if (schedule->assignments[worker].index == schedule->due)
            return receive_result(schedule,
                                  transport->poll(transport, has_room ? ANY_WORKER : worker, true));
    schedule->due++; /* There was no such errand. */
    return true;
}

static void wait_until_idle(struct schedule *schedule, size_t worker)
{
    struct pool_transport *const transport = schedule->pool->transport;
    for (bool is_busy = schedule->assignments[worker].index != IDLE; is_busy;) {
        const bool is_alive = transport->receive(transport, worker, &schedule->errand);
        if (!is_alive)
            stop_worker(schedule->pool, worker);
        is_busy = is_alive && remove_outcome(&schedule->errand) == POOL_PART;
    }
}

static void free_results(struct result_queue *queue)
{
    for (struct held_result *held = STAILQ_FIRST(queue), *next; held; held = next) {
        next = STAILQ_NEXT(held, next);
        packet_free(&held->packet);
        free(held);
    }
}

static bool run_on_workers(struct schedule *schedule)
{
    const size_t count = schedule->errands->count, workers = schedule->pool->transport->size;
    if (!(schedule->assignments =
              allocate(workers, sizeof *schedule->assignments, schedule->error)) ||
        !(schedule->queues = allocate(count, sizeof *schedule->queues, schedule->error)))
        return false;
    STAILQ_INIT(&schedule->spares);
    for (size_t i = 0; i < count; i++)
        STAILQ_INIT(&schedule->queues[i]);
    bool going = workers > 0 || fail(schedule->error, "no worker has been started");
    for (size_t worker = 0; worker < workers; worker++)
        schedule->assignments[worker].index = IDLE;
    while (going && schedule->due < schedule->errands->count)
        going = assign_idle_workers(schedule) && take_step(schedule);
    for (size_t worker = 0; worker < workers; worker++)
        wait_until_idle(schedule, worker);
    for (size_t i = 0; i < count; i++)
        free_results(&schedule->queues[i]);
    free_results(&schedule->spares);
    return going;
}

static bool attempt_inline(struct schedule *schedule, struct pool_reply *reply, bool is_fallback)
{
    struct error error;
    schedule->is_fallback = is_fallback;
    if (!describe(schedule, (struct assignment){schedule->due, is_fallback}))
        return true;
    clear(&reply->packet);
    const bool done =
        schedule->errand.failed
            ? fail_memory(&error)
            : schedule->pool->work(schedule->pool->context, &schedule->errand, reply, &error);
    put_outcome(&reply->packet, done ? POOL_DONE : POOL_FAILED, done ? NULL : error.message);
    if (schedule->has_failed || (reply->packet.failed && !fail_memory(schedule->error)))
        return false;
    const enum pool_outcome outcome = remove_outcome(&reply->packet);
    return deliver(schedule, &reply->packet, outcome, is_fallback) &&
           (outcome == POOL_DONE || is_fallback || attempt_inline(schedule, reply, true));
}

static bool run_inline(struct schedule *schedule)
{
    struct pool_reply reply = {.pool = schedule->pool};
    bool going = true;
    for (schedule->pool->schedule = schedule; going && schedule->due < schedule->errands->count;
         schedule->due++)
        going = attempt_inline(schedule, &reply, false);
    schedule->pool->schedule = NULL;
    packet_free(&reply.packet);
    return going;
}

bool pool_send_part(struct pool_reply *reply, struct error *error)
{
    struct schedule *const schedule = reply->pool->schedule;
    if (!schedule && !reply->packet.failed)
        packet_put_number(&reply->packet, POOL_PART);
    if (reply->packet.failed)
        return fail_memory(error);
    if (schedule)
        schedule->has_failed = schedule->has_failed ||
                               !deliver(schedule, &reply->packet, POOL_PART, schedule->is_fallback);
    else if (!channel_send(reply->pool->socket, &reply->packet, NO_DEADLINE))
        _exit(EXIT_SUCCESS);
    clear(&reply->packet);
    return !(schedule && schedule->has_failed) || fail(error, "its results are no longer wanted");
}

bool pool_run(struct pool *pool, struct pool_errands *errands, struct error *error)
{
    struct schedule schedule = {.pool = pool, .errands = errands, .error = error};
    const bool done = errands->count == 0 ||
                      (pool->most_workers == 0
                           ? run_inline(&schedule)
                           : (errands->forbids_fork || pool_grow(pool, errands->count, error)) &&
                                 run_on_workers(&schedule));
    free(schedule.assignments);
    free(schedule.queues);
    packet_free(&schedule.errand);
    return done;
}
