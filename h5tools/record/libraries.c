#include "h5tools/record/libraries.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool says_zero(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 && strtoull(line + strlen(key), NULL, 10) == 0;
}

/*
 * A mapping that was ever written to, as by the loader, would lose those changes. Its changed pages
 * show as "Anonymous" or as "Swap", which Linux lists in that order.
 */
void libraries_release_pages(void)
{
    FILE *const mappings = fopen("/proc/self/smaps", "re");
    if (!mappings)
        return;
    char *line = NULL;
    uintptr_t start = 0, end = 0;
    bool is_read_only_file = false, is_unchanged = false;
    for (size_t size = 0; getline(&line, &size, mappings) > 0;) {
        char *rest;
        const uintptr_t address = (uintptr_t)strtoumax(line, &rest, 16);
        if (*rest == '-') {
            start = address;
            end = (uintptr_t)strtoumax(rest + 1, &rest, 16);
            is_read_only_file = strncmp(rest, " r-", 3) == 0 && strchr(rest, '/');
            is_unchanged = false;
        }
        is_unchanged |= says_zero(line, "Anonymous:");
        if (is_read_only_file && is_unchanged && says_zero(line, "Swap:"))
            // NOLINTNEXTLINE(*-no-int-to-ptr): the address comes from the kernel.
            (void)madvise((void *)start, end - start, MADV_DONTNEED);
    }
    free(line);
    fclose(mappings);
}
