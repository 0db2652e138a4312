/* The sizes of a file and its datasets, before and after a repack. */
#ifndef H5TOOLS_HDF5_SIZES_H
#define H5TOOLS_HDF5_SIZES_H

#include "h5tools/base/packet.h"

struct size_change {
    uint64_t before, after;
};

struct dataset_size {
    char *path;
    struct size_change bytes;
};

/* Start from {0}. */
struct repack_sizes {
    struct size_change file;
    ARRAY(struct dataset_size) datasets; /* Only from a dry run. */
};

bool sizes_add_dataset(struct repack_sizes *sizes, const char *path, struct size_change bytes,
                       struct error *error);
void sizes_free(struct repack_sizes *sizes);

/* For sending sizes from a worker to the main process. */
void sizes_put(struct packet *packet, const struct repack_sizes *sizes);
bool sizes_take(struct packet *packet, struct repack_sizes *sizes, struct error *error);

#endif
