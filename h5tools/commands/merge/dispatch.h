/*
 * Deals numbered tasks to whichever worker is free, and hands their replies on in the tasks' order,
 * so that a job file's bytes do not depend on the number of workers or on their timing.
 */
#ifndef H5TOOLS_COMMANDS_MERGE_DISPATCH_H
#define H5TOOLS_COMMANDS_MERGE_DISPATCH_H

#include "h5tools/commands/merge/crew.h"
#include "h5tools/commands/merge/task.h"

struct reply {
    size_t index;
    struct task task;
    enum reply_kind kind;
    struct packet *packet; /* At the reply's first value. */
    const char *failure;   /* For REPLY_FAILED. */
};

struct dispatch {
    size_t count;
    /* Describes a task, or after it has failed, one to try instead. False if there is none. */
    bool (*describe)(void *context, size_t index, bool is_second_try, struct task *task);
    /* Setting `count` to 0 stops it early. */
    bool (*take)(void *context, const struct reply *reply, struct error *error);
    void *context;
};

/* Leaves the workers idle even if `take` fails, so the crew can serve again. */
bool dispatch_run(struct crew *crew, struct dispatch *dispatch, struct error *error);

#endif
