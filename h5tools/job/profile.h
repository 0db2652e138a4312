/*
 * A command's INPUT: a job file, a node-step file, or a job's file together with its node-step
 * files that are not merged yet. Commands see the same list of nodes and tables in every case.
 *
 * A profile has one file and one table open at a time, and keeps nothing for each table.
 */
#ifndef H5TOOLS_JOB_PROFILE_H
#define H5TOOLS_JOB_PROFILE_H

#include "h5tools/base/output.h"
#include "h5tools/job/folder.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/table.h"
#include "h5tools/slurm/series.h"

struct profile_request {
    /* A job file or node-step file. NULL means job_<job>.h5, here or under `folder`. */
    const char *path;
    uint32_t job;
    const char *folder; /* NULL means Slurm's own, where there is one. */
    const char *user;
    /* If given, these node-step files are read beside `path` (or alone), and nothing is searched.
     */
    const struct node_step_file *files;
    size_t file_count;

    /* NULL selects all. */
    const char *steps;                /* "0" or "batch,2" */
    const char *nodes;                /* "n[01-04],gpu7" */
    const struct job_selection *jobs; /* Keeps the steps that it selects of `job`. */

    /*
     * Unmerged files are read through once on opening, and each that fails is told here and left
     * out whole. Without a callback, it fails the opening.
     */
    unreadable_callback *on_unreadable;
    void *context;
};

/* One node's share of one step. */
struct profile_node {
    const char *step;
    const char *name;
    const char *file;
    const char *group; /* Its path in that file. */
};

struct profile;

/* Fails, saying what the job holds, if no node is selected. */
bool profile_open(const struct profile_request *request, struct profile **profile,
                  struct error *error);
void profile_close(struct profile *profile);
/* For use before fork(). The next visit opens its file again. */
void profile_close_file(struct profile *profile);

/* 0 if unknown. */
uint32_t profile_job(const struct profile *profile);
/* For messages: the path given, or "job 42". */
const char *profile_name(const struct profile *profile);
/* How many node-step files were left out. */
size_t profile_unreadable_count(const struct profile *profile);

struct profile_size {
    size_t files;
    uint64_t bytes;
};

/* Of the files that hold the selected nodes. */
struct profile_size profile_size(const struct profile *profile);
/* output_open_text(), but it refuses a file that is being read, under any name. */
bool profile_open_output(const struct profile *profile, const char *path, struct output *output,
                         struct error *error);

/* The selected nodes, by step and then by name, both in strcmp() order as sh5util has them. */
size_t profile_node_count(const struct profile *profile);
const struct profile_node *profile_node(const struct profile *profile, size_t index);
bool profile_node_attributes(struct profile *profile, const struct profile_node *node,
                             struct node_attributes *attributes, struct error *error);

/*
 * Returning false ends the visit, and the error gains the file's and the table's name. A visitor
 * must not start another visit, or read attributes, on the same profile.
 */
typedef bool table_visitor(void *context, const struct table *table, struct error *error);

/* Visit the tables of all selected nodes, or of one, in name order. A NULL `series` means all. */
bool profile_visit(struct profile *profile, const struct series_choice *series,
                   table_visitor *visit, void *context, struct error *error);
bool profile_visit_node(struct profile *profile, const struct profile_node *node,
                        const struct series_choice *series, table_visitor *visit, void *context,
                        struct error *error);

/*
 * Comes back to a table seen before, to read on from any row. That costs some 50 microseconds and
 * the decoding of a chunk, so take many rows each time, and go through the nodes in order.
 */
bool profile_revisit(struct profile *profile, const struct profile_node *node, const char *series,
                     const char *task, table_visitor *visit, void *context, struct error *error);

/* The names of the selected nodes' series. */
bool profile_list_series(struct profile *profile, struct name_list *series, struct error *error);
/* Sets the error to "NAME: no WHAT; it holds steps ..., nodes ... and series ...". */
void profile_explain_absence(struct profile *profile, const char *what, struct error *error);
void profile_explain_missing_series(struct profile *profile, const struct series_choice *series,
                                    struct error *error);

#endif
