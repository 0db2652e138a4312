#include "test/hosts/stand_in_allocator.h"

#include <hdf5.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define MAX_BLOCKS 1024
/* On both sides of a block. free() takes the front one for a header, and finds it invalid. */
#define FENCE_SIZE 16
#define FENCE_BYTE 0xa5

struct block {
    uint8_t *memory;
    size_t size;
};

static struct block blocks[MAX_BLOCKS];
static size_t block_count;
static size_t successes_left = SIZE_MAX;
static bool has_failed;

static _Noreturn void stop(const char *reason)
{
    fprintf(stderr, "stand-in allocator: %s\n", reason);
    abort();
}

static struct block *find_block(const void *memory)
{
    for (size_t i = 0; i < block_count; i++)
        if (blocks[i].memory == memory)
            return &blocks[i];
    stop("not a live block");
}

EXPORTED void *H5allocate_memory(size_t size, hbool_t clear)
{
    if (successes_left-- == 0) {
        has_failed = true;
        return NULL;
    }
    if (size == 0) /* As in HDF5 1.14. */
        return NULL;
    uint8_t *const fenced = malloc(size + 2 * FENCE_SIZE);
    if (!fenced || block_count == MAX_BLOCKS)
        stop("out of room");
    memset(fenced, FENCE_BYTE, size + 2 * FENCE_SIZE);
    if (clear)
        memset(fenced + FENCE_SIZE, 0, size);
    blocks[block_count++] = (struct block){fenced + FENCE_SIZE, size};
    return fenced + FENCE_SIZE;
}

EXPORTED herr_t H5free_memory(void *mem)
{
    if (!mem)
        return 0;
    struct block *const block = find_block(mem);
    uint8_t *const fenced = block->memory - FENCE_SIZE;
    for (size_t i = 0; i < FENCE_SIZE; i++)
        if (fenced[i] != FENCE_BYTE || block->memory[block->size + i] != FENCE_BYTE)
            stop("write outside a block");
    *block = blocks[--block_count];
    free(fenced);
    return 0;
}

void stand_in_fail_after(size_t successes)
{
    successes_left = successes;
    has_failed = false;
}

bool stand_in_stop_failing(void)
{
    successes_left = SIZE_MAX;
    return has_failed;
}

size_t stand_in_live_blocks(void)
{
    return block_count;
}

size_t stand_in_block_size(const void *memory)
{
    return find_block(memory)->size;
}
