/*
 * The ranks of one step may record several commands in turn, so a node can have several journals
 * of it. The oldest of each node are filed together, and each later set becomes a step of its own.
 */
#include "h5tools/record/filing.h"

#include "h5tools/job/job.h"
#include "h5tools/job/recorded_facts.h"
#include "h5tools/merge/batch.h"
#include "h5tools/slurm/names.h"
#include "plugins/slurm/measurements.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PAUSE_MICROSECONDS 100000U
/* How many pauses to wait for a node whose ranks have not begun, and for another node's merge. */
#define LATE_NODE_PAUSES 30
#define CLAIM_PAUSES 1200
/* An older claim was left by a process that was killed. */
#define STALE_CLAIM_SECONDS 100

struct filing {
    const struct record_order *order;
    pid_t sampler;
    char *folder, *claim;
    struct job_choice step;
    struct node_step_files journals;
    bool has_own, is_over; /* Whether this node has one of them, and whether all have ended. */
    int64_t ranks;
    char *path; /* Of the job file, once a set of journals has gone into it. */
};

static bool list_journals(struct filing *filing, struct error *error)
{
    /* No user's folder has this name, so only the folder itself is listed. */
    const struct folder_search search = {filing->folder, ".",
                                         .jobs = &(struct job_selection){&filing->step, 1}};
    struct node_step_files all;
    node_step_files_free(&filing->journals);
    filing->has_own = false;
    filing->is_over = true;
    filing->ranks = 0;
    bool listed = node_step_files_find(&search, &all, error);
    for (size_t i = 0; listed && filing->is_over && i < all.count; i++) {
        const struct node_step_files *const taken = &filing->journals;
        if (taken->count > 0 && strcmp(taken->files[taken->count - 1].node, all.files[i].node) == 0)
            continue;
        struct journal *journal;
        const enum journal_status status = journal_open(all.files[i].path, &journal);
        filing->is_over = status != JOURNAL_ERROR_EMPTY;
        /* The folder may also hold what the site has recorded of the same step. */
        if (status == JOURNAL_OK && journal_attribute(journal, COMMAND_ATTRIBUTE)) {
            const struct journal_attribute *const restarts =
                journal_attribute(journal, "Restart Count");
            if ((restarts ? restarts->number : 0) == filing->order->launch.restarts) {
                const bool is_own = strcmp(all.files[i].node, filing->order->launch.node) == 0;
                filing->has_own |= is_own;
                filing->is_over =
                    (is_own && journal_contents(journal)->step.pid == (uint32_t)filing->sampler) ||
                    journal_is_final(journal);
                filing->ranks += (int64_t)journal_contents(journal)->table_count;
                listed = node_step_files_add(&filing->journals, all.files[i].path, "", error);
            }
        }
        journal_close(journal);
    }
    node_step_files_free(&all);
    return listed;
}

/* A merge takes a lock, but that does not reach other nodes on every file system. */
static bool claim(const struct filing *filing, struct error *error)
{
    for (int pause = 0;; pause++) {
        const int file = open(filing->claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file >= 0)
            return close(file) == 0 || fail_errno(error, "%s", filing->claim);
        if (errno != EEXIST || pause == CLAIM_PAUSES)
            return fail_errno(error, "%s", filing->claim);
        struct stat status;
        if (stat(filing->claim, &status) == 0 && time(NULL) - status.st_mtime > STALE_CLAIM_SECONDS)
            unlink(filing->claim);
        usleep(PAUSE_MICROSECONDS);
    }
}

/* Whether a file holds only other commands of the same run of this job. */
static bool can_be_added_to(const struct filing *filing, const char *path)
{
    const struct launch *const launch = &filing->order->launch;
    struct error ignored;
    struct job *job;
    bool can = job_open(&(struct job_request){.path = path}, &job, &ignored) &&
               job_id(job) == launch->job && !job_is_excerpt(job);
    for (size_t i = 0; can && i < job_node_count(job); i++) {
        struct node_attributes attributes;
        struct job_facts facts;
        recorded_facts_read(job, job_node(job, i), &facts);
        can = job_node_attributes(job, job_node(job, i), &attributes, &ignored) &&
              attributes.is_command && facts.earlier_runs == launch->restarts;
    }
    if (can) {
        struct sighting stored = job_sighting(job);
        stored.cluster = job_stored_cluster(job);
        const struct sighting own = {launch->cluster, .start = launch->start};
        can = kinship_of(&stored, &own) != ANOTHER_JOB;
    }
    job_close(job);
    return can;
}

/* The output, or else the first of NAME.2.h5, NAME.3.h5 and so on that loses nothing. */
static char *choose_path(const struct filing *filing, struct error *error)
{
    for (unsigned number = 1;; number++) {
        char *const path = numbered_file_name(filing->order->output, number, error);
        struct stat status;
        if (!path || lstat(path, &status) != 0 ||
            (S_ISREG(status.st_mode) && (status.st_size == 0 || can_be_added_to(filing, path))))
            return path;
        free(path);
    }
}

static bool is_step_taken(const struct filing *filing, const struct job *job, const char *step)
{
    for (size_t i = 0; job && i < job_node_count(job); i++)
        for (size_t k = 0; k < filing->journals.count; k++)
            if (strcmp(job_node(job, i)->step, step) == 0 &&
                strcmp(job_node(job, i)->name, filing->journals.files[k].node) == 0)
                return true;
    return false;
}

/* The journals' own step, or a made-up one if the job file has that step on their nodes. */
static struct job_choice choose_step(const struct filing *filing, const char *path)
{
    struct error ignored;
    struct job *job;
    struct job_choice choice = filing->step;
    job_open(&(struct job_request){.path = path}, &job, &ignored);
    for (uint32_t number = filing->order->launch.step;
         is_step_taken(filing, job, choice.step.text);) {
        number = FIRST_MADE_UP_NUMBER + (number + 1) % FIRST_MADE_UP_NUMBER;
        snprintf(choice.step.text, sizeof choice.step.text, "%" PRIu32, number);
    }
    job_close(job);
    return choice;
}

/* A journal's name says which step it is of. */
static bool rename_journals(struct filing *filing, const struct job_choice *step,
                            struct error *error)
{
    struct node_step_files renamed = {0};
    bool done = true;
    for (size_t i = 0; done && i < filing->journals.count; i++) {
        const struct node_step_file *const file = &filing->journals.files[i];
        char *const path =
            format_text(error, "%sjournal.%" PRIu32 "_%s_%s%s", filing->folder, step->job,
                        step->step.text, file->node, strrchr(file->path, '.'));
        done = path && (rename(file->path, path) == 0 || fail_errno(error, "%s", path)) &&
               node_step_files_add(&renamed, path, "", error);
        free(path);
    }
    node_step_files_free(done ? &filing->journals : &renamed);
    if (done)
        filing->journals = renamed;
    return done;
}

static void pass_on_warning(void *filing, const char *line)
{
    struct error error;
    error_set(&error, "%s", line);
    ((struct filing *)filing)->order->warn(&error);
}

static bool merge_journals(struct filing *filing, const char *path, struct error *error)
{
    struct job_choice step = choose_step(filing, path);
    if (strcmp(step.step.text, filing->step.step.text) != 0 &&
        !rename_journals(filing, &step, error))
        return false;
    struct cluster cluster = {.is_read = true};
    snprintf(cluster.name, sizeof cluster.name, "%s", filing->order->launch.cluster);
    struct merge_options options = {.cluster = &cluster,
                                    .remove_inputs = true,
                                    .has_ended = true,
                                    .listener = {.warn = pass_on_warning, .context = filing}};
    struct merge_worker worker = {.options = &options};
    const struct merge_job job = {filing->step.job, filing->journals.files, filing->journals.count,
                                  path, &(struct job_selection){&step, 1}};
    struct merge_result result;
    const bool merged = (options.pool = pool_create_inline(batch_work, &worker, error)) &&
                        merge_job(&job, &options, &result, error) &&
                        (result.has_output || fail(error, "%s: was not written", path));
    pool_destroy(options.pool);
    return merged;
}

static bool await_late_nodes(struct filing *filing, struct error *error)
{
    for (int pause = 0; list_journals(filing, error); pause++) {
        if (!filing->is_over || !filing->has_own || pause == LATE_NODE_PAUSES ||
            filing->ranks >= filing->order->launch.ranks)
            return true;
        usleep(PAUSE_MICROSECONDS);
    }
    return false;
}

/* A merge can succeed and still keep a journal, such as a damaged one, so that ends the loop. */
static bool merge_ended_sets(struct filing *filing, struct error *error)
{
    while (filing->is_over && filing->journals.count > 0) {
        if (!(filing->path || (filing->path = choose_path(filing, error))) ||
            !merge_journals(filing, filing->path, error))
            return fail_within(error, "the samples stay in %s", filing->journals.files->path);
        for (size_t i = 0; i < filing->journals.count; i++)
            if (access(filing->journals.files[i].path, F_OK) == 0)
                return true;
        if (!list_journals(filing, error))
            return false;
    }
    return true;
}

static bool file_journals(struct filing *filing, struct error *error)
{
    const struct launch *const launch = &filing->order->launch;
    if (!await_late_nodes(filing, error))
        return false;
    if (!filing->is_over)
        return true;
    /* In a step of several nodes, another node has merged this one's journal. */
    if (!filing->has_own)
        return launch->ranks > launch->ranks_on_node ||
               fail(error, "there is no profile, since its journal is gone or empty");
    if (!claim(filing, error))
        return false;
    const bool filed =
        list_journals(filing, error) && (!filing->has_own || merge_ended_sets(filing, error));
    unlink(filing->claim);
    if (filed && filing->path)
        filing->order->present(filing->order, filing->path);
    return filed;
}

bool filing_run(const struct record_order *order, pid_t sampler, struct error *error)
{
    struct filing filing = {order, sampler, .step.job = order->launch.job};
    snprintf(filing.step.step.text, sizeof filing.step.step.text, "%" PRIu32, order->launch.step);
    const bool filed = (filing.folder = order_folder(order, error)) &&
                       (filing.claim = format_text(error, "%s.%s.claim", filing.folder,
                                                   basename(order->output))) &&
                       file_journals(&filing, error);
    node_step_files_free(&filing.journals);
    free(filing.folder);
    free(filing.claim);
    free(filing.path);
    return filed;
}
