#include "plugins/slurm/start_time.h"

/*
 * This tries each second's local time, since mktime() cannot tell apart the two hours that have the
 * same local time when summer time ends.
 */
bool find_start_time(const char *text, time_t earliest, time_t latest, time_t *start)
{
    struct tm written = {0}, local;
    if (!strptime(text, "%a %b %d %T %Y", &written))
        return false;
    for (*start = latest; *start >= earliest; --*start)
        if (localtime_r(start, &local) && timegm(&local) == timegm(&written))
            return true;
    return false;
}
