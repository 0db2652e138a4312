/*
 * Checking a copy against its original. Both trees are walked together twice: first their links,
 * which pairs each object with its counterpart, and then each pair's types, attributes and values.
 * A reference is right if it leads to the counterpart of the original's target. With no original,
 * the same walk reads everything, which checks every checksum.
 */
#ifndef H5TOOLS_HDF5_COMPARE_H
#define H5TOOLS_HDF5_COMPARE_H

#include "h5tools/base/memory.h"
#include "h5tools/base/progress.h"
#include "h5tools/hdf5/conventions.h"

#include <hdf5.h>

struct compared_group {
    hid_t id;
    const char *file; /* For messages. */
    const char *path; /* In its file; "" for the root. */
};

/* The largest error of a lossy field, over all the datasets that give it the same bound. */
struct field_error {
    char *label;
    double bound, largest;
};

struct comparison {
    struct compared_group copy;
    struct compared_group original;        /* Without an id, the copy is only read. */
    const struct conventions *conventions; /* May be NULL. */
    struct progress *progress;             /* May be NULL. */
    bool allows_added_attributes;          /* In the copy. */
    /* Each comparison adds to these. */
    ARRAY(struct field_error) lossy_fields;
};

/*
 * Fails, naming the first fault, unless both hold the same links, attributes, types and values. The
 * copy's floats may differ by the bounds that it records. It must also be stored in a way that the
 * original's program can use (dialect.h). A stale filter mask in the copy is a fault, whereas the
 * original is read as if its masks were mended (stale_masks.h).
 */
bool compare_groups(struct comparison *comparison, struct error *error);
/* For two whole files: the copy must begin with the original's user block, if that holds anything.
 */
bool compare_user_blocks(const struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

#endif
