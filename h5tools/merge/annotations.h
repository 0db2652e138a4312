/*
 * Annotations are the attributes above the nodes that Slurm did not write: those that a user added
 * to a job file, and those on the root of an input. A merge gathers them here, stores them in the
 * new job file, and checks that they read back.
 */
#ifndef H5TOOLS_MERGE_ANNOTATIONS_H
#define H5TOOLS_MERGE_ANNOTATIONS_H

#include "h5tools/base/packet.h"
#include "h5tools/hdf5/attribute.h"

struct annotation {
    char *group; /* Its path in the job file. Its allocation holds the name too. */
    const char *name;
    uint64_t hash; /* Of its type, shape and values. */
    size_t header_bytes;
    struct packet packed;
};

/* Start from {0}. */
struct annotations {
    ARRAY(struct annotation *) all;
    void *by_name;
};

/* Whether a merge writes the attribute of this name afresh. */
bool attribute_is_merges_own(const char *name);

/* The group must not have one of that name yet. */
bool annotations_add(struct annotations *annotations, const char *group,
                     const struct attribute *attribute, struct error *error);
bool annotations_hold(const struct annotations *annotations, const char *group, const char *name);
/* Roughly how many bytes the annotations add to that group's header. */
size_t annotations_header_bytes(const struct annotations *annotations, const char *group);
/* Does nothing if there is none of that name. */
void annotations_remove(struct annotations *annotations, const char *group, const char *name);
/*
 * Adds an input's attribute to the root, unless it is there already. If its name is taken by
 * another value, it becomes "NAME (step STEP, NODE)". So does a second comment, by the name
 * "Comment".
 */
bool annotations_add_from_input(struct annotations *annotations, const struct attribute *attribute,
                                const char *step, const char *node, struct error *error);

/* For `verify`: fails unless a job file's root has an input's attribute, by either name. */
bool annotations_require_from_input(hid_t job_file, const struct attribute *attribute,
                                    const char *step, const char *node, struct error *error);

/* Both pass over a group that the file lacks, which is a step whose nodes were all damaged. */
bool annotations_store(const struct annotations *annotations, hid_t file, struct error *error);
bool annotations_check(const struct annotations *annotations, hid_t file, struct error *error);
void annotations_free(struct annotations *annotations);

#endif
