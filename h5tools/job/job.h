/*
 * Reading a job, whichever files hold it: a job file, node-step files, the recorder's journals, or
 * some of each.
 *
 * A job is a list of node-steps, each one node's part of one step. A node-step holds tables, which
 * table.h reads as they are stored and samples.h reads as Slurm meant them:
 *
 *     struct job *job;
 *     if (job_open(&(struct job_request){.path = "job_42.h5"}, &job, &error)) {
 *         struct table *table = table_create(job, &error);
 *         ...
 *     }
 *     job_close(job);
 *
 * A job keeps about 100 bytes for each node-step, and nothing for a table. If a merge removes a
 * node-step file while the job is open, reading goes on from the job file. A journal is read as it
 * stood when the job was opened, and its rows stay in memory, compressed.
 */
#ifndef H5TOOLS_JOB_JOB_H
#define H5TOOLS_JOB_JOB_H

#include "h5tools/base/output.h"
#include "h5tools/job/identity.h"
#include "h5tools/job/listing.h"
#include "h5tools/slurm/facts.h"
#include "h5tools/slurm/series.h"

struct job_request {
    const char *path; /* A job file or node-step file, or NULL. */
    uint32_t id;
    bool is_by_id; /* The user gave the id and no path, so a job file must have that id. */
    /* These node-step files are read beside `path`, or alone. */
    const struct node_step_file *files;
    size_t file_count;

    /* NULL selects all. */
    const char *steps;                /* "0" or "batch,2" */
    const char *nodes;                /* "n[01-04],gpu7" */
    const struct job_selection *jobs; /* Keeps the steps that it selects of `id`. */
};

/*
 * An unfinished or unreadable node-step may still have tables: those that were merged before a
 * requeue made Slurm start its file again.
 */
enum node_state {
    NODE_COMPLETE,
    /* No table has been written: its step is running, or died, or ended before its first sample. */
    NODE_UNFINISHED,
    NODE_UNREADABLE,
    /* It comes from a journal, and nothing shows that its step is over. Its node may have died. */
    NODE_RUNNING,
};

struct node_step {
    const char *step;
    const char *name;
    enum node_state state;
    /* Private. */
    const char *file;
    const char *group; /* Its path in that file. */
    int64_t written;   /* When an unmerged file last changed. */
    int64_t snapshot;  /* The open file that stands for a journal, or 0. */
};

/* A selected node-step that cannot be read at all. */
struct unread_node {
    const char *step;
    const char *name;
    /* A line that names its file and the cause. NULL if the job file lists it as missing. */
    const char *complaint;
    enum error_kind kind;
    int64_t
        written; /* Its file last changed then or earlier, in seconds since 1970; 0 if unknown. */
};

struct job;

/*
 * Reads each unmerged file once, and leaves out the whole of any that fails. If no node-step is
 * left, it fails with an error that says what the job holds. Close the job even then; job_unread()
 * still works on it.
 */
bool job_open(const struct job_request *request, struct job **job, struct error *error);
/* Destroy the job's tables first. This, job_unread_count() and job_is_running() accept NULL. */
void job_close(struct job *job);
/* For use before fork(), once no table exists. The next table opens its file again. */
void job_release_file(struct job *job);

/* 0 if unknown. */
uint32_t job_id(const struct job *job);
/* For messages: the path given, or "job 42". */
const char *job_name(const struct job *job);
/* The facts that a merge stored in the job file. They may describe an earlier run. Never NULL. */
const struct job_facts *job_stored_facts(const struct job *job);
/* NULL if its job file names none. */
const char *job_stored_cluster(const struct job *job);
/* Whether its files include a node-step from an earlier run, which job_node() does not list. */
bool job_has_earlier_run(const struct job *job);
/* Only some steps or nodes were asked for, or a single node-step file. */
bool job_is_excerpt(const struct job *job);
/* Some selected node-step is NODE_RUNNING. Accepts NULL. */
bool job_is_running(const struct job *job);

/* The selected node-steps, by step and then by name, both in strcmp() order as sh5util has them. */
size_t job_node_count(const struct job *job);
const struct node_step *job_node(const struct job *job, size_t index);
size_t job_unread_count(const struct job *job);
const struct unread_node *job_unread(const struct job *job, size_t index);

/* Numbers that the file lacks are -1. */
struct node_attributes {
    int64_t index; /* Among its step's nodes, from 0. */
    int64_t task_count;
    int64_t cpus_per_task;
    /* When its step began by the node's wall clock, in seconds as if its time zone were UTC. */
    int64_t local_start;
    /* What the recorder found on this node: the job's bytes of memory, and the step's GPUs. */
    int64_t job_memory, step_gpus;
    int64_t lost_rows; /* Rows that the recorder had no room for. */
    bool is_cut_short; /* Its step died, and its samples are those that the recorder had saved. */

    /* What the recorder or `h5prof record` measured. The state is empty if it is unknown. */
    int64_t peak_memory, cpu_microseconds;
    char end_state[sizeof "OUT_OF_MEMORY"];
    bool is_command; /* It is from `h5prof record`. Only then has it the rest. */
    int64_t wall_microseconds, needed_memory;
    bool left_running;
    /* Of the Slurm job in which that command ran. docs/formats/attributes.md defines them. */
    int64_t script_start, counted_memory, earlier_peak, touched_before, touched_after;
};

bool job_node_attributes(struct job *job, const struct node_step *node,
                         struct node_attributes *attributes, struct error *error);

/* When its selected node-steps ran. It inspects each, and names no cluster or user. */
struct sighting job_sighting(struct job *job);

struct job_size {
    size_t files;
    uint64_t bytes;
};

/* The number and total size of the files that hold the selected node-steps. */
struct job_size job_size(const struct job *job);
/* Fails if `path` is a file that is being read, under any name. */
bool job_spares_inputs(const struct job *job, const char *path, struct error *error);
/* job_spares_inputs(), and then output_open_text(). */
bool job_open_output(const struct job *job, const char *path, struct output *output,
                     struct error *error);

/* The names of the selected node-steps' series. */
bool job_list_series(struct job *job, struct name_list *series, struct error *error);
/* These set the error to "NAME: no WHAT; it holds steps ..., nodes ... and series ...". */
void job_explain_absence(struct job *job, const char *what, struct error *error);
void job_explain_missing_series(struct job *job, const struct series_choice *series,
                                struct error *error);

#endif
