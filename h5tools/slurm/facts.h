/*
 * What Slurm knows of one run of a job, and its samples do not tell: its names, what it held, how
 * it ended and its exact CPU time. Facts come from sacct (accounting.h), from the attributes in
 * which a merge stored them, and from the recorder. Each source may lack any of them.
 *
 * The struct holds no pointer, so it is copied by assignment and sent to a worker as bytes.
 */
#ifndef H5TOOLS_SLURM_FACTS_H
#define H5TOOLS_SLURM_FACTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_TIME_LIMIT INT64_MAX
/* Time zones differ from UTC by quarters of an hour. */
#define ZONE_SECONDS 900.0

/* Start from {0}: an empty text or a zero is unknown. Longer texts are cut. */
struct job_facts {
    char name[256], user[64], account[64], partition[64];
    char state[24];      /* Its first word: "CANCELLED", without "by 1000". */
    char step_state[24]; /* Of a step that did not complete. The script may have gone on. */
    int64_t array_job, array_task; /* `array_task` is known whenever `array_job` is. */
    int64_t het_job, het_offset;   /* Likewise. */

    int64_t start, end; /* Since 1970. */
    int64_t elapsed;    /* Seconds, less those in which it was suspended. Only once it has ended. */
    int64_t suspended;  /* Those seconds. Read them with facts_suspended(). */
    int64_t cpu_microseconds; /* Used by all its steps. Known only once the run has ended. */
    /* How many were cut off and requeued. They may have done part of the work. */
    int64_t earlier_runs;

    /* The allocation. */
    int64_t nodes, cpus;
    int64_t gpus;
    bool knows_gpus;    /* If true, `gpus` == 0 means none, and not unknown. */
    char gpu_type[32];  /* "a100", or a MIG device's "1g.10gb". */
    int64_t time_limit; /* Seconds. */
    /* In bytes: of the whole job, and then of each node or else of each CPU. */
    int64_t memory, node_memory, cpu_memory;

    /* The request, where it says more than the allocation. */
    int64_t requested_cpus, requested_cpus_per_task;
    int64_t requested_cpu_memory; /* Known only if the job asked for its memory by the CPU. */
    int64_t is_exclusive;         /* 1 if it asked for whole nodes. */
    int64_t signal_seconds;       /* How long before its time limit it asked for a signal. */

    /* The steps. */
    char step_names[512]; /* step_names.h reads and writes it. */
    /* The highest number of a step that took any time, plus 1, once the job has ended. */
    int64_t numbered_steps;
    bool knows_steps;         /* Then 0 means that the script started none. */
    int64_t steps_set_layout; /* 1 if an srun gave its own CPUs, tasks per node or memory. */
    /* MaxRSS in bytes, once the job has ended: of these two steps, and of any numbered one. */
    int64_t batch_peak, extern_peak, task_peak;
    int64_t step_peak; /* The most that the peaks of one numbered step's tasks add up to. */
};

/* The table of facts, for storing them and for filling one source's holes from another. */
struct fact {
    const char *attribute; /* Its name on the root of a job file. */
    size_t offset;         /* In `struct job_facts`. */
    size_t text_size;      /* 0 for an int64_t. */
};

#define EARLIER_RUNS_ATTRIBUTE "Earlier Runs"

/* It ends with {0}. */
extern const struct fact known_facts[];

bool fact_is_known(const struct job_facts *facts, const struct fact *fact);
int64_t fact_number(const struct job_facts *facts, const struct fact *fact);
const char *fact_text(const struct job_facts *facts, const struct fact *fact);
void fact_set_number(struct job_facts *facts, const struct fact *fact, int64_t number);
void fact_set_text(struct job_facts *facts, const struct fact *fact, const char *text);
/* Cuts a long text between two characters. */
void fact_copy_text(char *room, size_t size, const char *text);

bool facts_are_empty(const struct job_facts *facts);
/* Fills each unknown fact from `other`. */
void facts_fill(struct job_facts *facts, const struct job_facts *other);

/* Whether a run in this state is over for good. False for a state that we do not know. */
bool state_is_final(const char *state);
/* In seconds. NaN if it is unknown, or there is none. */
double facts_time_limit(const struct job_facts *facts);
/* The seconds for which the run was suspended. NaN if that is unknown. */
double facts_suspended(const struct job_facts *facts);
/* What the job gave as --mem-per-cpu, in bytes. 0 unless it is known to have asked in that form. */
double facts_memory_per_cpu(const struct job_facts *facts);
/* Drops the totals and peaks, which hold only for all of a run that has ended. */
void facts_forget_use(struct job_facts *facts);
bool facts_show_timeout(const struct job_facts *facts);
bool facts_show_out_of_memory(const struct job_facts *facts);

/* "42", or as Slurm shows an array's element and a heterogeneous component: "6_1" and "7+1". */
struct job_label {
    char text[48];
};
struct job_label job_label(uint32_t id, const struct job_facts *facts);

#endif
