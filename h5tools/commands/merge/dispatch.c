#include "h5tools/commands/merge/dispatch.h"

#include <sys/queue.h>

/* Past this, only the worker whose reply is due is heard, and the others wait. */
#define MOST_HELD_BYTES (64U << 20)
#define IDLE SIZE_MAX

struct held_reply {
    STAILQ_ENTRY(held_reply) next;
    struct packet packet;
    enum reply_kind kind;
    bool is_second_try, ends_task;
};

STAILQ_HEAD(reply_queue, held_reply);

struct assignment {
    size_t index;
    bool is_second_try;
};

struct run {
    struct crew *crew;
    struct dispatch *dispatch;
    struct assignment *assignments; /* One for each worker. */
    struct reply_queue *queues;     /* One for each task. */
    size_t dealt, due, held_bytes;
    struct packet task;
    bool crew_failed;
};

static bool assign(struct run *run, size_t worker, struct assignment assignment, bool *assigned,
                   struct error *error)
{
    struct task task = {0};
    *assigned = run->dispatch->describe(run->dispatch->context, assignment.index,
                                        assignment.is_second_try, &task);
    if (!*assigned)
        return true;
    packet_reset(&run->task, 0, error);
    task_put(&run->task, &task);
    if (run->task.failed)
        return fail(error, "out of memory");
    run->crew_failed = !run->crew->send(run->crew, worker, &run->task, error);
    run->assignments[worker] = assignment;
    return !run->crew_failed;
}

static bool assign_next(struct run *run, size_t worker, struct error *error)
{
    run->assignments[worker].index = IDLE;
    bool assigned = false;
    while (!assigned && run->dealt < run->dispatch->count)
        if (!assign(run, worker, (struct assignment){run->dealt++, false}, &assigned, error))
            return false;
    return true;
}

static enum reply_kind take_kind(struct packet *reply)
{
    return reply->bytes.count ? (enum reply_kind)packet_take_number(reply) : REPLY_FAILED;
}

static bool hear(struct run *run, size_t worker, struct error *error)
{
    struct held_reply *const held = allocate(1, sizeof *held, error);
    if (!held)
        return false;
    run->crew_failed = !run->crew->receive(run->crew, &worker, &held->packet, error);
    if (run->crew_failed || run->assignments[worker].index == IDLE) {
        packet_free(&held->packet);
        free(held);
        return !run->crew_failed;
    }
    const struct assignment assignment = run->assignments[worker];
    STAILQ_INSERT_TAIL(&run->queues[assignment.index], held, next);
    run->held_bytes += sizeof *held + held->packet.bytes.capacity;
    held->kind = take_kind(&held->packet);
    held->is_second_try = assignment.is_second_try;
    if (held->kind == REPLY_PART)
        return true;
    run->assignments[worker].index = IDLE;
    bool tries_again = false;
    if (held->kind == REPLY_FAILED && !assignment.is_second_try &&
        !assign(run, worker, (struct assignment){assignment.index, true}, &tries_again, error))
        return false;
    held->ends_task = !tries_again;
    return tries_again || assign_next(run, worker, error);
}

static void drop_first(struct run *run, struct reply_queue *queue)
{
    struct held_reply *const held = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, next);
    run->held_bytes -= sizeof *held + held->packet.bytes.capacity;
    packet_free(&held->packet);
    free(held);
}

static bool hand_on(struct run *run, struct reply_queue *queue, struct error *error)
{
    const struct dispatch *const dispatch = run->dispatch;
    struct held_reply *const held = STAILQ_FIRST(queue);
    struct reply reply = {.index = run->due, .kind = held->kind, .packet = &held->packet};
    dispatch->describe(dispatch->context, run->due, held->is_second_try, &reply.task);
    struct error crash;
    if (reply.kind == REPLY_FAILED && !(reply.failure = packet_take_text(&held->packet))) {
        error_set(&crash, "%s: unreadable (it crashed the HDF5 library)",
                  reply.task.input ? reply.task.input : reply.task.job_file);
        reply.failure = crash.message;
    }
    const bool taken = dispatch->take(dispatch->context, &reply, error);
    run->due += held->ends_task;
    drop_first(run, queue);
    return taken;
}

static size_t worker_on(const struct run *run, size_t index)
{
    for (size_t worker = 0; worker < run->crew->size; worker++)
        if (run->assignments[worker].index == index)
            return worker;
    return ANY_WORKER;
}

/* Hearing a worker frees it for its next task, so that comes first while there is room. */
static bool take_step(struct run *run, struct error *error)
{
    struct reply_queue *const queue = &run->queues[run->due];
    const bool has_room = run->held_bytes < MOST_HELD_BYTES;
    if (!STAILQ_EMPTY(queue))
        return has_room && run->crew->has_reply(run->crew) ? hear(run, ANY_WORKER, error)
                                                           : hand_on(run, queue, error);
    const size_t worker = worker_on(run, run->due);
    if (worker != ANY_WORKER)
        return hear(run, has_room ? ANY_WORKER : worker, error);
    run->due++; /* There was no such task. */
    return true;
}

static void wait_until_idle(struct run *run)
{
    struct error ignored;
    for (size_t worker = 0; worker < run->crew->size; worker++)
        for (bool is_busy = run->assignments[worker].index != IDLE; is_busy && !run->crew_failed;) {
            run->crew_failed = !run->crew->receive(run->crew, &worker, &run->task, &ignored);
            is_busy = take_kind(&run->task) == REPLY_PART;
        }
}

static bool run_tasks(struct run *run, struct error *error)
{
    const size_t count = run->dispatch->count;
    for (size_t i = 0; i < count; i++)
        STAILQ_INIT(&run->queues[i]);
    for (size_t worker = 0; worker < run->crew->size; worker++)
        run->assignments[worker].index = IDLE;
    bool going = true;
    for (size_t worker = 0; going && worker < run->crew->size; worker++)
        going = assign_next(run, worker, error);
    while (going && run->due < run->dispatch->count)
        going = take_step(run, error);
    wait_until_idle(run);
    for (size_t i = 0; i < count; i++)
        while (!STAILQ_EMPTY(&run->queues[i]))
            drop_first(run, &run->queues[i]);
    return going;
}

bool dispatch_run(struct crew *crew, struct dispatch *dispatch, struct error *error)
{
    struct run run = {.crew = crew,
                      .dispatch = dispatch,
                      .assignments = allocate(crew->size, sizeof *run.assignments, error),
                      .queues = allocate(dispatch->count, sizeof *run.queues, error)};
    const bool done = run.assignments && run.queues && run_tasks(&run, error);
    free(run.assignments);
    free(run.queues);
    packet_free(&run.task);
    return done;
}
