/*
 * An H5allocate_memory and H5free_memory that take the place of HDF5's. free() rejects their
 * memory, and they abort on anyone else's, or on a write past the end.
 */
#ifndef TEST_HOSTS_STAND_IN_ALLOCATOR_H
#define TEST_HOSTS_STAND_IN_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/* Lets this many allocations succeed, and fails the next. */
void stand_in_fail_after(size_t successes);
/* Ends that, and tells whether an allocation failed. */
bool stand_in_stop_failing(void);

size_t stand_in_live_blocks(void);
/* Aborts unless `memory` is a live block. */
size_t stand_in_block_size(const void *memory);

#endif
