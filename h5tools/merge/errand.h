/*
 * What passes between a merge's writer and its workers. An errand names one node-step, and says all
 * that a worker needs to know about it. The reply to ERRAND_ENCODE is a stream of pieces, from
 * which the writer rebuilds the node's groups, tables and attributes.
 */
#ifndef H5TOOLS_MERGE_ERRAND_H
#define H5TOOLS_MERGE_ERRAND_H

#include "h5tools/base/pool.h"
#include "h5tools/hdf5/storage.h"

#include <hdf5.h>

enum errand_kind {
    ERRAND_ENCODE,     /* Gives the node's pieces, and then PIECE_END. */
    ERRAND_DIGEST,     /* Gives the node's digest. */
    ERRAND_PREVIEW,    /* Reads no rows. Gives the observations, and each `enum tolerance_match`. */
    ERRAND_INSPECT,    /* Gives a `struct inspection`. */
    ERRAND_WEIGH,      /* The same, with its rows read and counted. */
    ERRAND_DATE,       /* Of a whole job file: gives its id and its `struct sighting`. */
    ERRAND_WHOLE_JOBS, /* Not a `struct errand`: see batch.h. */
};

/* One node-step for a worker to read. */
struct errand {
    enum errand_kind kind;
    const char *step, *node;
    /* The node is read from its node-step file, or else from the job file. */
    const char *input;
    /* With an input, this is an older version of the node to compare it with, or NULL. */
    const char *job_file;
    uint64_t job_file_version; /* Changes when that name may lead to another file. */
    bool follows_links;
    struct storage storage;
    uint64_t most_bytes; /* The most that it may decode. 0 means no limit. */
};

/* Always returns true, so that a `pool_describe` can end with `return errand_put(...)`. */
bool errand_put(struct packet *packet, const struct errand *errand);
/* The errand's texts stay in the packet. */
bool errand_take(struct packet *packet, struct errand *errand);

/* Carries out an errand. A failed one's reply holds the observations and the bytes decoded. */
pool_work errand_work;
/* Closes the job file that this process keeps open from one errand to the next. */
void errand_close_job_file(void);
/* Why an errand that read `file` failed. The caller frees it. */
char *errand_failure(const struct pool_result *result, const char *file, struct error *error);

/* A node travels as pieces, each a kind and then the values listed here. */
enum piece_kind {
    PIECE_GROUP,     /* Path ("" for the node), links, their names' bytes, attributes' bytes. */
    PIECE_TYPE,      /* H5Tencode's bytes, for the tables that follow. */
    PIECE_TABLE,     /* Path, rows, rows in a chunk, and a fill value or no bytes. */
    PIECE_CHUNK,     /* The last table's next chunk, encoded. */
    PIECE_ATTRIBUTE, /* Of the last group or table: see attribute_put(). */
    PIECE_FILE_ATTRIBUTE, /* Of the input's root. Only in the last reply. */
    PIECE_FIELD,          /* An entry of capacity_add_fields(). Only in the last reply. */
    PIECE_END,            /* Digest, start, end, `enum node_observation` bits, and bytes decoded. */
};

enum node_observation {
    FOUND_CONFLICT = 1,     /* The older version holds other data. */
    FOUND_EARLIER_LOSS = 2, /* A field keeps the bound that it had, not the one asked for. */
    FOUND_NO_TABLES = 4,
    FOUND_TOO_COSTLY = 8, /* It failed because of the errand's `most_bytes`. */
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
