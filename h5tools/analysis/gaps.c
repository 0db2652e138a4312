#include "h5tools/analysis/gaps.h"

#include "h5tools/slurm/ending.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* A shell that only waits uses far less than this share of one CPU. */
#define WAITING_SHELL_LOAD 0.01
/*
 * Time without samples counts as lost if it is over this share of the run, and also longer than a
 * sampling interval plus the time that a launch takes.
 */
#define LEAST_SHARE_OF_RUN 0.1
#define LAUNCH_SECONDS 5.0
/* A journal that lags by less than this share of the run hardly changes any figure. */
#define LEAST_LAG_SHARE 0.02
/* Slurm's default, used for a job that has too few samples to show its own interval. */
#define USUAL_INTERVAL_SECONDS 30.0

struct search {
    const struct job *job;
    const struct outline *outline;
    struct gaps *gaps;
    double sampling_interval; /* Of the tasks. 0 if unknown. */
    const struct job_facts *facts;
    struct ending_evidence evidence;
    /* The numbered steps in their order. */
    ARRAY(const struct step *) numbered;
};

bool batch_is_idle(const struct outline *outline)
{
    const struct node_step_outline *const batch = outline->batch;
    return !batch || batch->task_count == 0 ||
           outline->tasks.items[batch->first_task].cpu_seconds <
               WAITING_SHELL_LOAD * span_seconds(batch->span);
}

/* Takes over `gap.node`, which is NULL after a failure unless the gap is a whole step. */
static bool add_gap(struct gaps *gaps, const char *step, struct gap gap, struct error *error)
{
    gaps->has_loss |= gap_is_loss(&gap);
    gaps->is_running |= gap.cause == GAP_RUNNING || gap.cause == GAP_SILENT;
    gaps->has_lost_step |= gap.cause == GAP_ABSENT_STEP;
    if ((gap.node || gap.cause == GAP_ABSENT_STEP) && (gap.step = copy_text(step, error)) &&
        array_push(&gaps->all, gap, error))
        return true;
    free(gap.step);
    free(gap.node);
    return false;
}

static bool add_node_gap(struct gaps *gaps, const char *step, const char *node,
                         enum gap_cause cause, double cpu_seconds, struct error *error)
{
    /*
     * The batch and extern steps hold no CPUs of their own, so only a numbered step's gap puts its
     * node in doubt.
     */
    if (cause != GAP_TOO_SHORT && step_is_numbered(step) &&
        !name_list_append(&gaps->doubtful_nodes, node, error))
        return false;
    return add_gap(gaps, step,
                   (struct gap){cause, NULL, copy_text(node, error), true, cpu_seconds, 0}, error);
}

static bool is_long(const struct search *search, double seconds)
{
    return seconds > LEAST_SHARE_OF_RUN * span_seconds(search->outline->span) &&
           seconds > search->sampling_interval + LAUNCH_SECONDS;
}

static const struct node_step_outline *node_steps_of(const struct search *search,
                                                     const struct step *step)
{
    return search->outline->node_steps.items + step->first_node_step;
}

/* Whether a node-step is over */

static bool lacks_end(const struct node_step_outline *node_step)
{
    return node_step->node->state == NODE_RUNNING || node_step->attributes.is_cut_short;
}

static struct step_trace trace_of(const struct node_step_outline *node_step)
{
    const double start = node_step->began ? (double)node_step->began : UNKNOWN_TIME;
    const double end = fmax(start, (double)node_step->span.end);
    return (struct step_trace){.is_closed = node_step->has_tables && !lacks_end(node_step),
                               .started = start,
                               .written = end,
                               .lasted = end - start + KILLING_SECONDS,
                               .began_at = start,
                               .closed_by = end};
}

static struct ending_evidence gather_evidence(const struct outline *outline,
                                              const struct job_facts *facts)
{
    struct ending_evidence evidence = {.now = (double)time(NULL)};
    if (state_is_final(facts->state))
        evidence.run_ended_at = (double)MAX(MAX(facts->end, outline->span.end), 1);
    ending_note_change(&evidence, (double)outline->span.end);
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        const struct step_trace trace = trace_of(node_step);
        if (step_spans_job(node_step->node->step))
            ending_note_trace(&evidence, node_step->node->step, &trace);
    }
    return evidence;
}

static enum step_ending ending_of(const struct search *search,
                                  const struct node_step_outline *node_step)
{
    const struct step_trace trace = trace_of(node_step);
    return step_ending_of(&search->evidence, &trace);
}

/* Node-steps from journals */

/* The time between the samples of the most often sampled task. */
static double usual_interval(const struct outline *outline)
{
    double interval = USUAL_INTERVAL_SECONDS;
    uint64_t most_rows = 1;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (task->rows > most_rows) {
            most_rows = task->rows;
            interval = (double)(task->times.last - task->times.first) / (double)(most_rows - 1);
        }
    }
    return interval;
}

static bool judge_journal(const struct search *search, const struct node_step_outline *node_step,
                          double interval, struct error *error)
{
    const struct span run = search->outline->span;
    struct gaps *const gaps = search->gaps;
    const char *const step = node_step->node->step, *const node = node_step->node->name;
    struct gap gap = {.is_node_named = true, .until = MAX(node_step->span.end, node_step->began)};
    const double lag = (double)(run.end - gap.until);
    /*
     * From Slurm 25.05 the extern step has no process and so no rows, and its journal cannot lag.
     */
    const bool is_sampled = node_step->task_count > 0 || !step_is_extern(step);
    const bool is_behind = is_sampled && lacks_end(node_step) &&
                           lag > 2 * interval + LAUNCH_SECONDS &&
                           lag > LEAST_LAG_SHARE * span_seconds(run);
    const bool lacks_rows = node_step->attributes.lost_rows > 0;
    if ((lacks_rows || (is_behind && node_step->is_numbered)) &&
        !(name_list_append(&gaps->doubtful_nodes, node, error) &&
          name_list_append(&gaps->uneven_steps, step, error)))
        return false;
    if (lacks_rows &&
        !add_gap(gaps, step, (struct gap){GAP_LOST_ROWS, NULL, copy_text(node, error), true, 0, 0},
                 error))
        return false;
    if (!lacks_end(node_step))
        return true;
    const enum step_ending ending = ending_of(search, node_step);
    const bool has_died = node_step->attributes.is_cut_short || ending == STEP_IS_OVER ||
                          (ending == STEP_IS_ENDING && is_behind);
    gap.cause = has_died ? GAP_CUT_SHORT : is_behind ? GAP_SILENT : GAP_RUNNING;
    if (node_step->is_numbered && node_step->task_count == 0 && node_step->began)
        gap.cpu_seconds = node_step->cpus * fmax((double)(run.end - node_step->began), 0);
    gap.node = copy_text(node, error);
    return add_gap(gaps, step, gap, error);
}

static bool judge_journals(const struct search *search, struct error *error)
{
    const struct outline *const outline = search->outline;
    const double interval = usual_interval(outline);
    for (size_t i = 0; i < outline->node_steps.count; i++)
        if (!judge_journal(search, &outline->node_steps.items[i], interval, error))
            return false;
    return true;
}

/* Node-steps without task samples */

/* What the nodes of one step show when taken together. */
struct witness {
    bool has_tables;
    int64_t first_sample; /* Of a task that was sampled again later. 0 if there is none. */
    int64_t latest_end;   /* When the next step began, or else when the job ended. */
};

static enum gap_cause judge_node_step(const struct search *search,
                                      const struct node_step_outline *node_step,
                                      const struct witness *witness)
{
    const struct outline *const outline = search->outline;
    if (node_step->has_tables) {
        /* Its file was closed, so its own series show how long it ran. */
        const bool outlasts_others =
            witness->first_sample &&
            (double)(node_step->span.end - witness->first_sample) > LAUNCH_SECONDS;
        return outlasts_others || is_long(search, span_seconds(node_step->span)) ? GAP_UNPROFILED
                                                                                 : GAP_TOO_SHORT;
    }
    if (node_step->node->state == NODE_UNFINISHED && !witness->first_sample &&
        ending_of(search, node_step) == STEP_MAY_RUN)
        return GAP_UNFINISHED;
    if (witness->first_sample || witness->has_tables)
        return GAP_DIED;
    /*
     * No node has a sample. If the script then sat idle for long, it was waiting for this step,
     * which should therefore have had samples.
     */
    const double seconds = node_step->began ? (double)(witness->latest_end - node_step->began) : 0;
    return is_long(search, seconds) && (node_step == outline->batch || batch_is_idle(outline))
               ? GAP_DIED
               : GAP_TOO_SHORT;
}

static bool find_empty_node_steps(const struct search *search, const struct step *step,
                                  int64_t latest_end, struct error *error)
{
    const struct outline *const outline = search->outline;
    const struct node_step_outline *const node_steps = node_steps_of(search, step),
                                          *const end = node_steps + step->node_step_count;
    struct witness witness = {.latest_end = latest_end};
    for (const struct node_step_outline *node_step = node_steps; node_step < end; node_step++)
        witness.has_tables |=
            node_step->has_tables && node_step->task_count == 0 && !lacks_end(node_step);
    for (size_t i = step->first_task; i < step->first_task + step->task_count; i++)
        if (outline->tasks.items[i].times.last > outline->tasks.items[i].times.first)
            witness.first_sample = outline->tasks.items[i].times.first;

    for (const struct node_step_outline *node_step = node_steps; node_step < end; node_step++) {
        /*
         * If it has tables, it is in the outline's `overtaken`, and counts among the unread nodes.
         */
        const bool is_unreadable = node_step->node->state == NODE_UNREADABLE &&
                                   (!node_step->has_tables || lacks_end(node_step));
        /* In a job that profiles no task at all, a node without task samples lacks nothing. */
        if (!is_unreadable && (node_step->task_count > 0 || lacks_end(node_step) ||
                               (node_step->has_tables && !outline->has_series[SERIES_KIND_TASKS])))
            continue;
        const double seconds = node_step->has_tables ? span_seconds(node_step->span)
                                                     : fmin((double)(latest_end - node_step->began),
                                                            search->sampling_interval);
        if (!add_node_gap(search->gaps, step->name, node_step->node->name,
                          is_unreadable ? GAP_UNREADABLE
                                        : judge_node_step(search, node_step, &witness),
                          node_step->is_numbered ? node_step->cpus * fmax(seconds, 0) : 0, error))
            return false;
    }
    return true;
}

/* Nodes without a file */

static size_t length_of_stem(const char *node)
{
    size_t length = strlen(node);
    while (length > 0 && isdigit((unsigned char)node[length - 1]))
        length--;
    return length;
}

/* Slurm orders a step's nodes by name, so the two that are missing between n3 and n6 are n4 and n5.
 */
static bool fill_numbers(struct gaps *gaps, const char *step, const char *before, const char *after,
                         int64_t count, bool *is_filled, struct error *error)
{
    const size_t stem = length_of_stem(before), digits = strlen(before) - stem;
    const int64_t number = strtoll(before + stem, NULL, 10);
    *is_filled = digits > 0 && digits < 10 && count <= MAX_NODE_TABLES &&
                 stem == length_of_stem(after) && memcmp(before, after, stem) == 0 &&
                 strtoll(after + stem, NULL, 10) == number + count + 1;
    for (int64_t i = 1; *is_filled && i <= count; i++) {
        char *const name =
            format_text(error, "%.*s%0*" PRId64, (int)stem, before, (int)digits, number + i);
        if (!add_gap(gaps, step, (struct gap){GAP_ABSENT, NULL, name, true, 0, 0}, error))
            return false;
    }
    return true;
}

static bool add_absent_nodes(struct gaps *gaps, const char *step,
                             const struct node_step_outline *before,
                             const struct node_step_outline *after, int64_t count,
                             struct error *error)
{
    bool is_filled = false;
    if (before &&
        !fill_numbers(gaps, step, before->node->name, after->node->name, count, &is_filled, error))
        return false;
    if (is_filled)
        return true;
    char *const place =
        format_text(error, "%" PRId64 " node%s %s %s%s%s", count, count == 1 ? "" : "s",
                    before ? "between" : "before", before ? before->node->name : "",
                    before ? " and " : "", after->node->name);
    return add_gap(gaps, step, (struct gap){GAP_ABSENT, NULL, place, false, 0, 0}, error);
}

static int compare_indices(const void *left, const void *right)
{
    const int64_t a = (*(const struct node_step_outline *const *)left)->attributes.index;
    const int64_t b = (*(const struct node_step_outline *const *)right)->attributes.index;
    return (a > b) - (a < b);
}

/*
 * Unreadable nodes also leave holes among a step's node indices. Indices follow the order of the
 * names, so count the unreadable nodes whose names lie between these two.
 */
static int64_t count_unread(const struct search *search, const char *step,
                            const struct node_step_outline *before,
                            const struct node_step_outline *after)
{
    int64_t count = 0;
    for (size_t i = 0; i < job_unread_count(search->job); i++) {
        const struct unread_node *const node = job_unread(search->job, i);
        count += strcmp(node->step, step) == 0 &&
                 (!before || strverscmp(before->node->name, node->name) < 0) &&
                 (!after || strverscmp(node->name, after->node->name) < 0);
    }
    return count;
}

/*
 * If tasks were dealt out to the nodes in turn, a missing last node leaves holes in the task ids.
 */
static bool lacks_task_ids(const struct outline *outline, const struct step *step)
{
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (size_t i = step->first_task; i < step->first_task + step->task_count; i++) {
        lowest = MIN(lowest, outline->tasks.items[i].id);
        highest = MAX(highest, outline->tasks.items[i].id);
    }
    return step->task_count > 0 && highest - lowest >= step->tasks_launched;
}

/* The missing node may be any node that has files in other steps but none in this one. */
static bool doubt_other_nodes(const struct search *search, const struct step *step,
                              struct error *error)
{
    const struct outline *const outline = search->outline;
    for (size_t first = 0, count; first < outline->node_steps.count; first += count) {
        const struct node_step_outline *const *const node_steps = outline->by_node + first;
        bool is_in_step = false;
        count = node_steps_on_node(node_steps, outline->node_steps.count - first);
        for (size_t i = 0; i < count; i++)
            is_in_step |= &outline->steps.items[node_steps[i]->step] == step;
        if (!is_in_step &&
            !name_list_append(&search->gaps->doubtful_nodes, node_steps[0]->node->name, error))
            return false;
    }
    return true;
}

static bool find_absent_nodes(const struct search *search, const struct step *step,
                              struct error *error)
{
    struct gaps *const gaps = search->gaps;
    const size_t known = gaps->all.count, count = step->node_step_count;
    const struct node_step_outline **const order =
        allocate(count, sizeof(const struct node_step_outline *), error);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = node_steps_of(search, step) + i;
    qsort(order, count, sizeof(const struct node_step_outline *), compare_indices);
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const struct node_step_outline *const before = i > 0 ? order[i - 1] : NULL;
        int64_t holes = MIN(order[i]->attributes.index, MAX_GROUP_MEMBERS) -
                        (before ? MAX(before->attributes.index, -1) + 1 : 0);
        if (holes > 0 && (holes -= count_unread(search, step->name, before, order[i])) > 0)
            done = add_absent_nodes(gaps, step->name, before, order[i], holes, error);
    }
    if (done && gaps->all.count == known && lacks_task_ids(search->outline, step) &&
        count_unread(search, step->name, NULL, NULL) == 0)
        done = add_gap(
            gaps, step->name,
            (struct gap){GAP_ABSENT, NULL,
                         format_text(error, "a node after %s", order[count - 1]->node->name), false,
                         0, 0},
            error);
    free(order);
    return done && (gaps->all.count == known || doubt_other_nodes(search, step, error));
}

/* Steps without a file */

static int64_t began(const struct search *search, const struct step *step)
{
    return node_steps_of(search, step)->began;
}

/*
 * A step that fails to launch uses up a number too, so a missing number counts as a lost step only
 * if time went by between its neighbours.
 */
static bool find_absent_step(const struct search *search, const struct step *before,
                             const struct step *step, struct error *error)
{
    const struct outline *const outline = search->outline;
    const long long number = before ? strtoll(before->name, NULL, 10) + 1 : 0;
    const int64_t since =
        !before ? outline->span.start : MAX(before->span.end, began(search, before));
    char name[24];
    snprintf(name, sizeof name, "%lld", number);
    if (number >= strtoll(step->name, NULL, 10) || count_unread(search, name, NULL, NULL) > 0 ||
        !is_long(search, (double)(began(search, step) - since)))
        return true;
    return add_gap(search->gaps, name, (struct gap){.cause = GAP_ABSENT_STEP}, error);
}

static bool has_unread_numbered_step(const struct job *job)
{
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (step_is_numbered(job_unread(job, i)->step))
            return true;
    return false;
}

/*
 * The files cannot show that a job's last steps are missing, as they are from an archive once the
 * script has merged and removed them. Accounting can. Without accounting, a script that only waited
 * may have been waiting for such steps, so it is no evidence that the job did nothing.
 */
static bool find_absent_last_step(const struct search *search, const struct step *last,
                                  struct error *error)
{
    const struct node_step_outline *const batch = search->outline->batch;
    /* Under mpirun, Slurm's step holds the daemons, and the recorded ranks have a different one. */
    if (search->outline->is_of_commands && !last && !outline_script(search->outline))
        return true;
    if (search->facts->knows_steps) {
        const long long number = search->facts->numbered_steps - 1;
        char name[24];
        snprintf(name, sizeof name, "%lld", number);
        return number <= (last ? strtoll(last->name, NULL, 10) : -1) ||
               count_unread(search, name, NULL, NULL) > 0 ||
               add_gap(search->gaps, name, (struct gap){.cause = GAP_ABSENT_STEP}, error);
    }
    if (last || !batch || batch->task_count == 0 || lacks_end(batch) ||
        has_unread_numbered_step(search->job))
        return true;
    const struct task *const shell = &search->outline->tasks.items[batch->first_task];
    return !batch_is_idle(search->outline) || isnan(shell->cpu_seconds_added) ||
           shell->gpu_seconds > 0 ||
           add_node_gap(search->gaps, batch->node->step, batch->node->name, GAP_ONLY_WAITED, 0,
                        error);
}

static int compare_steps(const void *left, const void *right)
{
    return strverscmp((*(const struct step *const *)left)->name,
                      (*(const struct step *const *)right)->name);
}

static bool search_steps(struct search *search, struct error *error)
{
    const struct outline *const outline = search->outline;
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        /* A number that `h5prof record` made up says nothing about which steps Slurm ran. */
        if (step_is_made_up(step->name))
            continue;
        if (step->is_numbered ? !array_push(&search->numbered, step, error)
                              : step_is_batch(step->name) &&
                                    !find_empty_node_steps(search, step, outline->span.end, error))
            return false;
    }
    const struct step **const steps = search->numbered.items;
    const size_t count = search->numbered.count;
    if (count > 0)
        qsort(steps, count, sizeof(const struct step *), compare_steps);
    for (size_t i = 0; i < count; i++) {
        const int64_t latest_end = i + 1 < count ? began(search, steps[i + 1]) : outline->span.end;
        if (!find_empty_node_steps(search, steps[i], latest_end, error))
            return false;
        /* In an excerpt, the steps and nodes that the user left out are not missing. */
        if (!job_is_excerpt(search->job) &&
            !(find_absent_nodes(search, steps[i], error) &&
              find_absent_step(search, i > 0 ? steps[i - 1] : NULL, steps[i], error)))
            return false;
    }
    return job_is_excerpt(search->job) ||
           find_absent_last_step(search, count > 0 ? steps[count - 1] : NULL, error);
}

static int compare_gaps(const void *left, const void *right)
{
    const struct gap *const a = left, *const b = right;
    const int order = strverscmp(a->step, b->step);
    if (order == 0 && a->cause == b->cause && a->node && b->node)
        return strverscmp(a->node, b->node);
    return order ? order : (int)a->cause - (int)b->cause;
}

static bool is_unread(const struct job *job, const struct node_step *node)
{
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (strcmp(job_unread(job, i)->step, node->step) == 0 &&
            strcmp(job_unread(job, i)->name, node->name) == 0)
            return true;
    return false;
}

static bool add_unread_nodes(const struct job *job, const struct outline *outline,
                             struct gaps *gaps, struct error *error)
{
    for (size_t i = 0; i < job_unread_count(job); i++) {
        const struct unread_node *const node = job_unread(job, i);
        if (!outline_is_before_run(outline, node->written) &&
            !add_node_gap(gaps, node->step, node->name, GAP_UNREADABLE, 0, error))
            return false;
    }
    for (size_t i = 0; i < outline->overtaken.count; i++) {
        const struct node_step *const node = outline->overtaken.items[i];
        if (!is_unread(job, node) &&
            !add_node_gap(gaps, node->step, node->name, GAP_UNREADABLE, 0, error))
            return false;
    }
    return true;
}

bool gaps_find(const struct job *job, const struct outline *outline, const struct job_facts *facts,
               struct gaps *gaps, struct error *error)
{
    struct search search = {job, outline, gaps, .facts = facts,
                            .evidence = gather_evidence(outline, facts)};
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct table_times *const times = &outline->tasks.items[i].times;
        search.sampling_interval =
            fmax(search.sampling_interval, (double)(times->first - times->covered.start));
    }
    const bool found = search_steps(&search, error) && judge_journals(&search, error) &&
                       add_unread_nodes(job, outline, gaps, error);
    array_free(&search.numbered);
    if (gaps->all.count > 0)
        qsort(gaps->all.items, gaps->all.count, sizeof *gaps->all.items, compare_gaps);
    name_list_sort(&gaps->doubtful_nodes);
    name_list_sort(&gaps->uneven_steps);
    return found;
}

bool gaps_count_possible(struct job *job, size_t *count, struct error *error)
{
    struct outline outline;
    struct gaps gaps = {0};
    const bool found = outline_glance(job, &outline, error) &&
                       gaps_find(job, &outline, job_stored_facts(job), &gaps, error);
    *count = 0;
    for (size_t i = 0; i < gaps.all.count; i++)
        *count += gaps.all.items[i].cause != GAP_TOO_SHORT;
    gaps_free(&gaps);
    outline_free(&outline);
    return found;
}

bool gaps_add_unrecorded(const struct outline *outline, struct gaps *gaps, struct error *error)
{
    const struct node_step *const node = outline->node_steps.items->node;
    return add_gap(gaps, node->step,
                   (struct gap){GAP_UNRECORDED, NULL, copy_text(node->name, error), true, 0,
                                outline->span.end},
                   error);
}

void gaps_free(struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->all.count; i++) {
        free(gaps->all.items[i].step);
        free(gaps->all.items[i].node);
    }
    array_free(&gaps->all);
    name_list_free(&gaps->doubtful_nodes);
    name_list_free(&gaps->uneven_steps);
}
