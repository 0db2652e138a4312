#include "h5tools/hdf5/tolerance.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/parse.h"

#include <string.h>

/* A field's name may hold a comma, so an entry ends at the first comma after an equals sign. */
static size_t entry_length(const char *text)
{
    const size_t name = strcspn(text, "=");
    return name + strcspn(text + name, ",");
}

/* Splits `entry->field`, which holds the whole entry, in place. */
static bool split_entry(struct tolerance *entry, struct error *error)
{
    char *const equals = strrchr(entry->field, '=');
    if (!equals)
        return fail(error, "'%s' is not FIELD=BOUND", entry->field);
    *equals = '\0';
    entry->bound_text = trim_space(equals + 1);
    const char *const name = trim_space(entry->field);
    memmove(entry->field, name, strlen(name) + 1);
    if (!*entry->field)
        return fail(error, "the bound '%s' has no field", entry->bound_text);
    if (!parse_number(entry->bound_text, &entry->bound, error) || entry->bound <= 0)
        return fail(error, "the bound of %s, '%s', is not a positive number", entry->field,
                    entry->bound_text);
    return true;
}

static bool add_entry(struct tolerances *list, const char *text, size_t length, struct error *error)
{
    if (list->entries.count == MAX_TOLERANCES)
        return fail_as(ERROR_PAST_LIMIT, error, "more than %u fields", MAX_TOLERANCES);
    if (!array_push(&list->entries, (struct tolerance){0}, error))
        return false;
    struct tolerance *const entry = &list->entries.items[list->entries.count - 1];
    entry->field = format_text(error, "%.*s", (int)length, text);
    if (!entry->field || !split_entry(entry, error))
        return false;
    for (const struct tolerance *earlier = list->entries.items; earlier < entry; earlier++)
        if (strcmp(earlier->field, entry->field) == 0)
            return fail(error, "%s is given twice", entry->field);
    return true;
}

bool tolerances_parse(const char *text, struct tolerances *list, struct error *error)
{
    *list = (struct tolerances){0};
    while (text) {
        const size_t length = entry_length(text);
        if (!add_entry(list, text, length, error)) {
            tolerances_free(list);
            return false;
        }
        text = text[length] ? text + length + 1 : NULL;
    }
    return true;
}

void tolerances_free(struct tolerances *list)
{
    for (size_t i = 0; i < list->entries.count; i++)
        free(list->entries.items[i].field);
    array_free(&list->entries);
}

bool tolerances_all_matched(const struct tolerances *list, struct error *error)
{
    for (size_t i = 0; i < list->entries.count; i++) {
        const struct tolerance *const entry = &list->entries.items[i];
        if (entry->match == MATCHED_NOTHING)
            return fail(error, "--tolerance: no field or array is named %s", entry->field);
        if (entry->match == MATCHED_EXACT_TYPE)
            return fail(
                error, "--tolerance: %s is not a float or double; integers and the like stay exact",
                entry->field);
    }
    return true;
}
