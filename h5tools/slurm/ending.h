/*
 * Whether a step is over. The file of a running step looks just like that of a step which ended
 * before its first sample, and neither a lock nor the file's age tells them apart. So the answer is
 * "no" until there is evidence from outside that file. Gather the evidence for a job, then ask
 * about each step. A merge asks before it removes a file, and the analysis before it calls a node
 * dead.
 */
#ifndef H5TOOLS_SLURM_ENDING_H
#define H5TOOLS_SLURM_ENDING_H

#include "h5tools/slurm/accounting.h"

#include <math.h>
#include <stdbool.h>

/* Well over Slurm's default KillWait and UnkillableStepTimeout together, which are 90 s. */
#define KILLING_SECONDS 300.0
/* The nodes of one run start within this time. Slurm holds a requeued job for twice as long. */
#define SAME_RUN_SECONDS 60.0
#define UNKNOWN_TIME ((double)NAN)

/*
 * What one node's file, or its group in a job file, shows of a step. Times are in seconds, or
 * UNKNOWN_TIME. They come from different clocks, which are compared only with a margin.
 */
struct step_trace {
    bool is_closed; /* Slurm has written out its tables. */
    double started; /* By the node's wall clock, whose zone is unknown. */
    double written; /* The file's time of change, by the file system's clock. */
    /* Only if it is closed: */
    double sampled;   /* From its start to its last sample. */
    double lasted;    /* An upper bound: had it lasted longer, there would be another sample. */
    double began_at;  /* Its start, in seconds since 1970. */
    double closed_by; /* Since 1970. */
    /* Its journal records its end, or its recorder is seen to be gone. Silence proves nothing. */
    bool recorder_has_ended;
};

/* Evidence from a step that lasts as long as its job: the batch step, or the extern step. */
struct job_witness {
    struct step_trace closed; /* From the latest run in which the step's file was closed. */
    bool has_open, has_undated_open;
    double open_started, undated_open_written; /* The latest of each. */
};

/* Start from {.now = ...}. */
struct ending_evidence {
    double now;
    bool caller_says_ended;
    double max_job_seconds;           /* The site's MaxJobTime, or 0. */
    const struct accounted_run *runs; /* Of the job's id, oldest first. */
    size_t run_count;
    double run_ended_at; /* For a caller that has found the step's run in accounting, or 0. */
    /* Private. */
    double last_change;
    struct job_witness batch, external;
};

/* Turns a trace's `started` into seconds since 1970, assuming that the node is in our time zone. */
double epoch_of_wall_clock(double started);

/* Whether a step's traces say anything about the job's other steps. */
bool step_spans_job(const char *step);
/* Call the first for each file of the job, and the second for each step that step_spans_job(). */
void ending_note_change(struct ending_evidence *evidence, double written);
void ending_note_trace(struct ending_evidence *evidence, const char *step,
                       const struct step_trace *trace);

enum step_ending {
    STEP_MAY_RUN,
    STEP_IS_ENDING, /* Its job has ended, but Slurm may still be killing it. */
    STEP_IS_OVER,
};

enum step_ending step_ending_of(const struct ending_evidence *evidence,
                                const struct step_trace *step);

#endif
