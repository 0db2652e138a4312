/*
 * A journal's name. It must not begin with the job's id, since Slurm's sh5util would try to open
 * it. It ends in the step's start, so that a requeued job does not overwrite an earlier run's.
 */
#include "plugins/slurm/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "journal."
#define SUFFIX ".h5"
#define MOST_DIGITS 18

bool journal_name_format(const char *file_name, int64_t start_time, char name[JOURNAL_NAME_SIZE])
{
    const char *const suffix = strrchr(file_name, '.');
    return suffix && strcmp(suffix, SUFFIX) == 0 &&
           snprintf(name, JOURNAL_NAME_SIZE, PREFIX "%.*s.%" PRId64, (int)(suffix - file_name),
                    file_name, start_time) < JOURNAL_NAME_SIZE;
}

bool journal_name_parse(const char *path, struct journal_name *name)
{
    const char *const base = basename(path);
    if (strncmp(base, PREFIX, strlen(PREFIX)) != 0 || strlen(base) >= JOURNAL_NAME_SIZE)
        return false;
    const char *const stem = base + strlen(PREFIX), *const dot = strrchr(stem, '.');
    if (!dot || dot == stem)
        return false;
    const size_t digits = strspn(dot + 1, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || dot[1 + digits] != '\0')
        return false;
    snprintf(name->file_name, sizeof name->file_name, "%.*s" SUFFIX, (int)(dot - stem), stem);
    name->start_time = strtoll(dot + 1, NULL, 10);
    return true;
}
