/* Slurm's sh5util command line. docs/reference/sh5util.md lists where it departs from the original.
 */
#include "h5tools/commands/sh5util.h"
#include "h5tools/base/limits.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/parse.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/storage_options.h"
#include "h5tools/slurm/node_list.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sh5util [OPTION...] -j JOB[.STEP][,...]\n"
    "\n"
    "Merge a job's node-step files into one compressed job file, or read that file.\n"
    "Without -E, -I or -L it merges, unless -d implies -I, or -s, -l, -N or -i implies -E.\n"
    "Set H5PROF_CODEC=gzip for job files that any HDF5 program reads without the plugin.\n";

struct command_line {
    struct sh5util_request request;
    const char *jobs, *level, *user;
    char user_name[MAX_NAME_BYTES + 1];
};

/* -E, -I and -L replace each other, so each sets the mode as it comes. */
#define DEFINE_MODE_OPTION(name, value)                                 \
    static bool name(const char *text, void *mode, struct error *error) \
    {                                                                   \
        (void)text, (void)error;                                        \
        *(enum sh5util_mode *)mode = value;                             \
        return true;                                                    \
    }

DEFINE_MODE_OPTION(choose_extract, SH5UTIL_EXTRACT)
DEFINE_MODE_OPTION(choose_item_extract, SH5UTIL_ITEM_EXTRACT)
DEFINE_MODE_OPTION(choose_list, SH5UTIL_LIST)

static bool parse(int argc, char **argv, struct command_line *line, enum exit_status *status)
{
    struct sh5util_request *const request = &line->request;
    const struct cli_option options[] = {
        {'E', "extract", NULL, "write a series as CSV", AS_PARSED(choose_extract, &request->mode)},
        {'I', "item-extract", NULL,
         "write one item of all nodes as CSV, and print each step's peak",
         AS_PARSED(choose_item_extract, &request->mode)},
        {'L', "list", NULL, "print the items of a series", AS_PARSED(choose_list, &request->mode)},
        {'j', "jobs", "JOBS", "the jobs or steps to work on, such as 42 or 42.0,43",
         AS_TEXT(&line->jobs)},
        {'i', "input", "FILE", "the job file to read (default: ./job_JOB.h5)",
         AS_TEXT(&request->input)},
        {'o', "output", "FILE",
         "the file to write (default: ./job_JOB.h5, ./extract_JOB.csv or ./SERIES_ITEM_JOB.csv)",
         AS_TEXT(&request->output)},
        {'s', "series", "SERIES",
         "Energy, Filesystem, Network, Task or Task_N (default for -E: each series, to a file of "
         "its own)",
         AS_TEXT(&request->series)},
        {'d', "data", "ITEM", "the item for -I, such as RSS or power", AS_TEXT(&request->item)},
        {'l', "level", "LEVEL", "for -E: Node:Totals (default) or Node:TimeSeries",
         AS_TEXT(&line->level)},
        {'N', "node", "NODES", "read only these nodes, such as n[01-04],gpu7",
         AS_TEXT(&request->nodes)},
        {'p', "profiledir", "DIR", "the profile folder (default: Slurm's ProfileHDF5Dir)",
         AS_TEXT(&request->folder)},
        {'u', "user", "USER", "the job's owner, by name or number (default: you)",
         AS_TEXT(&line->user)},
        {'S', "savefiles", NULL, "keep the node-step files after merging them",
         AS_FLAG(&request->keep_inputs)},
        {'v', "verbose", NULL, "name each file that is to be merged", AS_FLAG(&request->verbose)},
        {'V', "version", NULL, "show the version", AS_REPLY("sh5util (h5prof) " H5PROF_VERSION)},
        {'U', "usage", .help = "show this help"},
        {0},
    };
    return cli_parse(argc, argv, usage, options, status);
}

/* A user who names something to read does not mean to merge and remove files. */
static enum sh5util_mode implied_mode(const struct command_line *line)
{
    const struct sh5util_request *const request = &line->request;
    if (request->item)
        return SH5UTIL_ITEM_EXTRACT;
    return request->series || line->level || request->nodes || request->input ? SH5UTIL_EXTRACT
                                                                              : SH5UTIL_MERGE;
}

/*
 * A name that the system does not know is accepted, since a deleted account may still have a
 * folder.
 */
static void settle_user(struct command_line *line)
{
    struct error ignored;
    uint64_t id = getuid();
    const struct passwd *entry = line->user ? getpwnam(line->user) : NULL;
    if (!entry && (!line->user || parse_unsigned(line->user, 0, UINT32_MAX, &id, &ignored)))
        entry = getpwuid((uid_t)id);
    if (entry || line->user)
        snprintf(line->user_name, sizeof line->user_name, "%s",
                 entry ? entry->pw_name : line->user);
    else
        snprintf(line->user_name, sizeof line->user_name, "%ju", (uintmax_t)id);
    line->request.user = line->user_name;
    line->request.user_exists = entry != NULL;
}

static bool settle_jobs(struct command_line *line, struct error *error)
{
    struct sh5util_request *const request = &line->request;
    if (!line->jobs)
        return request->input || fail(error, "JobID must be specified: give -j JOB");
    if (!job_selection_parse(line->jobs, &request->jobs, error))
        return false;
    for (size_t i = 1; i < request->jobs.count; i++)
        if ((request->input || request->output) && job_selection_is_first(&request->jobs, i))
            return fail(error, "-i and -o name one file, so -j cannot name several jobs");
    return true;
}

static bool settle_reading(struct command_line *line, struct error *error)
{
    struct sh5util_request *const request = &line->request;
    if (!request->series && request->mode != SH5UTIL_EXTRACT)
        return fail(error, "this mode needs a series: give -s SERIES");
    if (!request->item && request->mode == SH5UTIL_ITEM_EXTRACT)
        return fail(error, "an item extract needs an item: give -d ITEM");
    /* Slurm treats any other level as Node:TimeSeries, so a working script may have it misspelt. */
    request->time_series = line->level && strcasecmp(line->level, "Node:Totals") != 0;
    if (request->time_series && strcasecmp(line->level, "Node:TimeSeries") != 0)
        cli_say("taking the level '%s' for Node:TimeSeries", line->level);
    return !request->nodes || node_list_check(request->nodes, NULL, error) ||
           fail_within(error, "-N");
}

static bool read_site(struct sh5util_request *request, struct error *error)
{
    struct site site;
    if (!site_read(&site, error))
        return false;
    request->max_job_seconds = site.max_job_seconds;
    return storage_options_choose(&(struct storage_options){0}, &site, &request->storage, error);
}

static bool settle(struct command_line *line, struct error *error)
{
    struct sh5util_request *const request = &line->request;
    if (request->mode == SH5UTIL_MERGE)
        request->mode = implied_mode(line);
    settle_user(line);
    return settle_jobs(line, error) &&
           (request->mode == SH5UTIL_MERGE ? read_site(request, error)
                                           : settle_reading(line, error));
}

static enum exit_status serve_job(const struct sh5util_request *request, uint32_t job)
{
    struct error error;
    return (request->mode == SH5UTIL_MERGE ? sh5util_merge : sh5util_read)(request, job, &error)
               ? EXIT_DONE
               : cli_failed(&error);
}

static enum exit_status serve(const struct sh5util_request *request)
{
    if (request->jobs.count == 0)
        return serve_job(request, 0);
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < request->jobs.count; i++)
        if (job_selection_is_first(&request->jobs, i) &&
            serve_job(request, request->jobs.choices[i].job) != EXIT_DONE)
            status = EXIT_FAILED;
    return status;
}

static enum exit_status run(int argc, char **argv)
{
    /* Scripts match "sh5util" at the start of messages, so use that name however we were called. */
    static char name[] = "sh5util";
    program_invocation_short_name = argv[0] = name;

    struct command_line line = {0};
    enum exit_status status;
    if (!parse(argc, argv, &line, &status))
        return status;
    if (optind < argc)
        cli_say("ignoring '%s', which is not an option", argv[optind]);
    struct error error;
    status = settle(&line, &error) ? serve(&line.request) : cli_wrong_usage("%s", error.message);
    job_selection_free(&line.request.jobs);
    return status;
}

const struct command command_sh5util = {
    "sh5util", "merge and extract with the options of Slurm's sh5util", run};
