#include "h5tools/merge/set_aside.h"

#include "h5tools/job/layout.h"

#include <unistd.h>

/* Each round fills one backup, and leaves the earlier runs to the next. */
#define MOST_ROUNDS 64U

struct backup_dating {
    const struct merge *merge;
    const char *backup;
    const struct aside *wanted;
    bool holds;
};

static bool describe(void *context, size_t index, struct packet *packet)
{
    (void)index;
    const struct backup_dating *const dating = context;
    struct errand errand = merge_errand(dating->merge, ERRAND_DATE, NULL, NULL);
    errand.job_file = dating->backup;
    return errand_put(packet, &errand);
}

/* An earlier job's steps that were still unmerged join those that had been merged. */
static bool belongs_in(const struct aside *aside, const struct sighting *backup)
{
    const enum kinship kinship = kinship_of(&aside->seen, backup);
    return kinship == SAME_RUN ||
           (kinship == LATER_RUN && !aside->is_over && aside->seen.first_step > backup->last_step);
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    (void)error;
    struct backup_dating *const dating = context;
    struct sighting seen;
    dating->holds =
        !result->failure && packet_take_number(result->packet) == dating->merge->job.id &&
        packet_take_copy(result->packet, &seen, sizeof seen) && belongs_in(dating->wanted, &seen);
    return true;
}

/*
 * Prefers the backup that already holds this run, so that merging again adds no backup. Otherwise
 * it takes the next free name.
 */
static char *choose_backup(const struct merge *merge, const struct aside *latest,
                           const struct name_list *used, struct error *error)
{
    char *const target = output_target(merge->job.output, !merge->options->on_behalf, error);
    char *name = NULL;
    for (unsigned number = 1; target && (name = backup_name(target, number, error)); number++) {
        struct backup_dating dating = {merge, name, latest, false};
        struct stat status;
        if (!name_list_contains(used, name) &&
            (lstat(name, &status) != 0 ||
             (pool_run(merge->options->pool,
                       &(struct pool_errands){1, describe, take, .context = &dating}, error) &&
              dating.holds)))
            break;
        free(name);
    }
    free(target);
    return name;
}

/* Replaces the merge's list of asides with those that this round has set aside in its turn. */
static bool merge_round(struct merge *merge, const char *backup, const struct aside *latest,
                        struct error *error)
{
    const size_t count = merge->plan.asides.count;
    struct node_step_file *const files = allocate(count, sizeof *files, error);
    if (!files)
        return false;
    struct merge_options options = *merge->options;
    bool are_over = true;
    for (size_t i = 0; i < count; i++) {
        files[i] = merge->plan.asides.items[i].file;
        are_over &= merge->plan.asides.items[i].is_over;
    }
    options.has_ended |= are_over;
    const bool is_new = access(backup, F_OK) != 0;
    struct merge round;
    merge_begin(&round, &(struct merge_job){merge->job.id, files, count, backup, NULL}, &options);
    merge_put_in_place(&round, 1);
    if (is_new && round.result.merged > 0 && !options.dry_run && !round.has_failed)
        merge_warn(&options, "%s: %s, and is kept in %s", latest->file.path, latest->reason,
                   backup);
    merge->result.unreadable += round.result.unreadable;
    merge->result.saved_bytes += round.result.saved_bytes;
    merge->result.has_output |= round.result.has_output;
    array_free(&merge->plan.asides);
    merge->plan.asides = round.plan.asides;
    round.plan.asides = (asides){0};
    plan_free(&round.plan);
    free(files);
    *error = round.error;
    return !round.has_failed;
}

bool set_aside_merge(struct merge *merge, struct error *error)
{
    struct name_list used = {0};
    bool merged = true;
    while (merged && merge->plan.asides.count > 0 && used.count < MOST_ROUNDS) {
        const struct aside *latest = merge->plan.asides.items;
        for (const struct aside *aside = latest;
             aside < merge->plan.asides.items + merge->plan.asides.count; aside++)
            latest = aside->seen.start > latest->seen.start ? aside : latest;
        char *const backup = choose_backup(merge, latest, &used, error);
        merged = backup && name_list_insert(&used, backup, error) &&
                 merge_round(merge, backup, latest, error);
        free(backup);
    }
    name_list_free(&used);
    return merged;
}
