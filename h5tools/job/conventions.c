#include "h5tools/job/conventions.h"

#include "h5tools/job/layout.h"

#include <string.h>

/* sh5util may leave these out. */
static bool is_optional_attribute(const char *name)
{
    return strcmp(name, JOB_ID_ATTRIBUTE) == 0 || strcmp(name, NODE_COUNT_ATTRIBUTE) == 0;
}

/* A table's series is its own name, or its group's where tables are numbered. */
static const char *series_of(const char *path, size_t *length)
{
    const char *end = path + strlen(path);
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    if (slash && slash > path && slash + 1 + strspn(slash + 1, "0123456789") == end) {
        end = slash;
        slash = memrchr(path, '/', (size_t)(end - path));
    }
    const char *const start = slash ? slash + 1 : path;
    *length = (size_t)(end - start);
    return start;
}

const struct conventions profile_conventions = {is_optional_attribute, series_of};

const struct conventions *conventions_of(hid_t file)
{
    struct error ignored;
    enum file_kind kind;
    /* Other programs have groups named Steps too. */
    const bool is_profile = file_identify(file, &kind, &ignored) &&
                            (kind == FILE_KIND_NODE_STEP ||
                             (kind == FILE_KIND_JOB && H5Aexists(file, STEP_COUNT_ATTRIBUTE) > 0));
    return is_profile ? &profile_conventions : NULL;
}
