#include "h5tools/record/leftovers.h"

#include <time.h>
#include <unistd.h>

#define PATIENCE_MICROSECONDS 1000000
#define PAUSE_MICROSECONDS 10000U

bool leftovers_add(struct leftovers *leftovers, const struct tree *tree, size_t wrapper,
                   struct error *error)
{
    const int64_t deadline = microseconds_on(CLOCK_MONOTONIC) + PATIENCE_MICROSECONDS;
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct member *const member = &tree->members.items[i];
        const struct leftover leftover = {member->pid, member->now.started, deadline};
        if (member->wrapper == wrapper && !member->is_wrapper &&
            !array_push(&leftovers->undecided, leftover, error))
            return false;
    }
    return true;
}

/* A process that has ended, but that nobody has waited for, has no address space. */
static bool is_alive(const struct leftover *leftover)
{
    struct process_state state;
    return process_read_identity(leftover->pid, &state) && state.started == leftover->started &&
           state.virtual_size > 0;
}

void leftovers_check(struct leftovers *leftovers)
{
    size_t kept = 0;
    for (size_t i = 0; i < leftovers->undecided.count; i++) {
        const struct leftover leftover = leftovers->undecided.items[i];
        if (!is_alive(&leftover))
            continue;
        if (microseconds_on(CLOCK_MONOTONIC) < leftover.deadline)
            leftovers->undecided.items[kept++] = leftover;
        else
            leftovers->has_survivor = true;
    }
    leftovers->undecided.count = kept;
}

bool leftovers_finish(struct leftovers *leftovers)
{
    for (leftovers_check(leftovers); leftovers->undecided.count > 0; leftovers_check(leftovers))
        usleep(PAUSE_MICROSECONDS);
    array_free(&leftovers->undecided);
    return leftovers->has_survivor;
}
