/*
 * What to ask for next time. Too little kills a job and too much only makes it wait, so the advice
 * leans one way: it has a margin, and it is for less only where a measurement of a whole run that
 * completed shows that less is enough. docs/reference/summary.md states the rules for users.
 */
#ifndef H5TOOLS_ANALYSIS_ADVICE_H
#define H5TOOLS_ANALYSIS_ADVICE_H

#include "h5tools/analysis/layout.h"

/* Why nothing is lowered. */
enum restraint {
    RESTRAINT_NONE,
    RESTRAINT_UNKNOWN_END,
    RESTRAINT_INCOMPLETE,
    RESTRAINT_REQUEUED,
    RESTRAINT_FAILED,
    RESTRAINT_TIMEOUT,
    RESTRAINT_PROBABLY_OUT_OF_MEMORY,
    RESTRAINT_OUT_OF_MEMORY,
};

/* Start from {0}: a zero should stay as it is. */
struct suggestion {
    /* At most one of these two is set: the form in which the job is known to have asked. */
    double memory;     /* Bytes on each node. */
    double cpu_memory; /* Bytes for each CPU that it had. See suggestion_memory_per_cpu(). */
    double time;       /* Seconds, in whole minutes. */
    struct layout layout;
    enum restraint restraint;
    bool keeps_memory; /* The memory is the request, which a new layout must not change. */
    bool doubles_memory, doubles_time; /* The run hit that limit, so its need is unknown. */
    bool is_of_element;                /* Of an array, whose other elements share the script. */
    bool is_of_commands; /* From `h5prof record` in a job, whose script may have done more. */
    bool leaves_spare;   /* Less may do, but that cannot be shown. */
};

/* `is_complete` says that the profile shows the whole job. */
struct suggestion suggest(const struct usage *usage, bool is_complete);

/* Memory that was asked for by the CPU would shrink with them, so a new layout must state it. */
void suggestion_keep_memory(struct suggestion *suggestion, const struct job_facts *facts,
                            double node_memory);
/* The value of --mem-per-cpu under the suggested layout, in bytes. 0 if it gets no line. */
double suggestion_memory_per_cpu(const struct suggestion *suggestion);

#endif
