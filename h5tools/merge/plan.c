#include "h5tools/merge/plan.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/stored_facts.h"
#include "h5tools/merge/budget.h"
#include "h5tools/merge/capacity.h"
#include "h5tools/merge/errand.h"
#include "h5tools/merge/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int compare_nodes(const void *left, const void *right)
{
    const struct plan_node *const a = left;
    const struct plan_node *const b = right;
    const int order = strcmp(a->step, b->step);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_nodes_and_inputs(const void *left, const void *right)
{
    const struct plan_node *const a = left;
    const struct plan_node *const b = right;
    const int order = compare_nodes(a, b);
    return order ? order : strcmp(a->input ? a->input : "", b->input ? b->input : "");
}

static bool add_old_node(void *context, const char *step, const char *node, const char *path,
                         struct error *error)
{
    (void)path;
    struct plan *const plan = context;
    char *const texts = format_text(error, "%s%c%s", step, '\0', node);
    if (!texts || !array_push(&plan->texts, texts, error)) {
        free(texts);
        return false;
    }
    const struct plan_node old = {texts, texts + strlen(step) + 1, .is_in_old_file = true};
    return array_push(&plan->nodes, old, error);
}

struct upper_group {
    struct plan *plan;
    const char *path;
    const char *file;
};

static void require_backup(struct plan *plan, const char *file, const struct error *reason)
{
    error_set(&plan->backup_reason, "%s: %s", file, reason->message);
}

static bool carry_attribute(void *context, struct attribute *attribute, struct error *error)
{
    const struct upper_group *const group = context;
    if (!attribute_is_merges_own(attribute->name) &&
        !annotations_add(&group->plan->annotations, group->path, attribute, error))
        require_backup(group->plan, group->file, error);
    return true;
}

/*
 * Above the nodes, attributes are carried over. An object that a user added is not, so the old file
 * must then be kept as a backup.
 */
static void carry_upper_group(struct upper_group upper, hid_t file, unsigned depth)
{
    static const char *const only_members[] = {STEPS_GROUP, NULL, NODES_GROUP};
    struct error reason;
    struct name_list members = {0};
    SCOPED hid_t group = H5I_INVALID_HID;
    if (!group_open(file, upper.path, &group, &reason) ||
        (depth < COUNT_OF(only_members) && !group_list(group, &members, &reason)) ||
        !attributes_visit(group, H5_INDEX_NAME, carry_attribute, &upper, &reason))
        require_backup(upper.plan, upper.file, &reason);
    for (size_t i = 0; depth < COUNT_OF(only_members) && i < members.count; i++) {
        const char *const name = members.names[i];
        if (only_members[depth] && strcmp(name, only_members[depth]) != 0) {
            error_set(&reason, "holds '%s', which a merge does not carry over", name);
            require_backup(upper.plan, upper.file, &reason);
            continue;
        }
        char path[MAX_NAME_BYTES + sizeof "/" STEPS_GROUP "//" NODES_GROUP];
        snprintf(path, sizeof path, "%s/%s", depth ? upper.path : "", name);
        carry_upper_group((struct upper_group){upper.plan, path, upper.file}, file, depth + 1);
    }
    name_list_free(&members);
}

static bool read_open_old_file(struct plan *plan, uint32_t job, hid_t file, const char *name,
                               struct error *reason)
{
    enum file_kind kind;
    uint32_t old_job;
    if (!file_identify(file, &kind, reason) || !job_file_id(file, name, &old_job, reason))
        return false;
    if (kind != FILE_KIND_JOB)
        return fail(reason, "is not a job file");
    if (old_job != job)
        return old_job ? fail(reason, "holds job %" PRIu32, old_job)
                       : fail(reason, "does not say which job it holds");
    char *const cluster = stored_cluster_read(file);
    const bool is_foreign = kinship_of(&(struct sighting){.cluster = cluster},
                                       &(struct sighting){.cluster = plan->cluster}) == ANOTHER_JOB;
    if (is_foreign)
        error_set(reason, "holds job %" PRIu32 " of the cluster %s", job, cluster);
    free(cluster);
    if (is_foreign)
        return false;
    plan->extends = job_file_visit_nodes(file, add_old_node, plan, reason);
    if (!plan->extends) {
        plan->nodes.count = 0;
        return false;
    }
    carry_upper_group((struct upper_group){plan, "/", name}, file, 0);
    stored_facts_read(file, &plan->old_facts);
    return missing_nodes_read(file, &plan->was_missing, reason);
}

static void read_old_file(struct plan *plan, uint32_t job, const struct destination *destination)
{
    struct error reason;
    SCOPED hid_t file = H5I_INVALID_HID;
    plan->old_file_is_unopenable =
        !file_open_guarded(destination->target, !destination->on_behalf, &file, &reason);
    if (plan->old_file_is_unopenable)
        plan->backup_reason = reason;
    else if (!read_open_old_file(plan, job, file, destination->name, &reason))
        require_backup(plan, destination->name, &reason);
}

static bool is_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

struct input_scan {
    struct plan *plan;
    const struct merge_options *options;
    const struct destination *destination;
    size_t old_count;
    uid_t owner;
};

/*
 * Only root can change a file's owner, so the job files from anybody else's merge belong to whoever
 * ran it.
 */
static bool old_file_names_owner(const struct destination *destination,
                                 const struct merge_options *options)
{
    return destination->has_old && (options->is_for_root || destination->old.st_uid != geteuid());
}

/* An empty file, as from mktemp, counts too, unless it lies in someone else's folder. */
static bool takes_old_permissions(const struct destination *destination,
                                  const struct merge_options *options)
{
    return options->on_behalf ? destination->has_old : S_ISREG(destination->old.st_mode);
}

/* An output that will belong to a user must hold nothing that the user could not read before. */
static bool admit_input(struct input_scan *scan, const struct node_step_file *input,
                        const struct stat *status, struct error *error)
{
    struct plan *const plan = scan->plan;
    if (strcmp(input->node, ".") == 0)
        return fail(error, "%s: its name does not tell its node, as JOB_STEP_NODE.h5 would",
                    input->path);
    if (!S_ISREG(status->st_mode))
        return fail(error, "%s: not a regular file", input->path);
    const bool is_settled = old_file_names_owner(scan->destination, scan->options);
    if (plan->input_count == 0)
        scan->owner = is_settled                   ? scan->destination->old.st_uid
                      : scan->options->is_for_root ? geteuid()
                                                   : status->st_uid;
    if (scan->options->on_behalf && status->st_uid != scan->owner)
        return fail(error, "%s: has another owner than %s", input->path,
                    is_settled ? scan->destination->name : "the job's other files");
    if (!plan->extends) {
        struct permissions own = permissions_of(input->path, status);
        if (plan->input_count == 0 && !takes_old_permissions(scan->destination, scan->options)) {
            plan->permissions = own;
        } else {
            permissions_narrow(&plan->permissions, &own);
            permissions_free(&own);
        }
    }
    plan->decoding_limit += budget_for_input(status);
    return true;
}

static bool add_input(struct input_scan *scan, const struct node_step_file *input,
                      struct error *error)
{
    struct plan *const plan = scan->plan;
    const bool on_behalf = scan->options->on_behalf;
    struct plan_node node = {input->step.text, input->node, input, input->path,
                             .fate = NODE_LEFT_OUT};
    const bool is_known = scan->old_count > 0 && bsearch(&node, plan->nodes.items, scan->old_count,
                                                         sizeof node, compare_nodes);
    struct stat status;
    const bool is_journal = is_journal_name(input->path);
    const bool exists = file_look(input->path, !on_behalf, &status);
    const bool has_gone = !exists && errno == ENOENT;
    /* The recorder removes a journal itself when its step ends. */
    if (has_gone && (is_known || is_journal)) {
        plan->gone += !is_journal;
        return true;
    }
    if (exists && destination_is(scan->destination, &status))
        return fail(error, "cannot write %s: it is the input %s", scan->destination->name,
                    input->path);
    if (exists ? !admit_input(scan, input, &status, error)
               : !fail_errno(error, "%s", input->path)) {
        merge_warn(scan->options, "%s; left out", error->message);
        plan->left_out++;
        return true;
    }
    plan->is_up_to_date &= is_known && is_earlier(status.st_ctim, scan->destination->old.st_mtim);
    plan->input_count++;
    if (holder_of_name(input->path) != HOLDER_SLURMS_FILE) {
        node.input = NULL;
        return array_push(&plan->extras, ((struct plan_extra){input, file_stamp_of(&status)}),
                          error) &&
               array_push(&plan->nodes, node, error);
    }
    node.stamp = file_stamp_of(&status);
    return array_push(&plan->nodes, node, error);
}

/* Sorting has put a node's old version, and its line among the missing, just before its inputs. */
static void join_like_nodes(struct plan *plan, const struct merge_options *options)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node node = plan->nodes.items[i];
        struct plan_node *const last = count ? &plan->nodes.items[count - 1] : NULL;
        if (!last || compare_nodes(last, &node) != 0) {
            plan->nodes.items[count++] = node;
        } else if (!last->input) {
            const bool is_in_old_file = last->is_in_old_file || node.is_in_old_file;
            *last = node;
            last->is_in_old_file = is_in_old_file;
        } else {
            merge_warn(options, "%s: has the same step and node as %s; left out", node.input,
                       last->input);
            plan->input_count--;
            plan->left_out++;
        }
    }
    plan->nodes.count = count;
}

static const char *cluster_of_inputs(const struct merge_job *job,
                                     const struct merge_options *options)
{
    if (!options->cluster || !*options->cluster->name || job->input_count == 0)
        return NULL;
    const char *const path = job->inputs->path;
    char folder[PATH_MAX], real_folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return realpath(folder, real_folder) ? cluster_of_folder(options->cluster, real_folder) : NULL;
}

bool plan_make(struct plan *plan, const struct merge_job *job, const struct merge_options *options,
               const struct destination *destination, bool ignores_old_file, struct error *error)
{
    *plan = (struct plan){.cluster = cluster_of_inputs(job, options)};
    if (destination->has_old && ignores_old_file)
        error_set(&plan->backup_reason, "%s: holds an earlier job with this id", destination->name);
    else if (destination->has_old)
        read_old_file(plan, job->id, destination);
    if (takes_old_permissions(destination, options))
        plan->permissions = permissions_of(destination->target, &destination->old);
    plan->is_up_to_date = plan->extends;
    struct input_scan scan = {plan, options, destination, .old_count = plan->nodes.count};
    for (size_t i = 0; i < job->input_count; i++)
        if (!add_input(&scan, &job->inputs[i], error))
            return false;
    for (size_t i = 0; i < plan->was_missing.all.count; i++) {
        const struct missing_node *const line = &plan->was_missing.all.items[i];
        const struct plan_node absent = {line->step, line->node, .fate = NODE_LEFT_OUT};
        if (!array_push(&plan->nodes, absent, error))
            return false;
    }
    if (plan->nodes.count > 0)
        qsort(plan->nodes.items, plan->nodes.count, sizeof *plan->nodes.items,
              compare_nodes_and_inputs);
    join_like_nodes(plan, options);
    if (destination->has_old)
        plan->decoding_limit += budget_for_job_file(&destination->old);
    return capacity_check_nodes(plan, error) ||
           fail_within(error, "cannot write %s", destination->name);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->texts.count; i++)
        free(plan->texts.items[i]);
    for (size_t i = 0; i < plan->nodes.count; i++)
        free(plan->nodes.items[i].failure);
    permissions_free(&plan->permissions);
    annotations_free(&plan->annotations);
    missing_nodes_free(&plan->was_missing);
    missing_nodes_free(&plan->missing);
    array_free(&plan->texts);
    array_free(&plan->extras);
    array_free(&plan->asides);
    array_free(&plan->nodes);
}
