/*
 * The field table: what each of Slurm's fields means, which of its values are possible, and the
 * ways in which Slurm is known to record something else. job/samples.h applies it to rows, so every
 * command that computes with a field sees the same numbers. docs/reference/fields.md says this for
 * users.
 */
#ifndef H5TOOLS_SLURM_FIELDS_H
#define H5TOOLS_SLURM_FIELDS_H

#include <stdbool.h>

enum field_role {
    ROLE_TIME,
    ROLE_LEVEL,         /* Holds until the next sample. Unknown fields count as levels. */
    ROLE_AMOUNT,        /* Accrued since the sample before. */
    ROLE_RUNNING_TOTAL, /* Accrued since the start. */
    /* Lustre's: amounts, counters since the mount or totals of the step, by Slurm's release. */
    ROLE_AMOUNT_OR_TOTAL,
};

enum field_quirk {
    QUIRK_NONE,
    /*
     * The rise of a counter that is summed over the task's processes. It is 0 in the first row. If
     * the counter falls, as when a process leaves, the row holds the whole counter instead.
     */
    QUIRK_PROCESS_COUNTER,
    /* Divided by whole seconds, and so 0 in a row that repeats a second. */
    QUIRK_PER_WHOLE_SECOND,
    /* kHz from cpufreq, or else MHz from /proc/cpuinfo. */
    QUIRK_KHZ_OR_MHZ,
    /*
     * Stale memory in a task's first row, and in every row where the site tracks no GPUs. Slurm
     * 23.02.0 to 23.02.3 also stored the percentage's integer bits in the double.
     */
    QUIRK_GPU_MEMORY,
    QUIRK_GPU_PERCENT,
    /* The sysfs plugin puts bytes in Packets, and packets / 65536 in MB. */
    QUIRK_PACKETS,
    QUIRK_NETWORK_MEGABYTES,
};

struct field_meaning {
    enum field_role role;
    const char *unit; /* "s", "%", "KiB", "MiB", "W", "J", or "" for a count or if it varies. */
    double scale;     /* Takes the unit to seconds, bytes, watts, joules or whole processors. */
    double lowest, highest; /* Values outside are garbage. */
    enum field_quirk quirk;
    const char *partner; /* The other field that the quirk involves, or NULL. */
};

struct field_meaning field_meaning(const char *series, const char *field);

/* False for NaN, infinities, counters that wrapped below zero, and Slurm's marks for "unknown". */
static inline bool value_is_plausible(const struct field_meaning *meaning, double value)
{
    return value >= meaning->lowest && value <= meaning->highest;
}

/* The unit of a field whose largest value is known, which settles that of a frequency. */
const char *field_unit(const struct field_meaning *meaning, double largest);

/* What a field of the Energy series measures the power of. */
enum power_scope {
    POWER_NONE,       /* It is no power. */
    POWER_NODE,       /* NodePower of the ipmi plugin, and CurrPower of xcc. */
    POWER_UNLABELLED, /* Power: the node, or under rapl only its processors and memory. */
    POWER_GPU,        /* One GPU, so a node's such fields add up. */
    POWER_PART,       /* Some sensor of the node's, which may overlap with others. */
};

enum power_scope power_scope(const char *field);

struct network_traffic {
    double megabytes;
    double packets;
};

/* True traffic from one direction's two fields, whichever plugin recorded them. */
struct network_traffic network_traffic(double packets_field, double megabytes_field);

/* The percentage in a GPUUtilization field. NaN unless it is a whole number, as real ones are. */
double gpu_percent(double stored);

#endif
