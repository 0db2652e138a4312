/* Reading the merge command's options. Declared in merge_request.h. */
#include "h5tools/commands/merge/request.h"

#include "h5tools/base/parse.h"
#include "h5tools/commands/merge/crew.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/storage_options.h"

#include <string.h>

/* A running step writes nothing for hours, but then its file is unreadable, and so is kept. */
#define DEFAULT_MIN_AGE "1h"

enum {
    OPTION_USER = STORAGE_OPTION_END,
    OPTION_REMOVE,
    OPTION_DRY_RUN,
    OPTION_WORKERS,
    OPTION_ALL,
    OPTION_OUTPUT_DIR,
    OPTION_MIN_AGE,
};

static const struct option long_options[] = {
    {"jobs", required_argument, NULL, 'j'},
    {"profile-dir", required_argument, NULL, 'p'},
    {"user", required_argument, NULL, OPTION_USER},
    {"output", required_argument, NULL, 'o'},
    {"remove", no_argument, NULL, OPTION_REMOVE},
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
    STORAGE_LONG_OPTIONS,
    {"workers", required_argument, NULL, OPTION_WORKERS},
    {"all", no_argument, NULL, OPTION_ALL},
    {"output-dir", required_argument, NULL, OPTION_OUTPUT_DIR},
    {"min-age", required_argument, NULL, OPTION_MIN_AGE},
    {"help", no_argument, NULL, 'h'},
    {0},
};

void merge_request_print_help(const char *program)
{
    printf("Usage: %s merge -j JOB[.STEP][,...] [OPTION...]\n"
           "  or:  %s merge --all --output-dir DIR [OPTION...]\n\n",
           program, program);
    puts(
        "Merge a job's node-step files into one compressed job file, or add them to it.\n\n"
        "Options:\n"
        "  -j, --jobs JOB[.STEP][,...]  the jobs or steps to merge\n"
        "  -p, --profile-dir DIR   where their files are (default: Slurm's ProfileHDF5Dir)\n"
        "      --user USER         look in this user's folder only\n"
        "  -o, --output FILE       for one job, in place of ./job_JOB.h5\n"
        "      --remove            remove each input once the job file is verified and synced\n"
        "      --dry-run           list what would be merged, and change nothing\n" STORAGE_HELP
        "      --workers N         processes that read and encode (default: one a core, up to 16)\n"
        "      --all               merge every job that has been quiet for --min-age\n"
        "      --output-dir DIR    with --all: write DIR/USER/job_JOB.h5\n"
        "      --min-age TIME      with --all: such as 90s, 30m, 12h or 7d "
        "(default: " DEFAULT_MIN_AGE ")\n"
        "  -h, --help              show this help");
}

struct typed {
    const char *jobs, *workers, *min_age;
    struct storage_options storage;
};

static bool take_option(struct merge_request *request, struct typed *typed, int option)
{
    switch (option) {
    case 'j':
        return cli_take_list("-j", &typed->jobs);
    case 'p':
        request->search.folder = optarg;
        return true;
    case OPTION_USER:
        request->search.user = optarg;
        return true;
    case 'o':
        request->output = optarg;
        return true;
    case OPTION_REMOVE:
        request->options.remove_inputs = true;
        return true;
    case OPTION_DRY_RUN:
        request->options.dry_run = true;
        return true;
    case OPTION_WORKERS:
        typed->workers = optarg;
        return true;
    case OPTION_ALL:
        request->all = true;
        return true;
    case OPTION_OUTPUT_DIR:
        request->output_folder = optarg;
        return true;
    case OPTION_MIN_AGE:
        typed->min_age = optarg;
        return true;
    case 'h':
        request->wants_help = true;
        return true;
    default:
        return storage_take_option(&typed->storage, option);
    }
}

static bool check_all(struct merge_request *request, const struct typed *typed, struct error *error)
{
    if (typed->jobs || request->output)
        return fail(error, "--all cannot go with %s", typed->jobs ? "-j" : "-o; use --output-dir");
    if (!request->output_folder || !*request->output_folder)
        return fail(error, "--all needs --output-dir DIR");
    request->options.on_behalf = request->options.skips_finished_jobs = true;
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
                          error);
}

bool merge_request_parse(int argc, char **argv, struct merge_request *request)
{
    *request = (struct merge_request){0};
    struct typed typed = {0};
    for (int option; (option = cli_next_option(argc, argv, long_options)) != OPTIONS_END;)
        if (!take_option(request, &typed, option))
            return false;
    struct error error;
    if (request->wants_help || check_options(request, &typed, argv[optind], &error))
        return true;
    cli_say("%s", error.message);
    return false;
}

void merge_request_free(struct merge_request *request)
{
    job_selection_free(&request->jobs);
}
