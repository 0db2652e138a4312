#include "h5tools/commands/merge/receipt.h"

#include "h5tools/commands/merge/allowance.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct merged_input {
    char *path;
    struct file_stamp stamp;
};

struct receipt {
    struct receipt *next;
    char *output;
    struct file_stamp output_stamp;
    ARRAY(struct merged_input) inputs;
};

static void receipt_free(struct receipt *receipt)
{
    for (size_t i = 0; i < receipt->inputs.count; i++)
        free(receipt->inputs.items[i].path);
    array_free(&receipt->inputs);
    free(receipt->output);
    free(receipt);
}

static bool fill_in(struct receipt *receipt, const struct plan *plan, const char *output,
                    struct error *error)
{
    struct stat status;
    if (lstat(output, &status) != 0)
        return fail_errno(error, "%s", output);
    receipt->output_stamp = file_stamp_of(&status);
    if (!(receipt->output = copy_text(output, error)) ||
        !array_reserve(&receipt->inputs, plan->input_count, error))
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        if (node->fate != NODE_FROM_INPUT || node->must_stay)
            continue;
        const struct merged_input input = {copy_text(node->input, error), node->stamp};
        if (!input.path)
            return false;
        receipt->inputs.items[receipt->inputs.count++] = input;
    }
    return true;
}

static bool remove_inputs(const struct receipt *receipt, const struct destination *destination,
                          const struct merge_options *options, struct error *error)
{
    if (!destination->is_locked) {
        merge_warn(options, "%s: its file system cannot lock, so the inputs are kept",
                   destination->name);
        return true;
    }
    bool removed = true;
    for (size_t i = 0; i < receipt->inputs.count; i++) {
        const struct merged_input *const input = &receipt->inputs.items[i];
        struct stat status;
        if (!file_is_unchanged(input->path, !options->on_behalf, &input->stamp)) {
            if (lstat(input->path, &status) == 0)
                merge_warn(options, "%s: changed during the merge, so it is kept", input->path);
        } else if (unlink(input->path) != 0 && errno != ENOENT && removed) {
            removed = fail_errno(error, "%s is complete, but cannot remove %s", destination->name,
                                 input->path);
        }
    }
    return removed;
}

bool remove_merged_inputs(const struct plan *plan, const struct destination *destination,
                          const struct merge_options *options, struct error *error)
{
    struct receipt *const receipt = allocate(1, sizeof *receipt, error);
    if (!receipt)
        return false;
    bool done = fill_in(receipt, plan, destination->target, error);
    if (done && options->receipts) {
        receipt->next = *options->receipts;
        *options->receipts = receipt;
        return true;
    }
    done = done && remove_inputs(receipt, destination, options, error);
    receipt_free(receipt);
    return done;
}

static bool redeem(const struct receipt *receipt, const struct merge_options *options,
                   struct error *error)
{
    struct destination destination;
    bool done = destination_open(&destination, receipt->output, options->on_behalf, error) &&
                destination_lock(&destination, error);
    while (!done && destination.is_busy && allowance_wait(options->allowance)) {
        destination.is_busy = false;
        done = destination_lock(&destination, error);
    }
    if (done && file_is_unchanged(receipt->output, false, &receipt->output_stamp))
        done = remove_inputs(receipt, &destination, options, error);
    else if (done)
        merge_warn(options, "%s: changed since the merge, so the inputs are kept", receipt->output);
    destination_close(&destination);
    return done;
}

bool receipts_redeem(const struct merge_options *options)
{
    bool done = true;
    for (struct receipt *receipt; (receipt = *options->receipts);) {
        *options->receipts = receipt->next;
        struct error error;
        if (!redeem(receipt, options, &error)) {
            merge_warn(options, "%s", error.message);
            done = false;
        }
        receipt_free(receipt);
    }
    return done;
}
