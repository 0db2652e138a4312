/* Copying any HDF5 file with its arrays stored anew. docs/archives.md says what is kept. */
#ifndef H5TOOLS_HDF5_REPACK_H
#define H5TOOLS_HDF5_REPACK_H

#include "h5tools/base/progress.h"
#include "h5tools/hdf5/storage.h"

struct repack_request {
    const char *input, *output;
    struct storage storage;
    struct progress *progress; /* May be NULL. */
};

struct repack_result {
    bool spared_fields; /* Some were lossy already, and keep a bound other than the one asked. */
    char *backup;       /* Where a profile of other data went, or NULL. The caller frees it. */
};

/* The output appears only once it has been compared with the input. */
bool repack_file(const struct repack_request *request, struct repack_result *result,
                 struct error *error);

#endif
