/* A job's list holds each input's name and stamp, and its companion's. A postponed one starts with
 * the job file's. */
#include "h5tools/merge/removal.h"

#include "h5tools/base/writers.h"
#include "h5tools/merge/budget.h"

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

/* The input goes last: Slurm's empty file, left alone, would be merged in place of the journal. */
static bool remove_pair(const char *input, const char *companion, const char *output,
                        struct error *error)
{
    const char *const kept = companion && unlink(companion) != 0 && errno != ENOENT ? companion
                             : unlink(input) != 0 && errno != ENOENT                ? input
                                                                                    : NULL;
    return !kept || fail_errno(error, "%s is complete, but cannot remove %s", output, kept);
}

static bool remove_inputs(struct packet *list, const struct destination *destination,
                          const struct merge_options *options, struct error *error)
{
    if (!destination->is_locked) {
        merge_warn(options, "%s: its file system cannot lock, so the inputs are kept",
                   destination->name);
        return true;
    }
    bool removed = true;
    struct error later;
    struct file_stamp stamp, companion_stamp;
    for (const char *input; (input = take_file(list, &stamp));) {
        const char *companion = take_file(list, &companion_stamp);
        if (companion && !file_is_unchanged(companion, !options->on_behalf, &companion_stamp))
            companion = NULL;
        struct stat status;
        if (path_has_writer(input, !options->on_behalf) ||
            (companion && path_has_writer(companion, !options->on_behalf)))
            merge_warn(options, "%s: is open for writing, so it is kept", input);
        else if (file_is_unchanged(input, !options->on_behalf, &stamp))
            removed &= remove_pair(input, companion, destination->name, removed ? error : &later);
        else if (lstat(input, &status) == 0)
            merge_warn(options, "%s: changed during the merge, so it is kept", input);
    }
    return removed;
}

bool removal_start(const struct merge *merge, struct error *error)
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
        if (node->fate != NODE_FROM_INPUT || node->must_stay)
            continue;
        put_file(&list, node->input, node->stamp);
        put_file(&list, node->companion, node->companion_stamp);
    }
    bool done = !list.failed || fail_memory(error);
    if (done && postponed)
        packet_put_bytes(postponed, list.bytes.items, list.bytes.count);
    else if (done)
        done = remove_inputs(&list, &merge->destination, merge->options, error);
    packet_free(&list);
    return done;
}

static bool remove_later(struct packet *list, const struct merge_options *options,
                         struct error *error)
{
    struct file_stamp stamp;
    const char *const output = take_file(list, &stamp);
    if (!output)
        return fail(error, "a worker's reply is damaged");
    struct destination destination;
    bool done = destination_open(&destination, output, options->on_behalf, error) &&
                destination_lock(&destination, error);
    while (!done && destination.is_busy && budget_wait(options->budget)) {
        destination.is_busy = false;
        done = destination_lock(&destination, error);
    }
    if (done && file_is_unchanged(output, false, &stamp))
        done = remove_inputs(list, &destination, options, error);
    else if (done)
        merge_warn(options, "%s: changed since the merge, so the inputs are kept", output);
    destination_close(&destination);
    return done;
}

bool removal_finish(const struct merge_options *options)
{
    struct packet *const lists = options->postponed_removals;
    bool done = true;
    while (lists && !lists->failed && lists->taken < lists->bytes.count) {
        struct error error;
        struct packet list = {0};
        packet_take_packet(lists, &list);
        if (!remove_later(&list, options, &error)) {
            merge_warn(options, "%s", error.message);
            done = false;
        }
        packet_free(&list);
    }
    if (lists && lists->failed)
        merge_warn(options, "out of memory, so inputs are kept");
    return done && !(lists && lists->failed);
}
