/*
 * h5prof-mpi: h5prof's commands, with the worker pool spread over MPI ranks.
 *
 * Every rank reads the options and forks its local workers, and only then starts MPI, since a
 * process may not fork once MPI has pinned its memory. Rank 0 goes on with the command. Each other
 * rank just forwards messages between rank 0 and its own workers, so a worker that crashes takes no
 * rank with it. MPI ends the whole run on any error or lost rank, so nothing here reports one.
 */
#include "h5tools/base/pool.h"
#include "h5tools/commands/command.h"

#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define LEADER 0
/* A message's tag is the number of its worker within the rank, or this. */
#define STOP_TAG ((int)MAX_WORKERS)
#define LONGEST_SLEEP_MICROSECONDS 2000U

extern const struct command command_scan, command_merge, command_repack, command_verify;
static const struct command *const commands[] = {&command_merge, &command_repack, &command_verify,
                                                 &command_scan, NULL};

static int rank = -1, rank_count;
static struct pool_transport *local;
/*
 * Until the ranks know their numbers, their standard error is held back, so that only one of them
 * prints an error that they all meet.
 */
static FILE *real_stderr, *held;
static char *held_messages;
static size_t held_length;

_Noreturn static void give_up(const char *cause)
{
    cli_say("%s", cause);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILED);
    _exit(EXIT_FAILED);
}

/* MPI's own waits spin, and would take a core from the process that they wait for. */
static void back_off(unsigned *waited)
{
    const unsigned microseconds = MIN(20 + *waited / 8, LONGEST_SLEEP_MICROSECONDS);
    *waited = MIN(*waited + microseconds, 8 * LONGEST_SLEEP_MICROSECONDS);
    usleep(microseconds);
}

static bool is_done(MPI_Request *request)
{
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

/* The analyser knows only MPI_Wait as the end of a request. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

static void start_sending(int to, int tag, const struct packet *message, MPI_Request *request)
{
    if (message->bytes.count > INT_MAX)
        give_up("a message is too large");
    MPI_Isend(message->bytes.items, (int)message->bytes.count, MPI_BYTE, to, tag, MPI_COMM_WORLD,
              request);
}

static void send_to(int to, int tag, const struct packet *message)
{
    MPI_Request request;
    start_sending(to, tag, message, &request);
    for (unsigned waited = 0; !is_done(&request);)
        back_off(&waited);
}

/* Returns only if every rank is still alive, with the largest `value` among them. */
static int agree(int value)
{
    int largest = value;
    MPI_Request request;
    MPI_Iallreduce(&value, &largest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    for (unsigned waited = 0; !is_done(&request);)
        back_off(&waited);
    return largest;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool probe(int from, int tag, bool waits, MPI_Status *status)
{
    int has_message = 0;
    for (unsigned waited = 0;
         MPI_Iprobe(from, tag, MPI_COMM_WORLD, &has_message, status), !has_message && waits;)
        back_off(&waited);
    return has_message;
}

static void receive_probed(const MPI_Status *status, struct packet *message)
{
    int size = 0;
    struct error error;
    MPI_Get_count(status, MPI_BYTE, &size);
    if (!packet_reset(message, (size_t)size, &error))
        give_up(error.message);
    MPI_Recv(message->bytes.items, size, MPI_BYTE, status->MPI_SOURCE, status->MPI_TAG,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/*
 * Rank 0's transport. Consecutive workers are on different ranks, so that even a few errands are
 * spread over the ranks.
 */

static int rank_of(size_t worker)
{
    return worker == ANY_WORKER ? MPI_ANY_SOURCE : 1 + (int)worker % (rank_count - 1);
}

static int tag_of(size_t worker)
{
    return worker == ANY_WORKER ? MPI_ANY_TAG : (int)worker / (rank_count - 1);
}

static bool send_remote(struct pool_transport *remote, size_t worker, const struct packet *message)
{
    (void)remote;
    send_to(rank_of(worker), tag_of(worker), message);
    return true;
}

static bool receive_remote(struct pool_transport *remote, size_t worker, struct packet *message)
{
    (void)remote;
    MPI_Status status;
    probe(rank_of(worker), tag_of(worker), true, &status);
    receive_probed(&status, message);
    return true;
}

static size_t poll_remote(struct pool_transport *remote, size_t worker, bool waits)
{
    (void)remote;
    MPI_Status status;
    return probe(rank_of(worker), tag_of(worker), waits, &status)
               ? (size_t)(status.MPI_TAG * (rank_count - 1) + status.MPI_SOURCE - 1)
               : NO_WORKER;
}

static void close_remote(struct pool_transport *remote)
{
    (void)remote;
    for (int other = LEADER + 1; other < rank_count; other++)
        send_to(other, STOP_TAG, &(struct packet){0});
    agree(0);
}

/*
 * What the other ranks do. Rank 0 may want one worker's reply before another's, so no send may
 * block.
 */
static void forward_messages(void)
{
    static const char lost[] = "a worker was killed or ran out of memory";
    static struct packet errand, replies[MAX_WORKERS];
    static MPI_Request sends[MAX_WORKERS];
    for (size_t i = 0; i < local->size; i++)
        sends[i] = MPI_REQUEST_NULL;
    for (unsigned waited = 0;; back_off(&waited)) {
        for (MPI_Status status; probe(LEADER, MPI_ANY_TAG, false, &status); waited = 0) {
            receive_probed(&status, &errand);
            if (status.MPI_TAG == STOP_TAG)
                return;
            if (!local->send(local, (size_t)status.MPI_TAG, &errand))
                give_up(lost);
        }
        for (size_t i = 0; i < local->size; i++) {
            if (!is_done(&sends[i]) || local->poll(local, i, false) == NO_WORKER)
                continue;
            if (!local->receive(local, i, &replies[i]))
                give_up(lost);
            start_sending(LEADER, (int)i, &replies[i], &sends[i]);
            waited = 0;
        }
    }
}

static void restore_stderr(void)
{
    stderr = real_stderr;
}

static void release_messages(bool prints)
{
    restore_stderr();
    fclose(held);
    if (prints)
        fwrite(held_messages, 1, held_length, stderr);
    free(held_messages);
}

static void start_mpi(void)
{
    /* MPI and its threads may keep the stream that they find, so it must be one that stays open. */
    restore_stderr();
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
}

static int end_mpi(enum exit_status own)
{
    const int status = agree((int)own);
    MPI_Finalize();
    return status;
}

/* The first thing that the ranks agree on is whether any has failed before it had a pool. */
static struct pool_transport *launch(struct pool_transport *workers)
{
    static struct pool_transport remote = {0, send_remote, receive_remote, poll_remote,
                                           close_remote};
    local = workers;
    start_mpi();
    const int any_has_failed = agree(0);
    release_messages(rank == LEADER);
    if (rank_count == 1)
        return local;
    if (any_has_failed || rank == LEADER)
        local->close(local);
    if (any_has_failed)
        _exit(end_mpi(EXIT_DONE));
    remote.size = (size_t)(rank_count - 1) * local->size;
    if (rank == LEADER)
        return &remote;
    forward_messages();
    local->close(local);
    agree(0);
    _exit(end_mpi(EXIT_DONE));
}

int main(int argc, char **argv)
{
    real_stderr = stderr;
    held = open_memstream(&held_messages, &held_length);
    if (!held)
        return (int)cli_failed(&(struct error){.message = "out of memory"});
    stderr = held;
    pthread_atfork(NULL, NULL, restore_stderr);
    pool_set_launcher(launch);
    const enum exit_status status = cli_main("h5prof-mpi", commands, argc, argv);
    if (rank < 0 && status == EXIT_DONE) {
        release_messages(true);
        return EXIT_DONE;
    }
    if (rank < 0) {
        start_mpi();
        release_messages(agree(rank_count - rank) == rank_count - rank);
    }
    return end_mpi(status);
}
