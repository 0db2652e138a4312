#include "h5tools/slurm/fields.h"

#include "h5tools/base/memory.h"
#include "h5tools/slurm/series.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)

/* Below any counter that went negative and wrapped, even after Slurm divides it by 2^20. */
#define HIGHEST_SCALED 1e12
#define HIGHEST_COUNT 1e18
/* A task's GPUs together: 4 TiB, and a hundred of them at 100% each. */
#define HIGHEST_GPU_MEGABYTES 4194304.0
#define HIGHEST_GPU_PERCENT 1e4
/* Slurm marks an unknown wattage with 2^32 - 2. */
#define HIGHEST_WATTS 1e7
/* No processor runs at 20 GHz, and none that Slurm supports at 20 MHz. */
#define HIGHEST_MEGAHERTZ 20000.0

static const struct known_field {
    const char *series; /* NULL means any. */
    const char *name;
    struct field_meaning meaning;
} known_fields[] = {
#define FIELD(series, name, role, unit, scale, highest, quirk, partner) \
    {                                                                   \
        series, name,                                                   \
        {                                                               \
            role, unit, scale, 0, highest, quirk, partner               \
        }                                                               \
    }
    /* clang-format off */
    FIELD(NULL, ELAPSED_TIME_NAME, ROLE_TIME, "s", 1, HIGHEST_SCALED, QUIRK_NONE, NULL),
    FIELD(NULL, EPOCH_TIME_NAME, ROLE_TIME, "s", 1, HIGHEST_SCALED, QUIRK_NONE, NULL),
    FIELD(NULL, "CPUFrequency", ROLE_LEVEL, "", 1, 1e9, QUIRK_KHZ_OR_MHZ, NULL),

    FIELD(SERIES_TASKS, "CPUTime", ROLE_AMOUNT, "s", 1, 1e9, QUIRK_PROCESS_COUNTER, NULL),
    FIELD(SERIES_TASKS, "CPUUtilization", ROLE_LEVEL, "%", 0.01, 1e7, QUIRK_PER_WHOLE_SECOND, NULL),
    FIELD(SERIES_TASKS, "GPUMemMB", ROLE_LEVEL, "MiB", MIB, HIGHEST_GPU_MEGABYTES,
          QUIRK_GPU_MEMORY, "GPUUtilization"),
    FIELD(SERIES_TASKS, "GPUUtilization", ROLE_LEVEL, "%", 0.01, HIGHEST_GPU_PERCENT,
          QUIRK_GPU_PERCENT, "GPUMemMB"),
    FIELD(SERIES_TASKS, "RSS", ROLE_LEVEL, "KiB", KIB, HIGHEST_SCALED, QUIRK_NONE, NULL),
    FIELD(SERIES_TASKS, "VMSize", ROLE_LEVEL, "KiB", KIB, 1e15, QUIRK_NONE, NULL),
    FIELD(SERIES_TASKS, "Pages", ROLE_RUNNING_TOTAL, "", 1, HIGHEST_COUNT, QUIRK_NONE, NULL),
    FIELD(SERIES_TASKS, "ReadMB", ROLE_AMOUNT, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_PROCESS_COUNTER, NULL),
    FIELD(SERIES_TASKS, "WriteMB", ROLE_AMOUNT, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_PROCESS_COUNTER, NULL),

    FIELD(SERIES_ENERGY, "Energy", ROLE_AMOUNT, "J", 1, HIGHEST_COUNT, QUIRK_NONE, NULL),

    FIELD(SERIES_NETWORK, "PacketsIn", ROLE_AMOUNT, "", 1, HIGHEST_COUNT, QUIRK_PACKETS, "InMB"),
    FIELD(SERIES_NETWORK, "PacketsOut", ROLE_AMOUNT, "", 1, HIGHEST_COUNT, QUIRK_PACKETS, "OutMB"),
    FIELD(SERIES_NETWORK, "InMB", ROLE_AMOUNT, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_NETWORK_MEGABYTES, "PacketsIn"),
    FIELD(SERIES_NETWORK, "OutMB", ROLE_AMOUNT, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_NETWORK_MEGABYTES, "PacketsOut"),

    FIELD(SERIES_FILESYSTEM, "Reads", ROLE_AMOUNT_OR_TOTAL, "", 1, HIGHEST_COUNT, QUIRK_NONE, NULL),
    FIELD(SERIES_FILESYSTEM, "Writes", ROLE_AMOUNT_OR_TOTAL, "", 1, HIGHEST_COUNT, QUIRK_NONE, NULL),
    FIELD(SERIES_FILESYSTEM, "ReadMB", ROLE_AMOUNT_OR_TOTAL, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_NONE, NULL),
    FIELD(SERIES_FILESYSTEM, "WriteMB", ROLE_AMOUNT_OR_TOTAL, "MiB", MIB, HIGHEST_SCALED,
          QUIRK_NONE, NULL),
/* clang-format on */
#undef FIELD
};

struct field_meaning field_meaning(const char *series, const char *field)
{
    for (const struct known_field *known = known_fields;
         known < known_fields + COUNT_OF(known_fields); known++)
        if (strcmp(known->name, field) == 0 &&
            (!known->series || strcmp(known->series, series) == 0))
            return known->meaning;
    if (strcmp(series, SERIES_ENERGY) == 0 && power_scope(field) != POWER_NONE)
        return (struct field_meaning){ROLE_LEVEL, "W", 1, 0, HIGHEST_WATTS, QUIRK_NONE, NULL};
    /* A site's own field may be a temperature, so it may be negative. */
    return (struct field_meaning){ROLE_LEVEL,    "",         1,   -HIGHEST_COUNT,
                                  HIGHEST_COUNT, QUIRK_NONE, NULL};
}

const char *field_unit(const struct field_meaning *meaning, double largest)
{
    if (meaning->quirk != QUIRK_KHZ_OR_MHZ || !(largest > 0))
        return meaning->unit;
    return largest > HIGHEST_MEGAHERTZ ? "kHz" : "MHz";
}

enum power_scope power_scope(const char *field)
{
    const size_t length = strlen(field), suffix = strlen("Power");
    if (length < suffix || strcmp(field + length - suffix, "Power") != 0)
        return POWER_NONE;
    if (length == suffix)
        return POWER_UNLABELLED;
    if (strcmp(field, "NodePower") == 0 || strcmp(field, "CurrPower") == 0)
        return POWER_NODE;
    const size_t digits = strncmp(field, "GPU", 3) == 0 ? strspn(field + 3, "0123456789") : 0;
    return digits > 0 && 3 + digits + suffix == length ? POWER_GPU : POWER_PART;
}

struct network_traffic network_traffic(double packets_field, double megabytes_field)
{
    /*
     * If a row of the sysfs plugin is read as the ofed plugin's, its packets seem far smaller than
     * 16 bytes, which no network carries.
     */
    if (megabytes_field * MIB < packets_field * 16)
        return (struct network_traffic){packets_field / MIB, megabytes_field * 65536};
    return (struct network_traffic){megabytes_field, packets_field};
}

double gpu_percent(double stored)
{
    if (stored > 0 && stored < DBL_MIN) {
        uint64_t bits;
        memcpy(&bits, &stored, sizeof bits);
        return (double)bits;
    }
    return stored == floor(stored) ? stored : (double)NAN;
}
