/*
 * The node-steps that a job file is known to lack. A merge writes one line, "STEP CAUSE NODE\n",
 * for each node-step whose samples it could not get, into a text attribute of the root. The
 * attribute is absent if nothing is missing. docs/formats/attributes.md has the format.
 */
#ifndef H5TOOLS_JOB_MISSING_H
#define H5TOOLS_JOB_MISSING_H

#include "h5tools/base/memory.h"

#include <hdf5.h>

#define MISSING_NODES_ATTRIBUTE "Missing Nodes"

/* Its file had no tables or was unreadable, and its step was not known to be over. */
#define MISSING_UNFINISHED "unfinished"
/* Its file is damaged, or was unreadable although its step was over. */
#define MISSING_UNREADABLE "unreadable"
/* It was unfinished or unreadable in an earlier run, so the latest run lacks nothing by it. */
#define MISSING_OF_EARLIER_RUN "earlier-run"

/* The job file may still hold a group for the node: an empty one, or an earlier run's. */
struct missing_node {
    char *step;        /* As the job file names it. Its allocation holds all three texts. */
    const char *cause; /* One of the words above, or one that a later release has added. */
    const char *node;
};

/* Start from {0}. */
struct missing_nodes {
    ARRAY(struct missing_node) all;
};

/* Adds a copy at the end. Sort the list before searching or formatting it. */
bool missing_nodes_add(struct missing_nodes *missing, const char *step, const char *cause,
                       const char *node, struct error *error);
/* By step and then by node, in the order of a job file's groups. */
void missing_nodes_sort(struct missing_nodes *missing);
/* NULL if the node-step is not listed. */
const struct missing_node *missing_nodes_find(const struct missing_nodes *missing, const char *step,
                                              const char *node);
/* Accepts NULL. */
bool missing_node_is_unfinished(const struct missing_node *listed);
void missing_nodes_free(struct missing_nodes *missing);

/* These two give a sorted list, which is empty after a failure. */
bool missing_nodes_parse(const char *text, struct missing_nodes *missing, struct error *error);
bool missing_nodes_read(hid_t job_file, struct missing_nodes *missing, struct error *error);

/* The attribute's text, which the caller frees. A newline in a name becomes '?'. */
char *missing_nodes_format(const struct missing_nodes *missing, struct error *error);

#endif
