#include "h5tools/slurm/site.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/parse.h"
#include "h5tools/slurm/configuration.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool keep(char *kept, size_t size, const char *value, struct error *error)
{
    return (size_t)snprintf(kept, size, "%s", value) < size ||
           fail(error, "is longer than %zu bytes", size - 1);
}

/* Commands run in any folder, so a relative path would mean something else to each. */
static bool require_absolute(const char *path, struct error *error)
{
    return !*path || *path == '/' || fail(error, "'%s' does not start with /", path);
}

static bool set_archive(struct site *site, const char *value, struct error *error)
{
    return require_absolute(value, error) &&
           keep(site->archive, sizeof site->archive, value, error);
}

static bool set_reports(struct site *site, const char *value, struct error *error)
{
    return require_absolute(value, error) &&
           keep(site->reports, sizeof site->reports, value, error);
}

static bool set_metrics(struct site *site, const char *value, struct error *error)
{
    return require_absolute(value, error) &&
           keep(site->metrics, sizeof site->metrics, value, error);
}

static bool set_sacct(struct site *site, const char *value, struct error *error)
{
    return (!strchr(value, '/') || require_absolute(value, error)) &&
           keep(site->sacct, sizeof site->sacct, value, error);
}

static bool set_codec(struct site *site, const char *value, struct error *error)
{
    if (*value && strcmp(value, "prof") != 0 && strcmp(value, "gzip") != 0)
        return fail(error, "'%s' is neither prof nor gzip", value);
    return keep(site->codec, sizeof site->codec, value, error);
}

static bool set_thresholds(struct site *site, const char *value, struct error *error)
{
    return keep(site->thresholds, sizeof site->thresholds, value, error);
}

/* As slurm.conf's MaxTime: MINUTES, MINUTES:SECONDS, H:M:S, DAYS-H, DAYS-H:M or DAYS-H:M:S. */
static bool parse_slurm_time(const char *text, uint64_t *seconds)
{
    uint64_t parts[4] = {0};
    size_t count = 0;
    const bool has_days = text[strspn(text, "0123456789")] == '-';
    for (;; text++) {
        const size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 9 || count == 3U + has_days)
            return false;
        parts[count++] = strtoull(text, NULL, 10);
        text += digits;
        if (*text != (has_days && count == 1 ? '-' : ':'))
            break;
    }
    static const uint64_t units[] = {86400, 3600, 60, 1};
    const size_t first_unit = has_days ? 0 : count == 3 ? 1 : 2;
    *seconds = 0;
    for (size_t i = 0; i < count; i++)
        *seconds += parts[i] * units[first_unit + i];
    return !*text;
}

/* Files are removed on the strength of this, so a bare number is the longer reading: minutes. */
static bool set_max_job_time(struct site *site, const char *value, struct error *error)
{
    uint64_t *const seconds = &site->max_job_seconds;
    *seconds = 0;
    if (!*value || strcasecmp(value, "UNLIMITED") == 0 || strcasecmp(value, "INFINITE") == 0)
        return true;
    const bool has_unit = value[strspn(value, "0123456789.")] != '\0';
    return ((parse_slurm_time(value, seconds) ||
             (has_unit && parse_duration(value, seconds, error))) &&
            *seconds > 0) ||
           fail(error, "'%s' is not a time above zero, such as 7d, 36h or 7-00:00:00", value);
}

static bool take_setting(void *site, const char *key, const char *value, struct error *error)
{
    static const struct {
        const char *key;
        bool (*set)(struct site *site, const char *value, struct error *error);
    } keys[] = {{"ArchiveDir", set_archive},
                {"ReportDir", set_reports},
                {"MetricsFile", set_metrics},
                {"Sacct", set_sacct},
                {"Codec", set_codec},
                {"Thresholds", set_thresholds},
                {"MaxJobTime", set_max_job_time}};
    if (!value)
        return fail(error, "'%s' is not KEY=VALUE", key);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i].key) == 0)
            return keys[i].set(site, value, error) || fail_within(error, "%s", keys[i].key);
    return fail(error,
                "'%s' is not a key; there are ArchiveDir, ReportDir, MetricsFile, Sacct, Codec, "
                "Thresholds and MaxJobTime",
                key);
}

bool site_read(struct site *site, struct error *error)
{
    const char *const given = getenv("H5PROF_CONF");
    *site = (struct site){0};
    if (given && *given)
        site->path = given;
    else if (access(SITE_FILE, F_OK) == 0 || errno != ENOENT)
        site->path = SITE_FILE;
    return !site->path || configuration_read(site->path, take_setting, site, error);
}

const char *site_path_of(const struct site *site, const char *key)
{
    return strcasecmp(key, "ArchiveDir") == 0    ? site->archive
           : strcasecmp(key, "ReportDir") == 0   ? site->reports
           : strcasecmp(key, "MetricsFile") == 0 ? site->metrics
                                                 : NULL;
}
