#include "h5tools/commands/mpi/ranks.h"

#include "h5tools/commands/command.h"

#include <limits.h>
#include <mpi.h>
#include <sys/param.h>
#include <unistd.h>

#define WRITER_RANK 0
#define LONGEST_NAP_MICROSECONDS 2000U

/* MPI's own waits spin, and would take a core from the rank that they wait for. */
static void nap(unsigned *waited)
{
    const unsigned microseconds = MIN(20 + *waited / 8, LONGEST_NAP_MICROSECONDS);
    *waited = MIN(*waited + microseconds, 8 * LONGEST_NAP_MICROSECONDS);
    usleep(microseconds);
}

static void wait_for(MPI_Request *request)
{
    int is_done = 0;
    for (unsigned waited = 0;
         MPI_Request_get_status(*request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        nap(&waited);
}

static bool send_to(int rank, const struct packet *packet)
{
    if (packet->bytes.count > INT_MAX)
        MPI_Abort(MPI_COMM_WORLD, (int)cli_failed(&(struct error){"a message is too large"}));
    MPI_Request request;
    MPI_Isend(packet->bytes.items, (int)packet->bytes.count, MPI_BYTE, rank, 0, MPI_COMM_WORLD,
              &request);
    wait_for(&request);
    return MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

static bool probe(int rank, MPI_Status *status)
{
    int has_message = 0;
    MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &has_message, status);
    return has_message;
}

/* Returns the sender's rank. */
static int receive_from(int rank, struct packet *packet)
{
    MPI_Status status;
    for (unsigned waited = 0; !probe(rank, &status);)
        nap(&waited);
    int size = 0;
    struct error error;
    MPI_Get_count(&status, MPI_BYTE, &size);
    if (!packet_reset(packet, (size_t)size, &error))
        MPI_Abort(MPI_COMM_WORLD, (int)cli_failed(&error));
    MPI_Recv(packet->bytes.items, size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
}

static bool send_task(struct crew *crew, size_t worker, const struct packet *task,
                      struct error *error)
{
    (void)crew;
    return send_to((int)worker + 1, task) || fail(error, "cannot reach rank %zu", worker + 1);
}

static bool has_reply(struct crew *crew)
{
    (void)crew;
    return probe(MPI_ANY_SOURCE, MPI_STATUS_IGNORE);
}

static bool receive_reply(struct crew *crew, size_t *worker, struct packet *reply,
                          struct error *error)
{
    (void)crew;
    (void)error;
    *worker =
        (size_t)receive_from(*worker == ANY_WORKER ? MPI_ANY_SOURCE : (int)*worker + 1, reply) - 1;
    return true;
}

struct crew ranks_crew(size_t rank_count)
{
    return (struct crew){rank_count - 1, send_task, has_reply, receive_reply};
}

void ranks_dismiss(struct crew *crew)
{
    for (size_t worker = 0; worker < crew->size; worker++)
        send_to((int)worker + 1, &(struct packet){0});
}

static bool receive_task(struct writer_line *line, struct packet *task)
{
    (void)line;
    receive_from(WRITER_RANK, task);
    return task->bytes.count > 0;
}

static bool send_reply(struct writer_line *line, const struct packet *reply)
{
    (void)line;
    return send_to(WRITER_RANK, reply);
}

struct writer_line ranks_line(void)
{
    return (struct writer_line){receive_task, send_reply};
}

int ranks_agree(int value)
{
    int largest = value;
    MPI_Request request;
    MPI_Iallreduce(&value, &largest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    wait_for(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return largest;
}
