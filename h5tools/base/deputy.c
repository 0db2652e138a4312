#include "h5tools/base/deputy.h"

#include "h5tools/base/channel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* docs/reference/limits.md states these for users. */
#define MOST_MORE_BYTES (UINT64_C(4) << 30)
#define MOST_REPLY_BYTES (64U << 20)
#define MOST_SECONDS_PER_USER (2 * 3600.0)
#define MOST_OVERRUNS_PER_USER 2U

/* The deputy's side */

/*
 * A child inherits root's database and the sockets of other workers, which the user must not get.
 */
static bool close_inherited(int socket)
{
    DIR *const open_files = opendir("/proc/self/fd");
    if (!open_files)
        return false;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != socket && descriptor != dirfd(open_files))
            close(descriptor);
    }
    closedir(open_files);
    const int nothing = open("/dev/null", O_RDWR);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0;
}

static bool limit_memory(void)
{
    char pages[32] = "";
    FILE *const sizes = fopen("/proc/self/statm", "re");
    const bool is_known = sizes && fgets(pages, sizeof pages, sizes);
    if (sizes)
        fclose(sizes);
    struct rlimit limit;
    if (!is_known || getrlimit(RLIMIT_AS, &limit) != 0)
        return false;
    const rlim_t most = (rlim_t)strtoull(pages, NULL, 10) * (rlim_t)getpagesize() + MOST_MORE_BYTES;
    return limit.rlim_cur <= most || setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0;
}

/*
 * The last number of an errand is the seconds that it may take. A reply holds either the result or
 * the error, and its last number says which.
 */
_Noreturn static void serve(const struct deputy *deputy, pid_t parent)
{
    struct error failure;
    /*
     * In a session of its own, the deputy cannot type on root's terminal. Changing ids cancels the
     * signal on the parent's death, so ask for that again afterwards.
     */
    const bool is_ready = ((setsid() > 0 && close_inherited(deputy->socket) && limit_memory()) ||
                           fail_errno(&failure, "cannot start a worker")) &&
                          mandate_assume(&deputy->mandate, &failure);
    end_with_parent(parent);
    struct packet errand = {0}, reply = {0};
    while (channel_receive(deputy->socket, &errand, SIZE_MAX, NO_DEADLINE) &&
           packet_reset(&reply, 0, &failure)) {
        mandate_allow_seconds((double)packet_remove_number(&errand));
        const bool done = is_ready && deputy->work(deputy->context, &errand, &reply, &failure);
        if (!done) {
            packet_reset(&reply, 0, &(struct error){0});
            packet_put_text(&reply, failure.message);
            packet_put_number(&reply, failure.kind);
        }
        packet_put_number(&reply, done);
        if (reply.failed || !channel_send(deputy->socket, &reply, NO_DEADLINE))
            break;
    }
    _exit(EXIT_SUCCESS);
}

/* Root's side */

/*
 * Kills the deputy and its own workers, even those that the user has stopped. Returns the signal
 * that ended the deputy.
 */
static int dismiss(struct deputy *deputy)
{
    int status = 0;
    if (deputy->process > 0) {
        kill(-deputy->process, SIGKILL);
        kill(deputy->process, SIGKILL);
        close(deputy->socket);
        (void)TEMP_FAILURE_RETRY(waitpid(deputy->process, &status, 0));
    }
    deputy->process = 0;
    mandate_free(&deputy->mandate);
    return WIFSIGNALED(status) ? WTERMSIG(status) : SIGKILL;
}

static bool appoint(struct deputy *deputy, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start a worker");
    const pid_t parent = getpid();
    deputy->process = fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? fork_dependent() : -1;
    deputy->socket = ends[deputy->process == 0];
    if (deputy->process == 0)
        serve(deputy, parent);
    const bool started = deputy->process > 0 || fail_errno(error, "cannot start a worker");
    close(ends[1]);
    if (!started)
        close(ends[0]);
    return started;
}

static struct expenses *expenses_of(struct deputy *deputy, uid_t user, struct error *error)
{
    for (size_t i = deputy->expenses.count; i-- > 0;)
        if (deputy->expenses.items[i].user == user)
            return &deputy->expenses.items[i];
    return array_push(&deputy->expenses, (struct expenses){.user = user}, error)
               ? &deputy->expenses.items[deputy->expenses.count - 1]
               : NULL;
}

static enum deputy_outcome ask(struct deputy *deputy, struct expenses *expenses, double seconds,
                               struct packet *errand, struct packet *reply, struct error *error)
{
    const double start = monotonic_seconds(), deadline = start + seconds;
    packet_put_number(errand, (uint64_t)seconds);
    const bool has_answered = !errand->failed && channel_send(deputy->socket, errand, deadline) &&
                              channel_receive(deputy->socket, reply, MOST_REPLY_BYTES, deadline);
    const double end = monotonic_seconds();
    expenses->seconds += end - start;
    if (!has_answered) {
        const int cause = dismiss(deputy);
        expenses->overruns += end >= deadline;
        if (end >= deadline)
            error_set_as(ERROR_PASSING, error,
                         "took more than the %.0f s that h5prof allows for files of this size",
                         seconds);
        else
            error_set_as(cause == SIGKILL ? ERROR_PASSING : ERROR_DAMAGED, error,
                         "the process that read it died: %s", strsignal(cause));
        return DEPUTY_LOST;
    }
    if (packet_remove_number(reply))
        return DEPUTY_DONE;
    const char *const message = packet_take_text(reply);
    const uint64_t kind = packet_take_number(reply);
    error_set_as(kind < ERROR_PASSING ? (enum error_kind)kind : ERROR_PASSING, error, "%s",
                 message ? message : "a worker process sent a damaged reply");
    return DEPUTY_FAILED;
}

static enum deputy_outcome delegate(struct deputy *deputy, struct mandate *mandate,
                                    struct packet *errand, struct packet *reply,
                                    struct error *error)
{
    struct expenses *const expenses = expenses_of(deputy, mandate->user, error);
    if (!expenses)
        return DEPUTY_FAILED;
    if (expenses->overruns >= MOST_OVERRUNS_PER_USER ||
        expenses->seconds >= MOST_SECONDS_PER_USER) {
        error_set_as(
            ERROR_PASSING, error,
            "the files of user %ju have taken too long, so the rest of them wait for the next run",
            (uintmax_t)mandate->user);
        return DEPUTY_REFUSED;
    }
    const double seconds = MIN(mandate_seconds(mandate), MOST_SECONDS_PER_USER);
    if (deputy->process <= 0 || !mandate_is_like(&deputy->mandate, mandate)) {
        dismiss(deputy);
        deputy->mandate = *mandate;
        mandate->ways = (struct name_list){0};
        if (!appoint(deputy, error))
            return DEPUTY_FAILED;
    }
    return ask(deputy, expenses, seconds, errand, reply, error);
}

enum deputy_outcome deputy_run(struct deputy *deputy, struct mandate *mandate, deputy_work *work,
                               const void *context, struct packet *errand, struct packet *reply,
                               struct error *error)
{
    enum deputy_outcome outcome = DEPUTY_FAILED;
    packet_reset(reply, 0, error);
    if (mandate_is_needed(mandate)) {
        if (work != deputy->work || context != deputy->context)
            dismiss(deputy);
        deputy->work = work;
        deputy->context = context;
        outcome = delegate(deputy, mandate, errand, reply, error);
    } else if ((!errand->failed || fail_memory(error)) && mandate_assume(mandate, error)) {
        mandate_allow_seconds(mandate_seconds(mandate));
        if (work(context, errand, reply, error) && (!reply->failed || fail_memory(error)))
            outcome = DEPUTY_DONE;
        mandate_allow_seconds(0);
    }
    mandate_free(mandate);
    return outcome;
}

void deputy_free(struct deputy *deputy)
{
    dismiss(deputy);
    array_free(&deputy->expenses);
}
