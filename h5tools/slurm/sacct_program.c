/*
 * Running sacct. Its answer can lead to removing files, and holds text that any user can choose. So
 * the delimiter is a random word, with which no job's name can forge a column or a line.
 */
#include "h5tools/slurm/sacct.h"

#include "h5tools/base/human.h"
#include "h5tools/base/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COLUMNS                                                                                    \
    "JobID,JobIDRaw,User,Account,Partition,State,Start,End,Elapsed,Timelimit,NNodes,NCPUS,ReqMem," \
    "AllocTRES,TotalCPU,Suspended,ReqCPUS,MaxRSS,TRESUsageInTot,JobName,SubmitLine"
/* Linux takes 128 KiB in one argument. */
#define MOST_JOBS_A_CALL 10000U
#define TIMEOUT_VARIABLE "H5PROF_SACCT_TIMEOUT"
#define USUAL_TIMEOUT_SECONDS 20U
#define JOBS_A_SECOND 100U
#define JOBS_OF_A_BUSY_DAY 58000U
#define MOST_ANSWER_BYTES (INT64_C(1) << 30)

struct call {
    const char *program;
    uint64_t seconds;
    int answer, complaint; /* Files in memory, for its output and its errors. */
};

/* Seconds since 1970 have no zone to guess. The caller frees the array. */
static char **environment_with_plain_times(struct error *error)
{
    static char setting[] = "SLURM_TIME_FORMAT=%s";
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **const variables = allocate(count + 2, sizeof *variables, error);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], setting, strlen("SLURM_TIME_FORMAT=")) != 0)
            variables[kept++] = environ[i];
    if (variables)
        variables[kept] = setting;
    return variables;
}

/* It gets a process group of its own, so that a time-out ends a wrapper's children too. */
static bool start(const struct call *call, char *const *arguments, pid_t *child,
                  struct error *error)
{
    char **const variables = environment_with_plain_times(error);
    if (!variables)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, call->answer, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, call->complaint, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int failure =
        posix_spawnp(child, call->program, &actions, &attributes, arguments, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return failure == 0 || fail(error, "cannot run %s: %s", call->program, strerror(failure));
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool is_flooded(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_size > MOST_ANSWER_BYTES;
}

static bool await(const struct call *call, pid_t child, struct error *error)
{
    const double deadline = seconds_now() + (double)call->seconds;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
        const bool floods = is_flooded(call->answer) || is_flooded(call->complaint);
        if (floods || seconds_now() > deadline) {
            kill(-child, SIGKILL);
            waitpid(child, NULL, 0);
            return floods ? fail(error, "%s printed more than 1 GiB", call->program)
                          : fail(error, "%s gave no answer in %" PRIu64 " s", call->program,
                                 call->seconds);
        }
        usleep(5000);
    }
    if (ended < 0)
        return fail_errno(error, "cannot wait for %s", call->program);
    if (status == 0)
        return true;
    char line[200] = "";
    if (pread(call->complaint, line, sizeof line - 1, 0) > 0)
        line[strcspn(line, "\n")] = '\0';
    return fail(error, "%s failed%s%s", call->program, *line ? ": " : "", line);
}

/* A job's command line may be longer than LINE_LIMIT. Nothing of use comes that late in a line. */
static size_t cut_long_lines(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0, column = 0; i < size; i++) {
        column = text[i] == '\n' ? 0 : column + 1;
        if (column < LINE_LIMIT / 2)
            text[kept++] = text[i];
    }
    return kept;
}

static bool read_answer(const struct call *call, const char *delimiter, struct wanted_jobs wanted,
                        struct accounting *accounting, struct error *error)
{
    const off_t size = lseek(call->answer, 0, SEEK_END);
    if (size <= 0)
        return fail(error, "%s printed nothing", call->program);
    char *const text =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, call->answer, 0);
    if (text == MAP_FAILED)
        return fail_errno(error, "%s", call->program);
    struct line_reader lines = {.stream = fmemopen(text, cut_long_lines(text, (size_t)size), "r"),
                                .name = call->program};
    const bool read = lines.stream ? sacct_read(&lines, delimiter, wanted, accounting, error)
                                   : fail_errno(error, "%s", call->program);
    if (lines.stream)
        fclose(lines.stream);
    munmap(text, (size_t)size);
    return read;
}

static char *list_jobs(struct wanted_jobs wanted, struct error *error)
{
    char *const list = allocate(wanted.count + 1, sizeof "4294967295", error);
    char *end = list ? stpcpy(list, "--jobs") : NULL;
    for (size_t i = 0; list && i < wanted.count; i++)
        end += sprintf(end, "%c%" PRIu32, i ? ',' : '=', wanted.ids[i]);
    return list;
}

/* `choice` has up to three options that say which jobs to list. The rest of it is NULL. */
static bool converse(const struct call *call, char *const choice[3], struct wanted_jobs wanted,
                     struct accounting *accounting, struct error *error)
{
    uint64_t word;
    if (call->answer < 0 || call->complaint < 0 || getrandom(&word, sizeof word, 0) != sizeof word)
        return fail_errno(error, "cannot run %s", call->program);
    char delimiter[40], name[] = "sacct", parsable[] = "--parsable2", runs[] = "--duplicates",
                        exact[] = "--noconvert", columns[] = "--format=" COLUMNS;
    snprintf(delimiter, sizeof delimiter, "--delimiter=<%016" PRIx64 ">", word);
    char *const arguments[] = {name,    parsable,  runs,      exact,     delimiter,
                               columns, choice[0], choice[1], choice[2], NULL};
    pid_t child;
    return start(call, arguments, &child, error) && await(call, child, error) &&
           read_answer(call, strchr(delimiter, '<'), wanted, accounting, error);
}

static bool ask(const char *program, char *const choice[3], struct wanted_jobs wanted,
                size_t expected_jobs, struct accounting *accounting, struct error *error)
{
    const char *const timeout = getenv(TIMEOUT_VARIABLE);
    struct call call = {.program = program,
                        .seconds = USUAL_TIMEOUT_SECONDS + expected_jobs / JOBS_A_SECOND};
    if (timeout && !parse_duration(timeout, &call.seconds, error))
        return fail_within(error, TIMEOUT_VARIABLE);
    call.answer = memfd_create("sacct", MFD_CLOEXEC);
    call.complaint = memfd_create("sacct", MFD_CLOEXEC);
    const bool asked = converse(&call, choice, wanted, accounting, error);
    close(call.answer);
    close(call.complaint);
    return asked;
}

bool sacct_ask(const char *program, struct wanted_jobs wanted, struct accounting *accounting,
               struct error *error)
{
    bool asked = true;
    for (size_t first = 0; asked && first < wanted.count; first += MOST_JOBS_A_CALL) {
        const struct wanted_jobs some = {wanted.ids + first,
                                         MIN(wanted.count - first, MOST_JOBS_A_CALL)};
        char *const jobs = list_jobs(some, error);
        asked = jobs && ask(program, (char *[3]){jobs}, some, some.count, accounting, error);
        free(jobs);
    }
    return asked;
}

bool sacct_ask_of_user(const char *program, const char *user, unsigned days,
                       struct accounting *accounting, struct error *error)
{
    char since[40], without_steps[] = "--allocations";
    snprintf(since, sizeof since, "--starttime=now-%udays", days);
    char *const whose = format_text(error, "--user=%s", user);
    const bool asked = whose && ask(program, (char *[3]){whose, since, without_steps},
                                    (struct wanted_jobs){0}, 0, accounting, error);
    free(whose);
    return asked;
}

/* sacct reads a local time with no zone. */
static void write_time_option(char option[static 48], const char *name, int64_t epoch)
{
    snprintf(option, 48, "--%s=%.19s", name, human_date(epoch).text);
}

bool sacct_ask_of_period(const char *program, int64_t since, int64_t until,
                         struct accounting *accounting, struct error *error)
{
    char start[48], end[48], everyone[] = "--allusers";
    /* A local time is ambiguous when the clocks go back, so the period gets an hour at each end. */
    write_time_option(start, "starttime", since - 3600);
    write_time_option(end, "endtime", until + 3600);
    return ask(program, (char *[3]){everyone, start, end}, (struct wanted_jobs){0},
               JOBS_OF_A_BUSY_DAY, accounting, error);
}
