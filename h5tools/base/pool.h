/*
 * The worker pool. libhdf5 serves one thread at a time, so work is spread over processes: children
 * of this one, or under h5prof-mpi, processes on other machines. A worker lives as long as its pool
 * and carries out one unit of work, called an errand, after another. The caller gets the results in
 * the order of the errands, so its output depends neither on the number of workers nor on their
 * timing. Some damaged files crash libhdf5; that costs only the errand at hand, and a fresh worker
 * takes the next.
 *
 *     struct pool *pool = pool_create(workers, work, &options, error);
 *     ... find the files ...
 *     done = pool && pool_run(pool, &(struct pool_errands){count, describe, take, &state}, error);
 *     pool_destroy(pool);
 *
 * Under h5prof-mpi every rank runs the command as far as pool_create(), and only rank 0 returns
 * from it. So such a command calls it right after it has read its options, and puts into each
 * errand whatever it learns later.
 */
#ifndef H5TOOLS_BASE_POOL_H
#define H5TOOLS_BASE_POOL_H

#include "h5tools/base/packet.h"

#define MAX_WORKERS 256U

struct pool;

/* The worker's side. */

struct pool_reply {
    struct packet packet; /* Empty at the start of each errand. */
    struct pool *pool;    /* Private. */
};

/* Carries out one errand. `context` is the worker's own copy, and lasts from one errand to the
 * next. */
typedef bool pool_work(void *context, struct packet *errand, struct pool_reply *reply,
                       struct error *error);

/* Sends what a long reply holds so far, and empties it. If this fails, give up the errand. */
bool pool_send_part(struct pool_reply *reply, struct error *error);

/* The caller's side. */

enum pool_outcome {
    POOL_PART, /* From pool_send_part(). Any other outcome ends the attempt. */
    POOL_DONE,
    POOL_FAILED,  /* The work returned false. */
    POOL_CRASHED, /* The worker died. */
};

struct pool_result {
    size_t index;
    enum pool_outcome outcome;
    struct packet *packet; /* What the worker put in its reply since the last part. */
    const char *failure;   /* The work's error, or the name of the signal. Otherwise NULL. */
    bool is_fallback;
};

/* Fills in the empty `errand`. False means that there is no errand of this number. */
typedef bool pool_describe(void *context, size_t index, struct packet *errand);

struct pool_errands {
    size_t count; /* `take` may set it to 0, to stop early. */
    pool_describe *describe;
    bool (*take)(void *context, const struct pool_result *result, struct error *error);
    void *context;
    /* Optional: an errand to try in place of one that has failed or crashed. Both give results. */
    pool_describe *describe_fallback;
    /*
     * Set this if the caller has an HDF5 file open or holds a lock, neither of which a child may
     * inherit. Call pool_grow() beforehand. A worker that is killed from outside then cannot be
     * replaced, so pool_run() fails.
     */
    bool forbids_fork;
    /*
     * Optional: the most errands that may be begun and not yet taken. Without it, the other workers
     * run ahead of a slow one until 64 MiB of their results wait.
     */
    size_t most_pending;
};

/* `workers` is the most to start, or 0 for one on each usable core, up to 16. NULL on failure. */
struct pool *pool_create(size_t workers, pool_work *work, void *context, struct error *error);
/* A pool with no workers, which does its errands in the caller's own process. */
struct pool *pool_create_inline(pool_work *work, void *context, struct error *error);
/* Returns once every worker has ended. Accepts NULL. */
void pool_destroy(struct pool *pool);

/* Forks enough workers for this many errands. No HDF5 file may be open. pool_run() calls it too. */
bool pool_grow(struct pool *pool, size_t errands, struct error *error);
/* Fails if `take` does. Either way the workers are left idle, and the pool can run again. */
bool pool_run(struct pool *pool, struct pool_errands *errands, struct error *error);

/* The most errands that run at once. */
size_t pool_size(const struct pool *pool);
/* Whether the workers are those of other MPI ranks. */
bool pool_is_remote(const struct pool *pool);

/* How messages reach the workers. Only the pool and h5prof-mpi need the rest of this file. */

#define ANY_WORKER SIZE_MAX
#define NO_WORKER (SIZE_MAX - 1)

struct pool_transport {
    size_t size;
    /* These two return false if the worker is lost. */
    bool (*send)(struct pool_transport *transport, size_t worker, const struct packet *message);
    bool (*receive)(struct pool_transport *transport, size_t worker, struct packet *message);
    /*
     * Returns `worker`, or for ANY_WORKER any worker, that has a message. If there is none, it
     * waits if `waits`, and otherwise returns NO_WORKER.
     */
    size_t (*poll)(struct pool_transport *transport, size_t worker, bool waits);
    void (*close)(struct pool_transport *transport);
};

/*
 * The next pool_create() forks all its workers, one by default, and passes them to `launcher`. The
 * pool then uses the transport that it gets back.
 */
typedef struct pool_transport *pool_launcher(struct pool_transport *local);
void pool_set_launcher(pool_launcher *launcher);

#endif
