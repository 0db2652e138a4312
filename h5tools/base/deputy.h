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

/* `context` is the deputy's own copy, as it was when that started. */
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
    DEPUTY_LOST,    /* It crashed, was killed or ran out of time. The error names no file. */
    DEPUTY_REFUSED, /* The user has had all that one run allows. The error is the same each time. */
};

/*
 * Does the work, which is done in this process unless the mandate is needed. It may fork, so no
 * HDF5 file may be open. It takes over the mandate, and empties `reply` first.
 */
enum deputy_outcome deputy_run(struct deputy *deputy, struct mandate *mandate, deputy_work *work,
                               const void *context, struct packet *errand, struct packet *reply,
                               struct error *error);
void deputy_free(struct deputy *deputy);

#endif
