#include "h5tools/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory, struct error *error)
{
    if (!memory)
        error_set_as(ERROR_PASSING, error, "out of memory");
    return memory;
}

void *allocate(size_t count, size_t size, struct error *error)
{
    return checked(calloc(count ? count : 1, size ? size : 1), error);
}

char *copy_text(const char *text, struct error *error)
{
    return checked(strdup(text), error);
}

char *format_text(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, error);
}

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size,
                struct error *error)
{
    if (wanted <= *capacity)
        return true;
    const size_t grown = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    char *items;
    memcpy(&items, items_address, sizeof items);
    items = checked(reallocarray(items, grown, item_size), error);
    if (!items)
        return false;
    memset(items + *capacity * item_size, 0, (grown - *capacity) * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
