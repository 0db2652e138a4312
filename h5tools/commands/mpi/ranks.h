/*
 * A merge's messages over MPI. Rank 0 is the writer, and rank N is worker N - 1.
 *
 * MPI ends the whole run on any error or lost rank, so nothing here reports one.
 */
#ifndef H5TOOLS_COMMANDS_MPI_RANKS_H
#define H5TOOLS_COMMANDS_MPI_RANKS_H

#include "h5tools/commands/merge/crew.h"

/* For rank 0. */
struct crew ranks_crew(size_t rank_count);
/* Tells each worker that there are no more tasks. */
void ranks_dismiss(struct crew *crew);

/* For the other ranks. */
struct writer_line ranks_line(void);

/* For all ranks: returns only if each is still alive, with the largest `value` among them. */
int ranks_agree(int value);

#endif
