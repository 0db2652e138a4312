#include "h5tools/hdf5/sizes.h"

#include <stdlib.h>

bool sizes_add_dataset(struct repack_sizes *sizes, const char *path, struct size_change bytes,
                       struct error *error)
{
    if (!array_reserve(&sizes->datasets, sizes->datasets.count + 1, error))
        return false;
    struct dataset_size *const dataset = &sizes->datasets.items[sizes->datasets.count++];
    *dataset = (struct dataset_size){copy_text(path, error), bytes};
    return dataset->path != NULL;
}

void sizes_free(struct repack_sizes *sizes)
{
    for (size_t i = 0; i < sizes->datasets.count; i++)
        free(sizes->datasets.items[i].path);
    array_free(&sizes->datasets);
}

void sizes_put(struct packet *packet, const struct repack_sizes *sizes)
{
    packet_put_bytes(packet, &sizes->file, sizeof sizes->file);
    for (size_t i = 0; i < sizes->datasets.count; i++) {
        const struct dataset_size *const dataset = &sizes->datasets.items[i];
        packet_put_text(packet, dataset->path);
        packet_put_bytes(packet, &dataset->bytes, sizeof dataset->bytes);
    }
    packet_put_text(packet, NULL);
}

bool sizes_take(struct packet *packet, struct repack_sizes *sizes, struct error *error)
{
    packet_take_copy(packet, &sizes->file, sizeof sizes->file);
    struct size_change bytes;
    for (const char *path; (path = packet_take_text(packet));)
        if (packet_take_copy(packet, &bytes, sizeof bytes) &&
            !sizes_add_dataset(sizes, path, bytes, error))
            return false;
    return true;
}
