/* What Linux tells of one process. Sizes are in bytes, and times in microseconds. */
#ifndef H5TOOLS_RECORD_PROCESS_H
#define H5TOOLS_RECORD_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The counters that a process passes on to its parent, once that has waited for it. */
enum counter {
    COUNTER_CPU,
    COUNTER_READ,
    COUNTER_WRITE,
    COUNTER_MAJOR_FAULTS,
    COUNTER_COUNT,
};

struct counters {
    int64_t of[COUNTER_COUNT];
};

struct process_state {
    char name[16];
    pid_t parent;
    int64_t started; /* With the id, it tells this process from any other. */
    bool is_running, is_blocked;
    bool is_fork; /* It has not called exec, so it may share its parent's memory. */
    struct counters own, with_children;
    int64_t faulted;       /* A page for each minor fault. */
    int64_t waited_faults; /* It rises whenever the process has waited for a child. */
    int64_t virtual_size;

    /* All are 0 once it has begun to exit. */
    int64_t anonymous; /* In memory or in swap. */
    int64_t shared;    /* System V, /dev/shm and shared anonymous mappings. */
    int64_t files;
    int64_t mark; /* The most that these three have added up to in memory. */
};

/* False if it is gone. */
bool process_read_identity(pid_t pid, struct process_state *state);
/* These two add to that, and leave the counters alone that they may not read. */
void process_read_memory(pid_t pid, struct process_state *state);
void process_read_io(pid_t pid, struct process_state *state);

/* Its part of its memory, where each page is divided among those who have it. */
struct process_weight {
    int64_t anonymous, shared, files;
};

/* This walks its page tables, which takes milliseconds for each gigabyte. */
bool process_weigh(pid_t pid, const struct process_state *state, struct process_weight *weight);

int64_t microseconds_on(clockid_t clock);

#endif
