/*
 * What each program of a recorded command used, and when it ran. A node's group holds them as one
 * text, which docs/formats/attributes.md specifies. The list holds no pointer.
 */
#ifndef H5TOOLS_JOB_PROGRAMS_H
#define H5TOOLS_JOB_PROGRAMS_H

#include "h5tools/job/samples.h"

enum {
    MOST_PROGRAMS = 48,
    MOST_PROGRAM_SPANS = 16,
    PROGRAM_NAME_SIZE = 32,
};

/* The name under which the programs that do not fit in the list are added up. */
#define OTHER_PROGRAMS "(others)"

struct program_use {
    char name[PROGRAM_NAME_SIZE];
    int64_t cpu_microseconds;
    int64_t peak_memory; /* Bytes, in all its processes on one node together. */
    int64_t read_bytes, write_bytes;
};

struct program {
    struct program_use use;
    /* In order. Where there are too many, those with the shortest pause between are joined. */
    struct span spans[MOST_PROGRAM_SPANS + 1];
    size_t span_count;
};

/* Start from {0}. */
struct programs {
    struct program items[MOST_PROGRAMS];
    size_t count;
};

/* Adds to the program of that name. In a full list, the cheapest joins OTHER_PROGRAMS. */
void programs_add(struct programs *programs, const struct program_use *use, struct span span);
/* By CPU time, and then by memory: the costliest first. */
void programs_sort(struct programs *programs);

/* The caller frees the text. */
char *programs_format(const struct programs *programs, struct error *error);
/* Adds the programs of a node-step. A malformed line is skipped. */
void programs_read(struct job *job, const struct node_step *node, struct programs *programs);

#endif
