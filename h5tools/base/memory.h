/*
 * Allocation that reports its failure in a `struct error`, like any other, and arrays of any type
 * that grow as items are added. Everything here comes from malloc, and is released by free().
 */
#ifndef H5TOOLS_BASE_MEMORY_H
#define H5TOOLS_BASE_MEMORY_H

#include "h5tools/base/error.h"

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Each returns NULL only on failure. `allocate` zeroes the memory, and accepts a count of 0. */
void *allocate(size_t count, size_t size, struct error *error);
char *copy_text(const char *text, struct error *error);
char *format_text(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* An array starts zeroed: `ARRAY(int) numbers = {0};`. Growing it moves `items`. */
#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* These take the array's address, which they evaluate more than once, and return success. */
#define array_reserve(array, wanted, error)                                                      \
    array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(__typeof__(*(array)->items)), \
               error)
#define array_push(array, value, error)                 \
    (array_reserve(array, (array)->count + 1, error) && \
     ((array)->items[(array)->count] = (value), (array)->count++, true))
#define array_free(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* Serves the macros. New room is zeroed; a failure leaves the array as it was. */
bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size,
                struct error *error);

#endif
