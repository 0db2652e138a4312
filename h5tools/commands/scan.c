#include "h5tools/site/scan.h"
#include "h5tools/base/parse.h"
#include "h5tools/commands/accounting.h"
#include "h5tools/commands/warnings.h"
#include "h5tools/output/record_rows.h"
#include "h5tools/site/print.h"
#include "h5tools/site/row.h"
#include "h5tools/site/store.h"
#include "h5tools/site/unprofiled.h"
#include "h5tools/site/upgrade.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TOP 20U

static const char usage[] =
    "Usage: h5prof scan [PATH...] [OPTION...]\n"
    "\n"
    "List the jobs and users to look at, worst first, with evidence and advice. A PATH\n"
    "is a job file, a node-step file, a folder with any of these below it, or the text\n"
    "of '" DARSHAN_COMMAND "' (- for standard input).\n"
    "\n"
    "With no PATH, answer from the --database alone, or else read the site's ArchiveDir\n"
    "and Slurm's profile folder.\n";

struct order {
    struct scan_request request;
    const char *database;
    struct printing printing;
    struct warnings warnings;
};

static bool parse_thresholds(const char *text, void *thresholds, struct error *error)
{
    return thresholds_parse(text, thresholds, error);
}

static bool parse_time(const char *text, void *time, struct error *error)
{
    int64_t epoch;
    if (!parse_date(text, &epoch, error))
        return false;
    *(double *)time = (double)epoch;
    return true;
}

static bool parse_top(const char *text, void *top, struct error *error)
{
    uint64_t count = SIZE_MAX;
    const bool parsed =
        strcmp(text, "all") == 0 || parse_unsigned(text, 0, UINT32_MAX, &count, error);
    *(size_t *)top = count > 0 ? (size_t)count : SIZE_MAX;
    return parsed;
}

static bool parse_grouping(const char *text, void *target, struct error *error)
{
    enum grouping *const by = target;
    for (*by = 0; *by <= BY_JOB; ++*by)
        if (strcmp(text, grouping_name(*by)) == 0)
            return true;
    return fail(error, "'%s' is not job, user, account or partition", text);
}

static bool parse_format(const char *text, void *target, struct error *error)
{
    struct order *const order = target;
    order->request.filter.is_for_page = strcmp(text, "html") == 0;
    return order->request.filter.is_for_page ||
           sink_parse_format(text, &order->printing.format, error) ||
           fail(error, "'%s' is not a format: give table, csv, json or html", text);
}

/* Warnings about the results */

static void name_missing_jobs(struct database *database, const struct job_selection *jobs)
{
    for (size_t i = 0; jobs && i < jobs->count; i++) {
        const uint32_t id = jobs->choices[i].job;
        sqlite3_stmt *const row =
            database_query(database, "SELECT count(*) FROM chosen WHERE job = ?", "i", (int64_t)id);
        if (database_next(database, row) && row_real(row, 0) == 0 &&
            job_selection_is_first(jobs, i))
            cli_say("found no job %" PRIu32, id);
    }
}

static void name_incomplete_logs(struct database *database)
{
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT DISTINCT job FROM darshan_logs AS logs WHERE NOT complete AND EXISTS (SELECT 1 FROM"
        " chosen WHERE job = logs.job AND NOT complete AND (job != 0 OR path = logs.path)) ORDER "
        "BY job",
        "");
    while (database_next(database, row))
        cli_say("job %s: its Darshan log is incomplete, so its bytes, files and I/O time are "
                "lower bounds",
                row_text(row, 0));
}

/*
 * Warns of stored jobs that were judged by other thresholds, since only scanning their files again
 * can change that. With the default thresholds, it warns only if the jobs' thresholds differ from
 * each other.
 */
static void count_judged_otherwise(struct database *database, const struct thresholds *thresholds)
{
    const struct thresholds defaults = thresholds_default();
    const struct thresholds_text wanted = thresholds_text(thresholds);
    sqlite3_stmt *row =
        database_query(database, "SELECT 1 FROM settings WHERE thresholds != ?", "t", wanted.text);
    if (!database_next(database, row))
        return;
    row = database_query(
        database,
        "SELECT total(thresholds != ?), count(DISTINCT settings_key) > 1 AND"
        " min(thresholds) != max(thresholds) FROM chosen JOIN settings USING (settings_key)",
        "t", wanted.text);
    if (database_next(database, row) && row_real(row, 0) > 0 &&
        (row_real(row, 1) > 0 || strcmp(wanted.text, thresholds_text(&defaults).text) != 0))
        cli_say("%.0f of these jobs had other thresholds when they were stored; scan their files "
                "to apply the present ones",
                row_real(row, 0));
}

/* Answering */

static bool print_jobs(const struct printing *printing, struct error *error)
{
    struct sink *const sink = sink_open(printing->format, NULL, printing->output, error);
    if (sink)
        record_add_columns(sink, printing->format);
    return sink_close(
        sink, sink && rows_print(printing->database, printing->top, sink, printing->format, error),
        error);
}

static bool print(const struct printing *printing, struct error *error)
{
    const bool is_page = printing->filter->is_for_page;
    if (!is_page && printing->by == BY_JOB && printing->format != SINK_TABLE)
        return print_jobs(printing, error);
    struct totals totals;
    const bool printed = totals_add_up(printing->database, printing->filter, &totals, error) &&
                         (is_page                  ? scan_print_page
                          : printing->by == BY_JOB ? scan_print_table
                                                   : scan_print_groups)(printing, &totals, error);
    totals_free(&totals);
    return printed;
}

/* Uses one transaction, so that the output shows the database as it was at one moment. */
static bool answer(const struct order *order, struct database *database, bool has_scanned,
                   struct error *error)
{
    const struct scan_request *const request = &order->request;
    struct output output;
    struct printing printing = order->printing;
    printing.database = database;
    printing.output = &output;
    printing.filter = &request->filter;
    printing.has_scanned = has_scanned;
    if (!printing.top)
        printing.top =
            request->filter.is_for_page || printing.format == SINK_TABLE ? DEFAULT_TOP : SIZE_MAX;
    database_choose(database, &request->filter, has_scanned);
    database_begin_reading(database);
    name_missing_jobs(database, request->filter.jobs);
    if (has_scanned)
        name_incomplete_logs(database);
    count_judged_otherwise(database, &request->reader.options.thresholds);
    return database_check(database, error) && output_open_text(&output, NULL, error) &&
           output_finish(&output, print(&printing, error), error);
}

/*
 * Only a page shows the jobs without a profile, and a database keeps them for later pages. A user's
 * own database has no need of the whole cluster's jobs, so only root's scan runs sacct to fill one.
 */
static bool take_unprofiled(const struct order *order, struct database *database,
                            struct error *error)
{
    const struct scan_filter *const filter = &order->request.filter;
    const struct unprofiled_request request = {
        order->request.sacct, &order->request.reader.options.thresholds,
        .is_for_page = filter->is_for_page,
        .may_ask = !filter->jobs && (filter->is_for_page || geteuid() == 0),
        .period = filter->is_for_page ? filter->period
                                      : (struct period){-(double)INFINITY, (double)INFINITY}};
    return !(filter->is_for_page || order->database) || unprofiled_store(database, &request, error);
}

static enum exit_status scan_and_answer(struct order *order)
{
    struct scan_request *const request = &order->request;
    const bool scans = request->paths || !order->database;
    /* With a database, measure every job, even one that ended before --since. */
    request->reader.options.since =
        order->database ? -(double)INFINITY : request->filter.period.since;
    request->reader.options.expects_running_steps = !request->paths;
    struct error error;
    struct pool *const pool = pool_create(request->workers, scan_read, &request->reader, &error);
    order->warnings.progress = progress_start(stderr, "Scanning");
    request->on_unreadable = warn_of_unreadable;
    request->context = &order->warnings;
    request->progress = &order->warnings.progress;
    struct database database = {0};
    /*
     * The site's Sacct setting is ignored here, so that a report from the database alone needs
     * neither Slurm nor write access.
     */
    const bool amends = !scans && (request->sacct->asks || request->sacct->file);
    bool done = pool &&
                database_open(order->database,
                              scans    ? DATABASE_SCAN
                              : amends ? DATABASE_AMEND
                                       : DATABASE_READ,
                              &database, &error) &&
                (!scans || scan_run(request, pool, &database, &error));
    pool_destroy(pool);
    progress_clear(&order->warnings.progress);
    if (done && amends)
        done = store_late_accounting(&database, &request->filter, request->sacct, &error);
    done = done && (!database.was_upgraded || upgrade_finish(&database, &error)) &&
           (!(scans || amends) || take_unprofiled(order, &database, &error)) &&
           answer(order, &database, scans, &error);
    database_close(&database);
    if (!done)
        return cli_failed(&error);
    return order->warnings.any ? EXIT_SOME_UNREADABLE : EXIT_DONE;
}

static enum exit_status choose_whole_jobs(struct accounting_source *sacct, const char *text,
                                          struct job_selection *jobs)
{
    const enum exit_status status = accounting_select(sacct, text, jobs);
    for (size_t i = 0; i < jobs->count; i++)
        if (*jobs->choices[i].step.text)
            return cli_wrong_usage("scan judges whole jobs, so -j takes no step: '%s'", text);
    return status;
}

static enum exit_status run_scan(int argc, char **argv)
{
    struct order order = {.request.filter.period = {-(double)INFINITY, (double)INFINITY},
                          .printing = {.format = SINK_TABLE, .by = BY_JOB}};
    struct scan_request *const request = &order.request;
    struct site site;
    struct error error;
    /* An error in the site file is reported only after the options, so that --help still works. */
    const bool has_site = site_read(&site, &error) &&
                          thresholds_of_site(&site, &request->reader.options.thresholds, &error);
    const char *job_list = NULL;
    struct accounting_source sacct = {.say = cli_say, .in_rounds = true};
    const struct cli_option options[] = {
        {'j', "jobs", "JOB,...", "only these jobs", AS_LIST(&job_list)},
        {0, "user", "USER", "only this user's jobs", AS_TEXT(&request->filter.user)},
        {0, "since", "DATE", "only jobs that ended then or later (2024-03-01)",
         AS_PARSED(parse_time, &request->filter.period.since)},
        {0, "until", "DATE", "only jobs that ended before then (2024-04-01)",
         AS_PARSED(parse_time, &request->filter.period.until)},
        {0, "by", "job|user|account|partition", "what each row stands for (default: job)",
         AS_PARSED(parse_grouping, &order.printing.by)},
        {0, "top", "N", "only the worst N, or all (default: 20, but all in CSV and JSON)",
         AS_PARSED(parse_top, &order.printing.top)},
        {0, "format", "table|csv|json|html", "the default is table",
         AS_PARSED(parse_format, &order)},
        {0, "threshold", "FLAG=VALUE,...", "change a threshold; FLAG=off turns a flag off",
         AS_PARSED(parse_thresholds, &request->reader.options.thresholds)},
        {0, "database", "FILE", "keep the records in SQLite, and read only what has changed",
         AS_TEXT(&order.database)},
        ACCOUNTING_OPTIONS(&sacct),
        WORKERS_OPTION(&request->workers, "read jobs"),
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status)) {
        if (status == EXIT_DONE) {
            puts("\nThresholds, with their defaults:");
            thresholds_describe(stdout);
        }
        return status;
    }
    if (!has_site)
        return cli_failed(&error);
    if (optind == argc && !*site.archive && !order.database)
        return cli_wrong_usage("scan takes a file or folder to read; try 'h5prof scan --help'");
    if (request->filter.period.until <= request->filter.period.since)
        return cli_wrong_usage("--until must be later than --since");
    if (order.database && !*order.database)
        return cli_wrong_usage("--database: the file's name is empty");
    struct job_selection jobs = {0};
    request->paths = optind < argc ? argv + optind : NULL;
    request->filter.jobs = job_list ? &jobs : NULL;
    request->sacct = &sacct;
    status = job_list ? choose_whole_jobs(&sacct, job_list, &jobs) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = scan_and_answer(&order);
    accounting_free(&sacct.known);
    job_selection_free(&jobs);
    return status;
}

const struct command command_scan = {"scan", "list the jobs and users to look at", run_scan};
