#include "h5tools/job/conventions.h"

#include "h5tools/job/layout.h"
#include "h5tools/slurm/facts.h"

#include <stdio.h>
#include <string.h>

/* sh5util may leave these out, and it knows no facts. */
static bool is_optional_attribute(const char *name)
{
    for (const struct fact *fact = known_facts; fact->attribute; fact++)
        if (strcmp(name, fact->attribute) == 0)
            return true;
    return strcmp(name, JOB_ID_ATTRIBUTE) == 0 || strcmp(name, CLUSTER_ATTRIBUTE) == 0 ||
           strcmp(name, NODE_COUNT_ATTRIBUTE) == 0;
}

bool is_series_alias(const char *typed, size_t length, const char *series, size_t series_length)
{
    char text[MAX_NAME_BYTES + 1];
    snprintf(text, sizeof text, "%.*s", (int)length, typed);
    const struct series_choice choice = series_choose(text);
    return !*choice.task && strlen(choice.series) == series_length &&
           memcmp(choice.series, series, series_length) == 0;
}

bool profile_tolerances_parse(const char *text, struct tolerances *list, struct error *error)
{
    const bool parsed = tolerances_parse(text, list, error);
    list->is_alias = is_series_alias;
    return parsed;
}

const struct conventions profile_conventions = {is_optional_attribute};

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
