/*
 * `h5prof record` is three kinds of process. A wrapper (wrapper.h) is the parent of one command,
 * and does nothing that could fail or block. One sampler (sampler.h) watches the commands of all
 * wrappers on a node, and writes the journal. The last wrapper to end starts a process that turns
 * the journals into the job file (filing.h).
 */
#ifndef H5TOOLS_RECORD_ORDER_H
#define H5TOOLS_RECORD_ORDER_H

#include "h5tools/base/error.h"
#include "h5tools/record/launch.h"

struct record_order {
    char **command;
    const char *output;
    uint64_t interval; /* Seconds between two rows. */
    struct launch launch;
    /* Hears of a failure, in whichever of the processes it happens. */
    void (*warn)(const struct error *error);
    /* Is told where the profile is, once it is complete. */
    void (*present)(const struct record_order *order, const char *path);
};

/* The folder of the output, which also holds the journals. The caller frees it. */
char *order_folder(const struct record_order *order, struct error *error);

#endif
