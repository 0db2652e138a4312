/*
 * Divides what one wrapper's processes used among their programs. The sum is exact, since a process
 * that ends leaves its counters to its parent. Whose they were is known only for those that a look
 * has seen.
 */
#ifndef H5TOOLS_RECORD_LEDGER_H
#define H5TOOLS_RECORD_LEDGER_H

#include "h5tools/job/programs.h"
#include "h5tools/record/tree.h"

struct ledger {
    size_t wrapper;
    char command[16];         /* The program that the wrapper started. */
    struct counters at_start; /* Of the children that the wrapper's process had had before. */
    struct counters booked;
};

/* The time between two looks. */
struct period {
    struct span span;
    int64_t microseconds;
};

/* After each footprint_look(). Returns what was used since the last. */
struct counters ledger_book(struct ledger *ledger, const struct tree *tree, struct period period,
                            struct programs *programs);
/* Notes what all processes of each program hold together. */
void ledger_book_memory(const struct tree *tree, struct period period, struct programs *programs);

/* What the children that a process has waited for have used. */
struct counters counters_of_children(const struct process_state *state);

#endif
