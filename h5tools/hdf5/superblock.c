#include "h5tools/hdf5/superblock.h"

#include "h5tools/hdf5/header_format.h"

#include <sys/stat.h>
#include <unistd.h>

#define SIGNATURE "\211HDF\r\n\032\n"
/* The length that a new file states: one block, set aside for its first headers. */
#define NEW_FILE_BYTES 2048U

/* Some copying programs fill a file's last block with zeros. */
static bool holds_data_from(int descriptor, uint64_t start, uint64_t size)
{
    static const uint8_t zeros[4096];
    uint8_t block[sizeof zeros];
    if (size - start > (1U << 20))
        return true;
    for (ssize_t got; start < size; start += (uint64_t)got)
        if ((got = pread(descriptor, block, sizeof block, (off_t)start)) <= 0 ||
            memcmp(block, zeros, (size_t)got) != 0)
            return true;
    return false;
}

struct superblock superblock_read(int descriptor)
{
    uint8_t head[52] = {0};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || pread(descriptor, head, sizeof head, 0) <= 0)
        return (struct superblock){.is_truncated = true};
    if (memcmp(head, SIGNATURE, strlen(SIGNATURE)) != 0)
        return (struct superblock){0};
    const uint8_t version = head[8];
    struct superblock found = {.is_hdf5 = true, .is_marked_as_open = version >= 3 && head[11] != 0};
    if (head[version < 2 ? 13 : 9] != sizeof(uint64_t))
        return found;
    const uint64_t stated = number_at(head + (version == 0 ? 40 : version == 1 ? 44 : 28), 8);
    const uint64_t size = (uint64_t)status.st_size;
    found.is_truncated = size < stated && stated > NEW_FILE_BYTES;
    found.is_unclosed = size < stated
                            ? !found.is_truncated
                            : found.is_marked_as_open || holds_data_from(descriptor, stated, size);
    return found;
}
