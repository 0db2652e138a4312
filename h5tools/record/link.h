/* How the wrappers of one step on one node reach their sampler. */
#ifndef H5TOOLS_RECORD_LINK_H
#define H5TOOLS_RECORD_LINK_H

#include "h5tools/base/error.h"
#include "h5tools/record/launch.h"
#include "h5tools/record/process.h"

/* A wrapper sends one once its command has started, and one when that has ended. */
struct link_message {
    bool has_ended;
    uint32_t rank;
    pid_t helper;
    char command[16];
    struct counters at_start; /* See struct ledger. */

    int status;           /* As from wait(). */
    bool was_terminated;  /* It was told to end, so even a status of 0 is no success. */
    int64_t largest_mark; /* Bytes, of any one process that has ended. */
    int64_t touched;      /* A page for each page fault of the processes that have ended. */
};

/*
 * The sampler answers the second with a pid_t. The last wrapper, which is to file the profile, gets
 * the sampler's own id, and the others get this.
 */
#define LINK_LEAVE 0

/*
 * Gives a wrapper's connection. The first to ask also gets the socket that a sampler must serve,
 * and the others get -1.
 */
bool link_open(const struct launch *launch, int *connection, int *listener, struct error *error);
/* The process at the other end, or 0 unless it is this user's and can be seen from here. */
pid_t link_peer(int connection);

#endif
