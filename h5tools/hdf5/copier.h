/*
 * Rebuilding one file's objects in another. HDF5's own H5Ocopy cannot change how a dataset is
 * stored, so each object is created anew, in three passes. Named types come first, since any
 * dataset may use one. Groups and datasets follow, link by link. Values and attributes that hold
 * references come last, when all their targets exist.
 */
#ifndef H5TOOLS_HDF5_COPIER_H
#define H5TOOLS_HDF5_COPIER_H

#include "h5tools/base/progress.h"
#include "h5tools/hdf5/conventions.h"
#include "h5tools/hdf5/encoder.h"
#include "h5tools/hdf5/objects.h"
#include "h5tools/hdf5/sizes.h"

struct copier {
    hid_t input, output;
    const struct conventions *conventions; /* May be NULL. */
    struct objects objects;                /* The input's, from objects_list(). */
    struct tolerances asked;
    struct source source;
    struct encoder encoder;
    struct progress *progress;
    size_t copied;
    bool spared_fields;
    bool allows_appending_again; /* See encoder_blocks_appending(). */
    /* A reference can be copied only once its target exists, so it waits for a second pass. */
    bool has_all_objects;
    /* Only within copier_try(). */
    struct repack_sizes *trial;
    uint64_t omitted_bytes;
};

/*
 * Fails unless each name in `asked` matches a float that may be stored lossily. It writes nothing.
 */
bool copier_check_tolerances(struct copier *copier, struct error *error);
/*
 * Whether a copy would gain nothing: every array to compress has the codec already, in large
 * chunks, and nothing needs mending or wastes much space.
 */
bool copier_has_nothing_to_do(struct copier *copier);
/* Creates the file at `path` with the given creation list, fills it and closes it. */
bool copier_copy(struct copier *copier, const char *path, hid_t creation, struct error *error);
/*
 * Works out the sizes that copier_copy() would give, and writes no file. The copy is made in
 * memory, with a single byte in place of each chunk that we encode. It sets all of `sizes` except
 * the size of the input file.
 */
bool copier_try(struct copier *copier, hid_t creation, struct repack_sizes *sizes,
                struct error *error);
void copier_free(struct copier *copier);

#endif
