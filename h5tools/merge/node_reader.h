/*
 * A worker's walk over one node's group. The same walk encodes a node and later reads it back from
 * the new job file, and both times it takes a digest of all that it sees. Equal digests are the
 * proof that lets an input be removed.
 */
#ifndef H5TOOLS_MERGE_NODE_READER_H
#define H5TOOLS_MERGE_NODE_READER_H

#include "h5tools/base/name_list.h"
#include "h5tools/hdf5/encoder.h"
#include "h5tools/job/inspection.h"
#include "h5tools/merge/errand.h"

/* Start from {0}, and keep it from one node to the next. */
struct node_reader {
    struct tolerances asked;
    /* Of the last node. The digest covers its names, attributes, types, and rows as stored. */
    struct inspection seen; /* Only the times of an input's first table. */
    uint64_t digest;
    unsigned observations;
    uint64_t decoded_bytes;
    struct name_list fields; /* When encoding: see capacity.h. */
    /* Private. */
    struct pool_reply *reply;
    enum errand_kind kind;
    hid_t older;
    uint64_t most_bytes, listed_type;
    bool is_series_listed;
    struct source source;
    struct walk *walk;
    struct encoder encoder;
    struct XXH3_state_s *hash;
    uint64_t sent_type;
    bool is_input, has_fill_value;
};

/*
 * Adds the node's pieces to the reply, sending it in parts as it fills. `older` is negative, or the
 * node's group in the old job file, whose attributes are carried over if the input lacks them.
 */
bool node_reader_read(struct node_reader *reader, const struct errand *errand, hid_t file,
                      hid_t node, hid_t older, struct pool_reply *reply, struct error *error);

#endif
