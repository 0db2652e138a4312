#include "h5tools/record/ledger.h"

#include <string.h>
#include <sys/param.h>

#define CHILDREN_PREFIX "children of "

struct booking {
    const struct ledger *ledger;
    struct period period;
    struct programs *programs;
    struct counters used;
};

struct counters counters_of_children(const struct process_state *state)
{
    struct counters children;
    for (enum counter c = 0; c < COUNTER_COUNT; c++)
        children.of[c] = state->with_children.of[c] - state->own.of[c];
    return children;
}

static struct counters rise_of(struct counters now, struct counters before)
{
    for (enum counter c = 0; c < COUNTER_COUNT; c++)
        now.of[c] = MAX(now.of[c] - before.of[c], 0);
    return now;
}

static void book(struct booking *booking, const char *prefix, const char *name,
                 struct counters amount)
{
    struct program_use use = {.cpu_microseconds = amount.of[COUNTER_CPU],
                              .read_bytes = amount.of[COUNTER_READ],
                              .write_bytes = amount.of[COUNTER_WRITE]};
    snprintf(use.name, sizeof use.name, "%s%s", prefix, name);
    if (use.cpu_microseconds > 0 || use.read_bytes > 0 || use.write_bytes > 0)
        programs_add(booking->programs, &use, booking->period.span);
    for (enum counter c = 0; c < COUNTER_COUNT; c++)
        booking->used.of[c] += amount.of[c];
}

/*
 * A process that has ended is assumed to have kept its last rate of use for at most one more
 * period. It gets no more than that, since unseen processes may have used the rest.
 */
static void book_last_moments(struct booking *booking, const struct tree *tree,
                              struct counters *rest)
{
    for (size_t i = tree->members.count; i-- > 0;) {
        const struct member *const member = &tree->members.items[i];
        if (member->wrapper != booking->ledger->wrapper || !member->is_gone)
            continue;
        struct counters amount = rise_of(member->now.own, member->before.own);
        if (member->now.is_running)
            amount.of[COUNTER_CPU] =
                MAX(amount.of[COUNTER_CPU],
                    MIN(member->now.own.of[COUNTER_CPU], booking->period.microseconds));
        for (enum counter c = 0; c < COUNTER_COUNT; c++)
            amount.of[c] = MIN(amount.of[c], rest->of[c]);
        book(booking, "", member->now.name, amount);
        *rest = rise_of(*rest, amount);
    }
}

/* What is left was used by processes that no look saw, or by a parent's other threads. */
static void book_unseen(struct booking *booking, const struct tree *tree, struct counters rest)
{
    const struct member *parent = NULL, *ended = NULL;
    int64_t most_cpu = -1, most_bytes = -1;
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct member *const member = &tree->members.items[i];
        if (member->wrapper != booking->ledger->wrapper)
            continue;
        if (member->is_gone) {
            ended = ended ? ended : member;
            continue;
        }
        const struct counters rise =
            rise_of(counters_of_children(&member->now), counters_of_children(&member->before));
        const int64_t bytes = rise.of[COUNTER_READ] + rise.of[COUNTER_WRITE];
        if (rise.of[COUNTER_CPU] > most_cpu ||
            (rise.of[COUNTER_CPU] == most_cpu && bytes > most_bytes)) {
            parent = member;
            most_cpu = rise.of[COUNTER_CPU];
            most_bytes = bytes;
        }
    }
    if (!parent)
        return;
    /* A wrapper's children are the command and its orphans, so the use is one of theirs. */
    if (parent->is_wrapper)
        book(booking,
             ended && ended->now.waited_faults > ended->before.waited_faults ? CHILDREN_PREFIX : "",
             ended ? ended->now.name : booking->ledger->command, rest);
    else
        book(booking,
             most_cpu > 0 || parent->now.waited_faults > parent->before.waited_faults
                 ? CHILDREN_PREFIX
                 : "",
             parent->now.name, rest);
}

struct counters ledger_book(struct ledger *ledger, const struct tree *tree, struct period period,
                            struct programs *programs)
{
    struct booking booking = {ledger, period, programs, {{0}}};
    struct counters total = {{0}};
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct member *const member = &tree->members.items[i];
        if (member->wrapper != ledger->wrapper || member->is_gone)
            continue;
        const struct counters all =
            member->is_wrapper ? rise_of(counters_of_children(&member->now), ledger->at_start)
                               : member->now.with_children;
        for (enum counter c = 0; c < COUNTER_COUNT; c++)
            total.of[c] += all.of[c];
        if (!member->is_wrapper)
            book(&booking, "", member->now.name, rise_of(member->now.own, member->before.own));
    }
    struct counters rest = rise_of(rise_of(total, ledger->booked), booking.used);
    book_last_moments(&booking, tree, &rest);
    book_unseen(&booking, tree, rest);
    for (enum counter c = 0; c < COUNTER_COUNT; c++)
        ledger->booked.of[c] += booking.used.of[c];
    return booking.used;
}

static bool runs(const struct member *member, const char *name)
{
    return !member->is_gone && !member->is_wrapper && strcmp(member->now.name, name) == 0;
}

void ledger_book_memory(const struct tree *tree, struct period period, struct programs *programs)
{
    const struct member *const members = tree->members.items;
    for (size_t i = 0; i < tree->members.count; i++) {
        struct program_use use = {0};
        memcpy(use.name, members[i].now.name, sizeof members[i].now.name);
        size_t first = 0;
        while (first < i && !runs(&members[first], use.name))
            first++;
        if (first < i || !runs(&members[i], use.name))
            continue;
        for (size_t k = i; k < tree->members.count; k++)
            use.peak_memory += runs(&members[k], use.name) ? members[k].memory : 0;
        programs_add(programs, &use, period.span);
    }
}
