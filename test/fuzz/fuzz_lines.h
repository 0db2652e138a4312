/* For the targets whose parser reads lines. */
#ifndef TEST_FUZZ_FUZZ_LINES_H
#define TEST_FUZZ_FUZZ_LINES_H

#include "h5tools/base/lines.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

static inline void check_as_lines(void (*check)(struct line_reader *), const uint8_t *data,
                                  size_t size)
{
    if (size == 0)
        return;
    void *const copy = malloc(size);
    require(copy != NULL);
    memcpy(copy, data, size);
    struct line_reader lines = {.stream = fmemopen(copy, size, "r"), .name = "input"};
    require(lines.stream != NULL);
    check(&lines);
    fclose(lines.stream);
    free(copy);
}

#endif
