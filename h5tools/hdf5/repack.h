/*
 * Copying any HDF5 file with its arrays compressed. The copier writes a private temporary file, the
 * comparison reads it back against the input, and only then does it take the input's permissions
 * and the output's name. docs/reference/repack.md says what is kept.
 */
#ifndef H5TOOLS_HDF5_REPACK_H
#define H5TOOLS_HDF5_REPACK_H

#include "h5tools/base/destination.h"
#include "h5tools/hdf5/copier.h"

struct repack_request {
    const char *input, *output;
    struct storage storage;
    enum mending mending;
    bool is_dry_run; /* Only the sizes are wanted. Nothing is written, and `output` is not used. */
    /* NULL for a file of which the caller knows nothing. */
    const struct conventions *(*conventions_of)(hid_t file);
    table_alias_test *is_table_alias; /* May be NULL. */
    struct progress *progress;        /* May be NULL. */
};

struct repack_result {
    bool spared_fields; /* Some fields were lossy already, and keep their old bound. */
    /* Stale masks were mended with proof, and without (stale_masks.h). */
    bool has_mended, has_guessed;
    bool lost_permissions;     /* As permissions_copy() tells. */
    struct repack_sizes sizes; /* The caller frees them. */
    /* The new name of an old output that held other samples, or NULL. The caller frees it. */
    char *backup;
};

/* The output appears only once it has been compared with the input, whose permissions and times it
 * takes. */
bool repack_file(const struct repack_request *request, struct repack_result *result,
                 struct error *error);

/*
 * The stages of repack_file(), for a caller that puts the copy in place itself. `descriptor` is the
 * input's, or negative to open it by name. Free the copier even after a failure. The destination
 * must be locked.
 */
bool repack_open(struct copier *copier, const struct repack_request *request, int descriptor,
                 struct error *error);
bool repack_write(struct copier *copier, const struct repack_request *request,
                  struct destination *destination, struct error *error);
/* For a dry run, in place of repack_write() and repack_check(). It needs no destination. */
bool repack_try(struct copier *copier, const struct repack_request *request,
                struct repack_sizes *sizes, struct error *error);
bool repack_check(const struct copier *copier, const struct repack_request *request,
                  const struct destination *destination, struct error *error);

#endif
