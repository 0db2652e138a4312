/*
 * What passes between a merge's writer and its workers. A task names one node's share of one step,
 * and says all that a worker needs to know about it. The reply to TASK_ENCODE is a stream of
 * records, from which the writer rebuilds the node's groups, tables and attributes.
 */
#ifndef H5TOOLS_MERGE_TASK_H
#define H5TOOLS_MERGE_TASK_H

#include "h5tools/base/pool.h"
#include "h5tools/hdf5/storage.h"

#include <hdf5.h>

enum task_kind {
    TASK_ENCODE,     /* Gives the node's records, and then RECORD_END. */
    TASK_DIGEST,     /* Gives the node's digest. */
    TASK_PREVIEW,    /* Reads no rows. Gives the findings, and each `enum tolerance_match`. */
    TASK_INSPECT,    /* Gives a `struct inspection`. */
    TASK_WEIGH,      /* The same, with its rows read and counted. */
    TASK_DATE,       /* Of a whole job file: gives its id and its `struct sighting`. */
    TASK_WHOLE_JOBS, /* Not a `struct task`: see batch.h. */
};

/* One node's share of one step. */
struct task {
    enum task_kind kind;
    const char *step, *node;
    /* The node is read from its node-step file, or else from the job file. */
    const char *input;
    /* With an input, this is an older version of the node to compare it with, or NULL. */
    const char *job_file;
    uint64_t job_file_version; /* Changes when that name may lead to another file. */
    bool follows_links;
    struct storage storage;
    uint64_t most_bytes; /* That it may decode. 0 means any number. */
};

/* Returns true, so that a `pool_describe` can end with it. */
bool task_put(struct packet *packet, const struct task *task);
/* The task's texts stay in the packet. */
bool task_take(struct packet *packet, struct task *task);

/* Carries out a task. A failed one's reply holds the findings and the bytes decoded. */
pool_work task_work;
/* Closes the job file that this process keeps open from one task to the next. */
void task_close_job_file(void);
/* Why a task that read `file` failed. The caller frees it. */
char *task_failure(const struct pool_result *result, const char *file, struct error *error);

/* A node travels as records, each a kind and then the values listed here. */
enum record_kind {
    RECORD_GROUP,     /* Path ("" for the node), links, their names' bytes, attributes' bytes. */
    RECORD_TYPE,      /* H5Tencode's bytes, for the tables that follow. */
    RECORD_TABLE,     /* Path, rows, rows in a chunk, and a fill value or no bytes. */
    RECORD_CHUNK,     /* The last table's next chunk, encoded. */
    RECORD_ATTRIBUTE, /* Of the last group or table: see attribute_put(). */
    RECORD_FILE_ATTRIBUTE, /* Of the input's root. Only in the last reply. */
    RECORD_FIELD,          /* An entry of capacity_add_fields(). Only in the last reply. */
    RECORD_END, /* The digest, two times (see plan.h), `enum node_finding`s, and the bytes decoded.
                 */
};

enum node_finding {
    FOUND_CONFLICT = 1,     /* The older version holds other data. */
    FOUND_EARLIER_LOSS = 2, /* A field keeps the bound that it had, not the one asked for. */
    FOUND_NO_TABLES = 4,
    FOUND_TOO_COSTLY = 8, /* It failed because of the task's `most_bytes`. */
};

struct attribute;

/* Covers its type, shape and values, but not its name. */
uint64_t attribute_hash(const struct attribute *attribute, uint64_t seed);
/* False for references and sequences, which no profile holds, and attribute_put() refuses. */
bool attribute_can_travel(const struct attribute *attribute);
bool attribute_put(struct packet *packet, const struct attribute *attribute, struct error *error);
/* Needs attribute_free() even after a failure. Its name stays in the packet. */
bool attribute_take(struct packet *packet, struct attribute *attribute, struct error *error);

bool type_put(struct packet *packet, hid_t type, struct error *error);
/* Negative on failure. */
hid_t type_take(struct packet *packet);

#endif
