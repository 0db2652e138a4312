/*
 * What every call from Python goes through. It keeps other threads out of libhdf5, which may not be
 * thread-safe. And since Python acts on a signal only between its own instructions, it makes SIGINT
 * stop the reader as well as reach Python.
 */
#ifndef PYTHON_NATIVE_CALL_H
#define PYTHON_NATIVE_CALL_H

#include "h5tools/job/job.h"
#include "h5tools/output/json.h"

struct call {
    struct error error;
    json_t *reply, *warnings;
};

void call_enter(void);
/* Fails if the call was interrupted, since a file that then seemed unreadable may be fine. */
bool call_leave(bool succeeded, struct error *error);

/* The same for a call with a reply, which the second one returns. */
void call_begin(struct call *call);
char *call_end(struct call *call, bool succeeded);

void call_warn(struct call *call, const char *format, ...) PRINTF_LIKE(2);
/* An unreadable_callback, whose context is a call. */
void call_warn_left_out(void *call, const struct error *cause);
/* Warns of each of the job's files that was left out, and counts them. `call` may be NULL. */
size_t call_warn_unread(struct call *call, const struct job *job);

#endif
