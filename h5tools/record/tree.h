/*
 * The processes that descend from the wrappers on one node. A wrapper adopts its command's orphans,
 * so no process can leave the tree, and none can join it later.
 */
#ifndef H5TOOLS_RECORD_TREE_H
#define H5TOOLS_RECORD_TREE_H

#include "h5tools/base/memory.h"
#include "h5tools/record/process.h"

struct member {
    pid_t pid;
    size_t wrapper;  /* The caller's number for the wrapper that it descends from. */
    bool is_wrapper; /* Only its children's use counts. */
    bool is_new;     /* Then `before` is all zero. */
    bool is_gone;    /* Then both states are as last seen. The next look drops it. */
    struct process_state now, before;

    /* footprint.c keeps these. */
    int64_t discount;       /* The part of its anonymous memory that others account for. */
    int64_t weighed_shared; /* Its part of its shared memory, when it was last weighed. */
    int64_t shared_when_weighed;
    int64_t weighed_files; /* Its part of its mapped files, likewise. */
    int64_t memory; /* The most that it held since the look before, with shared pages divided. */
};

struct listed_process {
    pid_t pid;
    ino_t inode; /* A new process with the same id gets another. */
    bool is_stranger, is_member;
};

/* Start from {0}. */
struct tree {
    ARRAY(struct member) members; /* A parent comes before its children. */
    /* Private. */
    ARRAY(struct listed_process) listed; /* By id. */
    ARRAY(pid_t) helpers;
    int64_t last_pid;
};

/* `helper` is a child of the wrapper that is no part of the command. Nor is the caller. */
bool tree_add_wrapper(struct tree *tree, pid_t pid, pid_t helper, size_t number,
                      struct error *error);
void tree_remove_wrapper(struct tree *tree, size_t number);

/* Finds the new members, and reads the state of all. */
bool tree_look(struct tree *tree, struct error *error);
/* NULL if there is none. */
struct member *tree_find(const struct tree *tree, pid_t pid);
/* Whether it is a member, or one of our own processes. */
bool tree_knows(const struct tree *tree, pid_t pid);
void tree_free(struct tree *tree);

#endif
