#include "h5tools/base/parse.h"

#include "h5tools/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static const char digits[] = "0123456789";

bool parse_unsigned(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                    struct error *error)
{
    if (!*text || text[strspn(text, digits)])
        return fail(error, "'%.200s' is not a whole number", text);
    errno = 0;
    const uint64_t number = strtoull(text, NULL, 10);
    if (errno || number < least || number > most)
        return fail(error, "'%.200s' is not between %" PRIu64 " and %" PRIu64, text, least, most);
    *value = number;
    return true;
}

bool parse_number(const char *text, double *value, struct error *error)
{
    char *end;
    const double number = strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")] || !isfinite(number))
        return fail(error, "'%.200s' is not a number", text);
    *value = number;
    return true;
}

struct unit {
    const char *name;
    double size;
};

static bool read_quantity(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    char *suffix;
    const double number = strtod(text, &suffix);
    if (suffix == text || suffix != text + strspn(text, "0123456789."))
        return false;
    suffix += *suffix == ' ';
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(suffix, units[i].name) == 0 && number * units[i].size < 0x1p63) {
            *value = (uint64_t)round(number * units[i].size);
            return true;
        }
    return false;
}

bool parse_duration(const char *text, uint64_t *seconds, struct error *error)
{
    static const struct unit units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    return read_quantity(text, units, COUNT_OF(units), seconds) ||
           fail(error, "'%.200s' is not a time like 90s, 30m, 12h or 7d", text);
}

bool parse_byte_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10}, {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},  {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}};
    return read_quantity(text, units, COUNT_OF(units), bytes) ||
           fail(error, "'%.200s' is not a size like 4096, 64K or 2G", text);
}

static bool skip_one_of(const char **cursor, const char *characters)
{
    const bool found = **cursor && strchr(characters, **cursor);
    *cursor += found;
    return found;
}

/* Exactly `width` digits, where strptime would take fewer and read "24-03-01" as the year 24. */
static bool read_field(const char **cursor, int width, int most, int *value)
{
    for (*value = 0; width > 0; width--, ++*cursor) {
        if (!isdigit((unsigned char)**cursor))
            return false;
        *value = 10 * *value + (**cursor - '0');
    }
    return *value <= most;
}

static bool read_day(const char **cursor, struct tm *time)
{
    int year, month, day;
    if (!read_field(cursor, 4, 9999, &year))
        return false;
    const bool dashes = skip_one_of(cursor, "-");
    if (!read_field(cursor, 2, 12, &month) || skip_one_of(cursor, "-") != dashes ||
        !read_field(cursor, 2, 31, &day))
        return false;
    *time = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(time);
    return time->tm_mon == month - 1 && time->tm_mday == day;
}

static bool read_clock(const char **cursor, struct tm *time)
{
    if (!read_field(cursor, 2, 23, &time->tm_hour))
        return false;
    skip_one_of(cursor, ":");
    if (!read_field(cursor, 2, 59, &time->tm_min))
        return false;
    if (!skip_one_of(cursor, ":") && !isdigit((unsigned char)**cursor))
        return true;
    if (!read_field(cursor, 2, 60, &time->tm_sec))
        return false;
    if (skip_one_of(cursor, ".,"))
        *cursor += strspn(*cursor, digits);
    return true;
}

static bool read_date(const char *cursor, int64_t *epoch)
{
    struct tm time, zone = {0};
    if (!read_day(&cursor, &time))
        return false;
    const bool has_clock = skip_one_of(&cursor, "Tt _");
    if (has_clock && !read_clock(&cursor, &time))
        return false;
    if (!*cursor) {
        time.tm_isdst = -1;
        *epoch = mktime(&time);
        return true;
    }
    const char *const end = has_clock ? strptime(cursor, "%z", &zone) : NULL;
    if (!end || *end)
        return false;
    *epoch = timegm(&time) - zone.tm_gmtoff;
    return true;
}

bool parse_date(const char *text, int64_t *epoch, struct error *error)
{
    return read_date(text, epoch) ||
           fail(error, "'%.200s' is not a date like 2024-03-01 or 2024-03-01T14:30:00", text);
}
