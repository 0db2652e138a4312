/*
 * A deputy is a child process that works on a user's files for root, with that user's ids and
 * within a budget of time and memory. Root takes back only a reply of bounded size, and must check
 * it as it would any of the user's files. So nothing that one user stores can cost the others more
 * than time.
 *
 * A deputy stays for as long as the same user's work keeps coming, so order the work by user.
 */
#ifndef H5TOOLS_BASE_DEPUTY_H
#define H5TOOLS_BASE_DEPUTY_H

#include "h5tools/base/mandate.h"
#include "h5tools/base/packet.h"

/* `context` is the deputy's own copy, as it was when the deputy was forked. */
typedef bool deputy_work(const void *context, struct packet *errand, struct packet *reply,
                         struct error *error);

/* Start from {0}. */
struct deputy {
    /* Private. */
    pid_t process;
    int socket;
    struct mandate mandate;
    deputy_work *work;
    const void *context;
    ARRAY(struct expenses {
        uid_t user;
        double seconds;
        unsigned overruns;
    })
    expenses;
};

enum deputy_outcome {
    DEPUTY_DONE,
    DEPUTY_FAILED,  /* The work returned false, or no deputy could be started. */
    DEPUTY_LOST,    /* The deputy crashed, was killed or timed out. The error names no file. */
    DEPUTY_REFUSED, /* This user's files have used up their time. The error is always the same. */
};

/*
 * Runs `work` in a deputy if mandate_is_needed(), and otherwise in this process. It may fork, so no
 * HDF5 file may be open. It empties `reply` first, and frees the mandate.
 */
enum deputy_outcome deputy_run(struct deputy *deputy, struct mandate *mandate, deputy_work *work,
                               const void *context, struct packet *errand, struct packet *reply,
                               struct error *error);
void deputy_free(struct deputy *deputy);

#endif
