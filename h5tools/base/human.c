#include "h5tools/base/human.h"

#include "h5tools/base/memory.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

static const struct human unknown = {"unknown"};

struct human human_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (!(fabs(bytes) < 0x1p70))
        return unknown;
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    const int decimals = unit == 0 || fabs(bytes) >= 99.95 ? 0 : fabs(bytes) >= 9.995 ? 1 : 2;
    struct human result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, bytes, units[unit]);
    return result;
}

struct human human_duration(double seconds)
{
    enum {
        MINUTE = 60,
        HOUR = 60 * MINUTE,
        DAY = 24 * HOUR
    };
    if (!(seconds >= 0 && seconds < 0x1p62))
        return unknown;
    const long long whole = llround(seconds);
    struct human result;
    if (whole < MINUTE)
        snprintf(result.text, sizeof result.text, "%llds", whole);
    else if (whole < HOUR)
        snprintf(result.text, sizeof result.text, "%lldm %02llds", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        snprintf(result.text, sizeof result.text, "%lldh %02lldm", whole / HOUR,
                 whole % HOUR / MINUTE);
    else
        snprintf(result.text, sizeof result.text, "%lldd %02lldh", whole / DAY, whole % DAY / HOUR);
    return result;
}

struct human human_date(int64_t epoch)
{
    const time_t time = epoch;
    struct tm local;
    tzset();
    if (!localtime_r(&time, &local) || local.tm_year < 1000 - 1900 || local.tm_year > 9999 - 1900)
        return unknown;
    struct human result;
    const size_t length = strftime(result.text, sizeof result.text, "%FT%T", &local);
    const int minutes = abs((int)local.tm_gmtoff) / 60;
    snprintf(result.text + length, sizeof result.text - length, "%c%02d:%02d",
             local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
    return result;
}
