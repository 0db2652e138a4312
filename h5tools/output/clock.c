/* human_date(), respelled for people who do not read ISO 8601. */
#include "h5tools/output/clock.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define DATE_AND_TIME_LENGTH (sizeof "2024-03-01T14:30:00" - 1)

struct zone zone_at(int64_t epoch)
{
    struct zone zone = {"UTC", 0};
    const struct human date = human_date(epoch);
    struct tm offset = {0};
    if (strlen(date.text) > DATE_AND_TIME_LENGTH &&
        strptime(date.text + DATE_AND_TIME_LENGTH, "%z", &offset) && offset.tm_gmtoff != 0) {
        snprintf(zone.name, sizeof zone.name, "UTC%.6s", date.text + DATE_AND_TIME_LENGTH);
        zone.offset = (int)offset.tm_gmtoff;
    }
    return zone;
}

struct human human_clock(int64_t epoch)
{
    struct human clock = human_date(epoch);
    char *const separator = strchr(clock.text, 'T');
    if (separator) {
        *separator = ' ';
        snprintf(clock.text + DATE_AND_TIME_LENGTH, sizeof clock.text - DATE_AND_TIME_LENGTH, " %s",
                 zone_at(epoch).name);
    }
    return clock;
}
