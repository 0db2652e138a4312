/* h5prof record: runs a command, profiles it, and shows the summary when it has ended. */
#include "h5tools/base/parse.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/summary.h"
#include "h5tools/record/rest_of_job.h"
#include "h5tools/record/wrapper.h"
#include "h5tools/slurm/names.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_INTERVAL 3600

static const char usage[] =
    "Usage: h5prof record [OPTION...] -- COMMAND [ARG...]\n"
    "\n"
    "Run COMMAND, and write a job file with its true peak of memory, its CPU time and the\n"
    "programs that used them. The exit status is COMMAND's. For a task of each rank, put\n"
    "srun or mpirun before h5prof.\n";

static bool parse_interval(const char *text, void *seconds, struct error *error)
{
    return parse_unsigned(text, 1, LONGEST_INTERVAL, seconds, error);
}

static void warn(const struct error *error)
{
    cli_say("%s", error->message);
}

static void name_other_file(const struct record_order *order, const char *path)
{
    if (strcmp(path, order->output) != 0)
        cli_say("%s exists, so the profile is %s", order->output, path);
}

/* This runs in a process of its own, whose standard output is free. */
static void show_summary(const struct record_order *order, const char *path)
{
    char input[PATH_MAX];
    snprintf(input, sizeof input, "%s", path);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    summarize_own_job(input);
    if (strcmp(path, order->output) == 0)
        cli_say("the profile is %s", path);
    name_other_file(order, path);
}

/* Dies of the command's signal, but leaves no core file in place of the command's own. */
static _Noreturn void end_as(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    }
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static enum exit_status run_record(int argc, char **argv)
{
    struct record_order order = {.interval = 1, .warn = warn};
    bool is_quiet = false;
    const struct cli_option options[] = {
        {'o', "output", "FILE", "write to FILE, in place of ./record_JOB.h5",
         AS_TEXT(&order.output)},
        {0, "interval", "SECONDS", "time between two rows of the profile (default: 1)",
         AS_PARSED(parse_interval, &order.interval)},
        {0, "quiet", NULL, "show no summary", AS_FLAG(&is_quiet)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse_until_operand(argc, argv, usage, options, &status))
        return status;
    if (optind == argc)
        return cli_wrong_usage("no COMMAND given; try 'h5prof record -- COMMAND'");
    struct stat file;
    if (order.output &&
        (!*basename(order.output) || (stat(order.output, &file) == 0 && !S_ISREG(file.st_mode))))
        return cli_wrong_usage("-o: '%s' is not a regular file", order.output);
    order.command = argv + optind;
    order.present = is_quiet ? name_other_file : show_summary;
    launch_describe(&order.launch, *order.command);
    if (order.launch.is_slurms_job && is_already_recorded()) {
        if (order.output)
            cli_say("%s is not written, since an outer 'h5prof record' is recording this command",
                    order.output);
        end_as(wrapper_step_aside(&order));
    }
    const struct job_file_name usual = record_file_name(order.launch.job);
    if (!order.output)
        order.output = usual.text;
    end_as(wrapper_run(&order));
}

const struct command command_record = {"record", "run a command, and profile it", run_record};
