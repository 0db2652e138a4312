/*
 * How a merge's writer and its workers reach each other. libhdf5 has one global lock, so workers
 * are processes: forked here, or the ranks of h5prof-mpi.
 */
#ifndef H5TOOLS_COMMANDS_MERGE_CREW_H
#define H5TOOLS_COMMANDS_MERGE_CREW_H

#include "h5tools/base/packet.h"

#define MAX_WORKERS 256U
#define ANY_WORKER SIZE_MAX

/* The writer's side. A failure means that a worker is lost, and ends the merge. */
struct crew {
    size_t size;
    /* Only to a worker that has no task. */
    bool (*send)(struct crew *crew, size_t worker, const struct packet *task, struct error *error);
    /* Whether receiving from any worker would return at once. */
    bool (*has_reply)(struct crew *crew);
    /* Waits for `*worker`, or for ANY_WORKER and says which. An empty reply tells of a crash. */
    bool (*receive)(struct crew *crew, size_t *worker, struct packet *reply, struct error *error);
};

/* A worker's side. False means that the writer has finished or gone. */
struct writer_line {
    bool (*receive)(struct writer_line *line, struct packet *task);
    bool (*send)(struct writer_line *line, const struct packet *reply);
};

/* Carries out tasks until there are no more. False if it could not answer one. */
bool worker_serve(struct writer_line *line);

/* Call it with no HDF5 file open: a child would take its copy of the file's state for the truth. */
bool crew_fork(size_t size, struct crew **crew, struct error *error);
/* Ends a forked crew and waits for it. Accepts NULL. */
void crew_dismiss(struct crew *crew);

#endif
