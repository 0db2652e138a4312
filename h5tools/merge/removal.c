/*
 * A job's list holds each input's name and stamp, its companion's, and the evidence. A postponed
 * list starts with the job file's name and stamp.
 */
#include "h5tools/merge/removal.h"

#include "h5tools/base/writers.h"

#include <errno.h>
#include <unistd.h>

static void put_file(struct packet *list, const char *path, struct file_stamp stamp)
{
    packet_put_text(list, path);
    if (path)
        packet_put_bytes(list, &stamp, sizeof stamp);
}

static const char *take_file(struct packet *list, struct file_stamp *stamp)
{
    const char *const path = packet_take_text(list);
    return path && packet_take_copy(list, stamp, sizeof *stamp) ? path : NULL;
}

/*
 * Remove the input last. If only Slurm's empty file were left, a later merge would take it in place
 * of the journal.
 */
static bool remove_pair(const char *input, const char *companion, const char *output,
                        struct error *error)
{
    const char *const kept = companion && unlink(companion) != 0 && errno != ENOENT ? companion
                             : unlink(input) != 0 && errno != ENOENT                ? input
                                                                                    : NULL;
    return !kept || fail_errno(error, "%s is complete, but cannot remove %s", output, kept);
}

static struct last_look look_at(const char *input, const struct file_stamp *stamp,
                                const char *companion, bool holds_lock,
                                const struct merge_options *options)
{
    const bool follows_links = !options->on_behalf;
    const bool has_writer = path_has_writer(input, follows_links) ||
                            (companion && path_has_writer(companion, follows_links));
    return (struct last_look){holds_lock, file_is_unchanged(input, follows_links, stamp),
                              !has_writer};
}

void removal_of_empty(const struct merge_options *options, const char *path,
                      const struct file_stamp *stamp, const struct removal_evidence *evidence)
{
    if (options->remove_inputs && !options->dry_run &&
        removal_verdict_of(evidence, NOTHING_CHANGES) == MAY_REMOVE &&
        removal_verdict_of(evidence, look_at(path, stamp, NULL, true, options)) == MAY_REMOVE)
        unlink(path);
}

static bool remove_inputs(struct packet *list, const struct destination *destination,
                          const struct merge_options *options, double *saved_bytes,
                          struct error *error)
{
    bool removed = true;
    struct error later;
    struct file_stamp stamp, companion_stamp;
    for (const char *input; (input = take_file(list, &stamp));) {
        const char *companion = take_file(list, &companion_stamp);
        if (companion && !file_is_unchanged(companion, !options->on_behalf, &companion_stamp))
            companion = NULL;
        struct removal_evidence evidence = {0};
        packet_take_copy(list, &evidence, sizeof evidence);
        const enum removal_verdict verdict = removal_verdict_of(
            &evidence, look_at(input, &stamp, companion, destination->is_locked, options));
        struct stat status;
        if (verdict == MAY_REMOVE) {
            if (remove_pair(input, companion, destination->name, removed ? error : &later))
                *saved_bytes += (double)(stamp.size + (companion ? companion_stamp.size : 0));
            else
                removed = false;
        } else if (verdict == KEEP_WITHOUT_LOCK) {
            merge_warn(options, "%s: %s, so the inputs are kept", destination->name,
                       removal_verdict_text(verdict));
            break;
        } else if (lstat(input, &status) == 0) {
            merge_warn(options, "%s: %s, so it is kept", input, removal_verdict_text(verdict));
        }
    }
    return removed;
}

bool removal_start(struct merge *merge, struct error *error)
{
    struct packet *const postponed = merge->options->postponed_removals;
    struct packet list = {0};
    struct stat status;
    if (lstat(merge->destination.target, &status) != 0)
        return fail_errno(error, "%s", merge->destination.target);
    if (postponed)
        put_file(&list, merge->destination.target, file_stamp_of(&status));
    for (size_t i = 0; i < merge->plan.nodes.count; i++) {
        const struct plan_node *const node = &merge->plan.nodes.items[i];
        /* The merge has already said why the others are kept. */
        if ((!node->input && !node->companion) ||
            removal_verdict_of(&node->evidence, NOTHING_CHANGES) != MAY_REMOVE)
            continue;
        /*
         * A journal whose rows the old job file already holds is a companion with no input beside
         * it.
         */
        put_file(&list, node->input ? node->input : node->companion,
                 node->input ? node->stamp : node->companion_stamp);
        put_file(&list, node->input ? node->companion : NULL, node->companion_stamp);
        packet_put_bytes(&list, &node->evidence, sizeof node->evidence);
    }
    bool done = !list.failed || fail_memory(error);
    if (done && postponed)
        packet_put_bytes(postponed, list.bytes.items, list.bytes.count);
    else if (done)
        done = remove_inputs(&list, &merge->destination, merge->options, &merge->result.saved_bytes,
                             error);
    packet_free(&list);
    return done;
}

static bool remove_later(struct packet *list, const struct merge_options *options,
                         struct budget *budget, double *saved_bytes, struct error *error)
{
    struct file_stamp stamp;
    const char *const output = take_file(list, &stamp);
    if (!output)
        return fail(error, "a worker process sent a damaged reply");
    struct destination destination;
    bool done = destination_open(&destination, output, options->on_behalf, error) &&
                destination_lock(&destination, error);
    while (!done && destination.is_busy && budget_wait(budget)) {
        destination.is_busy = false;
        done = destination_lock(&destination, error);
    }
    if (done && file_is_unchanged(output, false, &stamp))
        done = remove_inputs(list, &destination, options, saved_bytes, error);
    else if (done)
        merge_warn(options, "%s: changed since the merge, so the inputs are kept", output);
    destination_close(&destination);
    return done;
}

bool removal_finish(const struct merge_options *options, struct budget *budget, double *saved_bytes)
{
    struct packet *const lists = options->postponed_removals;
    bool done = true;
    while (lists && !lists->failed && lists->taken < lists->bytes.count) {
        struct error error;
        struct packet list = {0};
        packet_take_packet(lists, &list);
        if (!remove_later(&list, options, budget, saved_bytes, &error)) {
            merge_warn(options, "%s", error.message);
            done = false;
        }
        packet_free(&list);
    }
    if (lists && lists->failed)
        merge_warn(options, "out of memory, so inputs are kept");
    return done && !(lists && lists->failed);
}
