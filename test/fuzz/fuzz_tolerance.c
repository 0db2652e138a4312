/* The input is a --tolerance. What is accepted must be sound, and read the same once recorded. */
#include "h5tools/hdf5/tolerance.h"
#include "test/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static void check_entry(const struct tolerance *entry)
{
    struct error error;
    struct tolerances again = {0};
    char *const recorded = format_text(&error, "%s=%s", entry->field, entry->bound_text);
    if (!*entry->field || !isfinite(entry->bound) || entry->bound <= 0 || !recorded ||
        !tolerances_parse(recorded, &again, &error) || again.entries.count != 1 ||
        strcmp(again.entries.items[0].field, entry->field) != 0 ||
        again.entries.items[0].bound != entry->bound)
        abort();
    tolerances_free(&again);
    free(recorded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct tolerances list = {0};
    char *const text = strndup(size ? (const char *)data : "", size);
    if (text && !tolerances_parse(text, &list, &error) &&
        (list.entries.count > 0 || strchr(error.message, '\n')))
        abort();
    for (size_t i = 0; i < list.entries.count; i++)
        check_entry(&list.entries.items[i]);
    tolerances_free(&list);
    free(text);
    return 0;
}
