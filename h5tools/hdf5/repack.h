/*
 * Copying any HDF5 file with its arrays compressed. The copier writes a private temporary file, the
 * comparison reads it back against the input, and only then does it take the input's permissions
 * and the output's name. docs/archives.md says what is kept.
 */
#ifndef H5TOOLS_HDF5_REPACK_H
#define H5TOOLS_HDF5_REPACK_H

#include "h5tools/base/progress.h"
#include "h5tools/hdf5/conventions.h"
#include "h5tools/hdf5/storage.h"
#include "h5tools/hdf5/tolerance.h"

#include <hdf5.h>

struct repack_request {
    const char *input, *output;
    struct storage storage;
    /* NULL for a file of which the caller knows nothing. */
    const struct conventions *(*conventions_of)(hid_t file);
    table_alias_test *is_table_alias; /* May be NULL. */
    struct progress *progress;        /* May be NULL. */
};

struct repack_result {
    bool spared_fields;    /* Some were lossy already, and keep a bound other than the one asked. */
    bool lost_permissions; /* As permissions_copy() tells. */
    char *backup;          /* Where a record of other samples went, or NULL. The caller frees it. */
};

/* The output appears only once it has been compared with the input, whose permissions and times it
 * takes. */
bool repack_file(const struct repack_request *request, struct repack_result *result,
                 struct error *error);

#endif
