#include "python/native/call.h"

#include "h5tools/base/interrupt.h"
#include "h5tools/hdf5/file.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction host_action;

static void on_interrupt(int number, siginfo_t *details, void *context)
{
    interrupt_request(true);
    if (host_action.sa_flags & SA_SIGINFO)
        host_action.sa_sigaction(number, details, context);
    else
        host_action.sa_handler(number);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child forked during another thread's call would wait for the lock for ever. */
__attribute__((constructor)) static void fork_between_calls(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

void call_enter(void)
{
    take_lock();
    /* Each thread has its own setting. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    file_keep_apart();
    interrupt_request(false);
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        action.sa_sigaction == on_interrupt)
        return;
    host_action = action;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}

bool call_leave(bool succeeded, struct error *error)
{
    /* Another thread may have set a handler of its own meanwhile. */
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_sigaction == on_interrupt)
        sigaction(SIGINT, &host_action, NULL);
    succeeded = interrupt_check(error) && succeeded;
    drop_lock();
    return succeeded;
}

void call_begin(struct call *call)
{
    *call = (struct call){.reply = json_object(), .warnings = json_array()};
    call_enter();
}

char *call_end(struct call *call, bool succeeded)
{
    if (!call_leave(succeeded, &call->error))
        json_put(&call->reply, "error", json_from_text(call->error.message));
    json_put(&call->reply, "warnings", call->warnings);
    char *const text = json_dumps(call->reply, JSON_COMPACT);
    json_decref(call->reply);
    return text;
}

void call_warn(struct call *call, const char *format, ...)
{
    struct error text, line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    error_set(&line, "%s", text.message);
    json_push(&call->warnings, json_from_text(line.message));
}

void call_warn_left_out(void *call, const struct error *cause)
{
    call_warn(call, "%s; left out", cause->message);
}

size_t call_warn_unread(struct call *call, const struct job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job_unread_count(job); i++) {
        const char *const complaint = job_unread(job, i)->complaint;
        count += complaint != NULL;
        if (complaint && call)
            call_warn(call, "%s; left out", complaint);
    }
    return count;
}
