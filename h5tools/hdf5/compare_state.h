/* What compare.c, which walks the groups, shares with compare_values.c. */
#ifndef H5TOOLS_HDF5_COMPARE_STATE_H
#define H5TOOLS_HDF5_COMPARE_STATE_H

#include "h5tools/hdf5/compare.h"
#include "h5tools/hdf5/objects.h"
#include "h5tools/hdf5/source.h"

struct compare_state {
    struct comparison *comparison;
    bool has_original;
    struct objects objects; /* The copy's; their counterparts are the original's. */
    struct source copy, original;
    ARRAY(double) largest_errors;
    /* The walk goes on past a wrong value, so that the largest errors are those of all values. */
    bool has_wrong_value;
    struct error wrong_value;
};

/* One object in both files. */
struct compared_pair {
    struct compare_state *state;
    const char *path; /* In the copy's file. */
    hid_t copy, original;
    bool has_bounds;
};

bool compare_dataset(struct compared_pair *pair, struct error *error);
bool compare_attributes(struct compared_pair *pair, struct error *error);

/* Says that the error so far is about reading the original, and returns false. */
bool blame_original(const struct compare_state *state, struct error *error);

#endif
