#include "h5tools/commands/extract/relay.h"

#include "h5tools/base/cores.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* With more, the one writer would hold them up. */
#define MOST_WORKERS 8U
/* A worker's text travels through a ring of slots in shared memory. */
#define SLOTS 8U
#define BATCH_BYTES (256U << 10)

/* Announces a filled slot. The writer answers each with one byte when the slot is free again. */
struct notice {
    enum {
        PIECE_GOES_ON,
        PIECE_ENDS,
        NO_MORE_PIECES,
        FAILED, /* The slot holds a `struct error`. */
    } kind;
    uint32_t length;
};

/* One end of the line between the writer and a worker. */
struct channel {
    int socket;
    pid_t worker;
    char *ring;
    size_t slot_bytes;
    uint64_t slots_passed;
};

struct relay {
    struct channel channel;
    size_t worker_count;
    size_t pieces_until_mine;
    bool has_piece;
    char *start, *end; /* Of the text in the current slot. */
};

static char *current_slot(const struct channel *channel)
{
    return channel->ring + channel->slots_passed % SLOTS * channel->slot_bytes;
}

static bool transmit(const struct channel *channel, const void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(send(channel->socket, data, size, MSG_NOSIGNAL)) == (ssize_t)size;
}

static bool receive(const struct channel *channel, void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(recv(channel->socket, data, size, MSG_WAITALL)) == (ssize_t)size;
}

/* A worker ends here once the writer has hung up, whatever the reason. */
static void pass_slot(struct relay *relay, struct notice notice)
{
    struct channel *const channel = &relay->channel;
    notice.length = (uint32_t)(relay->end - relay->start);
    char freed = 0;
    if (!transmit(channel, &notice, sizeof notice) ||
        (++channel->slots_passed >= SLOTS && !receive(channel, &freed, 1)))
        _exit(EXIT_SUCCESS);
    relay->start = relay->end = current_slot(channel);
}

static void end_piece(struct relay *relay)
{
    if (relay->has_piece)
        pass_slot(relay, (struct notice){.kind = PIECE_ENDS});
}

bool relay_next_piece(struct relay *relay)
{
    end_piece(relay);
    relay->has_piece = relay->pieces_until_mine == 0;
    relay->pieces_until_mine =
        (relay->has_piece ? relay->worker_count : relay->pieces_until_mine) - 1;
    return relay->has_piece;
}

char *relay_start_line(struct relay *relay)
{
    if (relay->end - relay->start >= BATCH_BYTES)
        pass_slot(relay, (struct notice){.kind = PIECE_GOES_ON});
    return relay->end;
}

void relay_end_line(struct relay *relay, char *end)
{
    relay->end = end;
}

_Noreturn static void work(const struct relay_task *task, struct relay *relay)
{
    relay->start = relay->end = current_slot(&relay->channel);
    struct error error;
    const bool made = task->make(task->context, relay, &error);
    if (made)
        end_piece(relay);
    else
        memcpy(relay->start, &error, sizeof error);
    pass_slot(relay, (struct notice){.kind = made ? NO_MORE_PIECES : FAILED});
    /* Leaving answers unread would reset the connection. */
    for (char freed; receive(&relay->channel, &freed, 1);)
        continue;
    _exit(EXIT_SUCCESS);
}

static bool start_worker(const struct relay_task *task, struct channel *channels, size_t index,
                         size_t count)
{
    struct channel *const channel = &channels[index];
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    channel->socket = ends[0];
    channel->worker = fork();
    if (channel->worker == 0) {
        for (size_t i = 0; i <= index; i++)
            close(channels[i].socket);
        channel->socket = ends[1];
        work(task, &(struct relay){
                       .channel = *channel, .worker_count = count, .pieces_until_mine = index});
    }
    close(ends[1]);
    if (channel->worker < 0)
        close(ends[0]);
    return channel->worker > 0;
}

/* Gives the signal that ended the worker, or 0. */
static int stop_worker(struct channel *channel)
{
    int status = 0;
    if (channel->worker > 0) {
        close(channel->socket);
        TEMP_FAILURE_RETRY(waitpid(channel->worker, &status, 0));
    }
    channel->worker = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool write_pieces(const struct relay_task *task, struct channel *channels, size_t count,
                         struct output *output, struct error *error)
{
    for (size_t turn = 0;;) {
        struct channel *const channel = &channels[turn % count];
        struct notice notice;
        if (!receive(channel, &notice, sizeof notice)) {
            const int signal_number = stop_worker(channel);
            return fail(error, "%s: a process that was reading it died (%s)", task->input_name,
                        signal_number ? strsignal(signal_number) : "cause unknown");
        }
        if (notice.kind == FAILED)
            memcpy(error, current_slot(channel), sizeof *error);
        if (notice.kind == FAILED || notice.kind == NO_MORE_PIECES)
            return notice.kind == NO_MORE_PIECES;
        fwrite(current_slot(channel), 1, notice.length, output->stream);
        if (!output_check(output, error))
            return false;
        channel->slots_passed++;
        transmit(channel, "", 1);
        turn += notice.kind == PIECE_ENDS;
    }
}

static size_t worker_count(const struct relay_task *task)
{
    const size_t cores = usable_cores(MOST_WORKERS);
    return MAX(MIN(cores, task->most_workers), 1);
}

bool relay_run(const struct relay_task *task, struct output *output, struct error *error)
{
    const size_t count = worker_count(task);
    const size_t slot_bytes = BATCH_BYTES + task->longest_line;
    char *const rings = mmap(NULL, count * SLOTS * slot_bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (rings == MAP_FAILED)
        return fail(error, "out of memory");
    struct channel channels[MOST_WORKERS] = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        channels[i].ring = rings + i * SLOTS * slot_bytes;
        channels[i].slot_bytes = slot_bytes;
        done = start_worker(task, channels, i, count) || fail_errno(error, "cannot start a worker");
    }
    done = done && write_pieces(task, channels, count, output, error);
    for (size_t i = 0; i < count; i++)
        stop_worker(&channels[i]);
    munmap(rings, count * SLOTS * slot_bytes);
    return done;
}
