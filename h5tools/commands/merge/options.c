/* Reading the merge command's options. Declared in request.h. */
#include "h5tools/commands/merge/request.h"

#include "h5tools/base/parse.h"
#include "h5tools/commands/merge/crew.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/storage_options.h"

#include <string.h>

/* This only saves work. A running step can be quiet for days, and is kept whatever its age. */
#define DEFAULT_MIN_AGE "1h"

struct typed {
    const char *jobs, *workers, *min_age;
    struct storage_options storage;
};

static bool check_all(struct merge_request *request, const struct typed *typed, struct error *error)
{
    if (typed->jobs || request->output)
        return fail(error, "--all cannot go with %s", typed->jobs ? "-j" : "-o; use --output-dir");
    if (!request->output_folder || !*request->output_folder)
        return fail(error, "--all needs --output-dir DIR");
    request->options.on_behalf = request->options.skips_finished_jobs = true;
    request->options.expects_running_steps = true;
    request->options.allowance = &request->allowance;
    request->search.skip_links = true;
    return parse_duration(typed->min_age ? typed->min_age : DEFAULT_MIN_AGE, &request->min_age,
                          error) ||
           fail_within(error, "--min-age");
}

static bool check_jobs(struct merge_request *request, const struct typed *typed,
                       struct error *error)
{
    if (!typed->jobs)
        return fail(error, "nothing to merge: give -j JOB, or --all");
    if (request->output_folder || typed->min_age)
        return fail(error, "%s goes with --all", typed->min_age ? "--min-age" : "--output-dir");
    if (!job_selection_parse(typed->jobs, &request->jobs, error))
        return false;
    request->search.jobs = &request->jobs;
    for (size_t i = 1; request->output && i < request->jobs.count; i++)
        if (job_selection_is_first(&request->jobs, i))
            return fail(error, "-o is for one job, not '%s'", typed->jobs);
    return true;
}

static bool check_options(struct merge_request *request, const struct typed *typed,
                          const char *operand, struct error *error)
{
    if (operand)
        return fail(error, "unexpected '%s': name jobs with -j, and their folder with -p", operand);
    uint64_t workers = 0;
    if (typed->workers && !parse_unsigned(typed->workers, 1, MAX_WORKERS, &workers, error))
        return fail_within(error, "--workers");
    request->options.workers = (unsigned)workers;
    return (request->all ? check_all : check_jobs)(request, typed, error) &&
           storage_choose(typed->storage.codec, typed->storage.tolerance, &request->options.storage,
                          error) &&
           storage_choose_level(typed->storage.level, &request->options.storage, error);
}

bool merge_request_parse(const char *program, int argc, char **argv, struct merge_request *request)
{
    *request = (struct merge_request){0};
    struct typed typed = {0};
    const struct cli_option options[] = {
        {'j', "jobs", "JOB[.STEP][,...]", "the jobs or steps to merge", AS_LIST(&typed.jobs)},
        {'p', "profile-dir", "DIR", "where their files are (default: Slurm's ProfileHDF5Dir)",
         AS_TEXT(&request->search.folder)},
        {0, "user", "USER", "look in this user's folder only", AS_TEXT(&request->search.user)},
        {'o', "output", "FILE", "for one job, in place of ./job_JOB.h5", AS_TEXT(&request->output)},
        {0, "remove", NULL, "remove each input once the job file is verified and synced",
         AS_FLAG(&request->options.remove_inputs)},
        {0, "ended", NULL, "the steps are over, so a file without samples will get none",
         AS_FLAG(&request->options.has_ended)},
        {0, "dry-run", NULL, "list what would be merged, and change nothing",
         AS_FLAG(&request->options.dry_run)},
        STORAGE_OPTIONS(&typed.storage),
        {0, "workers", "N", "processes that read and encode (default: one a core, up to 16)",
         AS_TEXT(&typed.workers)},
        {0, "all", NULL, "merge every job that has been quiet for --min-age",
         AS_FLAG(&request->all)},
        {0, "output-dir", "DIR", "with --all: write DIR/USER/job_JOB.h5",
         AS_TEXT(&request->output_folder)},
        {0, "min-age", "TIME",
         "with --all: such as 90s, 30m, 12h or 7d (default: " DEFAULT_MIN_AGE ")",
         AS_TEXT(&typed.min_age)},
        {0},
    };
    char usage[256];
    snprintf(usage, sizeof usage,
             "Usage: %s merge -j JOB[.STEP][,...] [OPTION...]\n"
             "  or:  %s merge --all --output-dir DIR [OPTION...]\n\n"
             "Merge a job's node-step files into one compressed job file, or add them to it.\n",
             program, program);
    if (!cli_parse(argc, argv, usage, options, &request->status))
        return false;
    struct error error;
    if (check_options(request, &typed, argv[optind], &error))
        return true;
    request->status = cli_wrong_usage("%s", error.message);
    return false;
}

void merge_request_free(struct merge_request *request)
{
    job_selection_free(&request->jobs);
    allowance_free(&request->allowance);
    array_free(&request->postponed);
}
