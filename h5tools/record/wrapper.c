#include "h5tools/record/wrapper.h"

#include "h5tools/record/filing.h"
#include "h5tools/record/ledger.h"
#include "h5tools/record/libraries.h"
#include "h5tools/record/link.h"
#include "h5tools/record/sampler.h"
#include "h5tools/record/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A shell's statuses for a command that is absent, and for one that cannot be run. */
#define STATUS_NOT_FOUND 127
#define STATUS_CANNOT_RUN 126
/* The sampler may itself wait for a late rank, and then for the file system. */
#define SAMPLER_PATIENCE_MILLISECONDS 30000
#define TERMINATION_SECONDS 3
#define FILING_PATIENCE_SECONDS 600

struct wrapper {
    const struct record_order *order;
    sigset_t callers_mask;
    struct sigaction callers_child_action;
    pid_t command;
    pid_t sampler; /* Positive only while the sampler is a child of this process. */
    struct witness witness;
    int connection; /* To the sampler, or -1. */
    struct link_message message;
    bool is_command_stopped;
    time_t continued_at;
    int stop_signal; /* One that the wrapper has got, and has not yet obeyed. */
};

/* Warns of errno, and gives a status as wait() would. */
static int fail_to_run(const struct record_order *order)
{
    struct error error;
    const int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    error_set_errno(&error, "cannot run %s", *order->command);
    order->warn(&error);
    return W_EXITCODE(status, 0);
}

int wrapper_step_aside(const struct record_order *order)
{
    execvp(*order->command, order->command);
    return fail_to_run(order);
}

static _Noreturn void become_command(const struct wrapper *wrapper, int failures)
{
    sigaction(SIGCHLD, &wrapper->callers_child_action, NULL);
    sigprocmask(SIG_SETMASK, &wrapper->callers_mask, NULL);
    execvp(*wrapper->order->command, wrapper->order->command);
    const int cause = errno;
    _exit(write(failures, &cause, sizeof cause) > 0 && cause == ENOENT ? STATUS_NOT_FOUND
                                                                       : STATUS_CANNOT_RUN);
}

/* Returns once it has called exec. The errno is 0 if that worked. */
static int start_command(struct wrapper *wrapper)
{
    int failures[2], cause = 0;
    if (pipe2(failures, O_CLOEXEC) != 0)
        return errno;
    wrapper->command = fork();
    if (wrapper->command == 0)
        become_command(wrapper, failures[1]);
    if (wrapper->command < 0)
        cause = errno;
    close(failures[1]);
    if (cause == 0 && read(failures[0], &cause, sizeof cause) < 0)
        cause = 0;
    close(failures[0]);
    return cause;
}

static void start_recording(struct wrapper *wrapper)
{
    struct error error;
    int listener;
    if (!link_open(&wrapper->order->launch, &wrapper->connection, &listener, &error)) {
        wrapper->order->warn(&error);
        return;
    }
    if (listener < 0)
        return;
    struct footprint footprint;
    footprint_start(&footprint);
    const struct job_past past = job_past_find(&wrapper->order->launch);
    wrapper->sampler = fork();
    if (wrapper->sampler == 0) {
        prctl(PR_SET_NAME, "h5prof-sampler");
        keep_only_descriptors(STDERR_FILENO, listener, -1);
        sampler_run(wrapper->order, listener, &footprint, &past);
        _exit(0);
    }
    close(listener);
}

static bool tell_sampler(const struct wrapper *wrapper)
{
    return send(wrapper->connection, &wrapper->message, sizeof wrapper->message, MSG_NOSIGNAL) > 0;
}

/* Waits for all children that have ended, orphans included. */
static void reap(struct wrapper *wrapper)
{
    struct link_message *const message = &wrapper->message;
    struct rusage usage;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage)) > 0;) {
        const bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (has_ended) {
            message->largest_mark = MAX(message->largest_mark, usage.ru_maxrss * INT64_C(1024));
            message->touched += usage.ru_minflt * sysconf(_SC_PAGESIZE);
        }
        if (has_ended && pid == wrapper->witness.pid)
            wrapper->witness.pid = -1;
        if (has_ended && pid == wrapper->sampler)
            wrapper->sampler = -1;
        if (pid != wrapper->command)
            continue;
        wrapper->is_command_stopped = WIFSTOPPED(status);
        message->has_ended = has_ended;
        message->status = status;
    }
}

static void note_signal(struct wrapper *wrapper, const siginfo_t *signal)
{
    wrapper->message.was_terminated |=
        signal->si_signo == SIGTERM && signal->si_pid != wrapper->command;
    if (signal->si_signo == SIGCONT)
        wrapper->continued_at = time(NULL);
}

static void pass_on(struct wrapper *wrapper, const siginfo_t *signal)
{
    const int number = signal->si_signo;
    const bool is_for_all = witness_got(&wrapper->witness, number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
        wrapper->stop_signal = number == SIGCONT ? 0 : number;
    note_signal(wrapper, signal);
    if (signal->si_pid == wrapper->command) {
        if (!is_for_all) /* The command meant to signal its parent. */
            kill(getppid(), number);
    } else if (!is_for_all || getpgid(wrapper->command) != getpgrp()) {
        kill(wrapper->command, number);
    }
}

/* The shell watches the wrapper, which must therefore stop when Ctrl-Z has stopped the command. */
static void stop_with_command(struct wrapper *wrapper)
{
    if (!wrapper->is_command_stopped || !wrapper->stop_signal)
        return;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, wrapper->stop_signal);
    raise(wrapper->stop_signal);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    wrapper->stop_signal = 0;
}

static void await_command(struct wrapper *wrapper, const sigset_t *all)
{
    for (reap(wrapper); !wrapper->message.has_ended; reap(wrapper)) {
        siginfo_t signal;
        stop_with_command(wrapper);
        if (sigwaitinfo(all, &signal) > 0 && signal.si_signo != SIGCHLD)
            pass_on(wrapper, &signal);
    }
}

/*
 * The signal that ended the command may have reached it, or a child of it, before the wrapper.
 * Slurm announces its SIGTERM by a SIGCONT to all processes, so that one is worth waiting for.
 */
static void note_late_signals(struct wrapper *wrapper, const sigset_t *all)
{
    siginfo_t signal;
    while (sigtimedwait(all, &signal, &(struct timespec){0}) > 0)
        note_signal(wrapper, &signal);
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    if (wrapper->order->launch.is_slurms_job && !wrapper->message.was_terminated &&
        time(NULL) - wrapper->continued_at <= TERMINATION_SECONDS &&
        sigtimedwait(&end, &signal, &(struct timespec){TERMINATION_SECONDS, 0}) > 0)
        note_signal(wrapper, &signal);
}

/* Ctrl-C ends the wait. SIGTERM does not, since Slurm's may come after the command's own. */
static void await_filing(pid_t filer)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    sigaddset(&news, SIGINT);
    while (waitpid(filer, NULL, WNOHANG) == 0 &&
           TEMP_FAILURE_RETRY(sigtimedwait(
               &news, NULL, &(struct timespec){FILING_PATIENCE_SECONDS, 0})) == SIGCHLD)
        continue;
}

static void end_recording(const struct wrapper *wrapper)
{
    struct error error;
    pid_t answer = LINK_LEAVE;
    if (!tell_sampler(wrapper) ||
        poll(&(struct pollfd){wrapper->connection, POLLIN, 0}, 1, SAMPLER_PATIENCE_MILLISECONDS) !=
            1 ||
        recv(wrapper->connection, &answer, sizeof answer, 0) <= 0) {
        error_set(&error, "the sampler was lost; its journal has the samples until then");
        wrapper->order->warn(&error);
    }
    if (answer == LINK_LEAVE)
        return;
    const pid_t filer = fork();
    if (filer == 0) {
        if (!filing_run(wrapper->order, answer, &error))
            wrapper->order->warn(&error);
        _exit(0);
    }
    if (filer > 0)
        await_filing(filer);
}

int wrapper_run(const struct record_order *order)
{
    struct wrapper wrapper = {order, .command = -1, .message.rank = order->launch.rank};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &wrapper.callers_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &wrapper.callers_child_action);
    /* If the caller has closed a standard descriptor, none of ours may take its place. */
    int filler;
    do
        filler = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (filler >= 0 && filler <= STDERR_FILENO);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct process_state own = {0};
    process_read_identity(getpid(), &own);
    process_read_io(getpid(), &own);
    wrapper.message.at_start = counters_of_children(&own);
    snprintf(wrapper.message.command, sizeof wrapper.message.command, "%s", order->launch.command);
    start_recording(&wrapper);
    wrapper.witness = witness_start();
    wrapper.message.helper = wrapper.witness.pid;

    errno = start_command(&wrapper);
    if (errno != 0)
        return fail_to_run(order);
    /* Whoever is at the other end of a pipe must notice when the command closes it. */
    keep_only_descriptors(STDERR_FILENO, wrapper.connection, wrapper.witness.connection);
    tell_sampler(&wrapper);
    libraries_release_pages();
    await_command(&wrapper, &all);
    note_late_signals(&wrapper, &all);
    if (wrapper.connection >= 0)
        end_recording(&wrapper);
    /* In a container, there may be no other process that would wait for these two. */
    if (wrapper.witness.pid > 0 && kill(wrapper.witness.pid, SIGKILL) == 0)
        waitpid(wrapper.witness.pid, NULL, 0);
    if (wrapper.sampler > 0)
        waitpid(wrapper.sampler, NULL, WNOHANG);
    return wrapper.message.status;
}
