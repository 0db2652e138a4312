/*
 * The one table of a record's fields. CSV, JSON, the database and Python all go through it, so they
 * have the same names, order and values. docs/reference/scan.md defines each field.
 *
 *     for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
 *         const struct record_value value = record_get(record, field);
 *         ... record_fields[field].name, record_fields[field].type, value.number, value.text ...
 *     }
 */
#ifndef H5TOOLS_ANALYSIS_RECORD_FIELDS_H
#define H5TOOLS_ANALYSIS_RECORD_FIELDS_H

#include "h5tools/analysis/job_record.h"

enum record_field {
    RECORD_JOB,
    RECORD_USER,
    RECORD_START,
    RECORD_DURATION,
    RECORD_NODES,
    RECORD_TASKS,
    RECORD_CPU_EFFICIENCY,
    RECORD_PEAK_MEMORY,
    RECORD_ENERGY,
    RECORD_TOTAL_BYTES,
    RECORD_READ_BYTES,
    RECORD_WRITE_BYTES,
    RECORD_IO_FRACTION,
    RECORD_STAKE,
    RECORD_PATH,
    RECORD_FLAGS,
    /* Those above are release 1.0.0's. Add new ones at the end. */
    RECORD_NAME,
    RECORD_ACCOUNT,
    RECORD_PARTITION,
    RECORD_STATE,
    RECORD_ARRAY_JOB,
    RECORD_ARRAY_TASK,
    RECORD_COMPLETE,
    RECORD_NODES_HELD,
    RECORD_CPUS_HELD,
    RECORD_GPUS_HELD,
    RECORD_TIME_LIMIT,
    RECORD_REQUESTED_NODE_MEMORY,
    RECORD_CPU_SECONDS_USED,
    RECORD_CPU_SECONDS_HELD,
    RECORD_PEAK_NODE_MEMORY,
    RECORD_GPU_UTILIZATION,
    RECORD_PEAK_GPU_MEMORY,
    RECORD_SUGGESTION,
    RECORD_ENERGY_SCOPE,
    RECORD_NOTES,
    RECORD_CLUSTER,
    RECORD_MEMORY_BASIS,
    RECORD_CPU_BASIS,
    RECORD_PROFILED,
    RECORD_CPUS_REQUESTED,
    RECORD_SUSPENDED,
    RECORD_PROGRAMS,
    RECORD_FIELD_COUNT,
};

enum record_type {
    RECORD_INTEGER, /* In `number`, as are the next three. */
    RECORD_REAL,    /* Rounded to four decimals. */
    RECORD_TIME,    /* Seconds since 1970. Print it with human_date(). */
    RECORD_TRUTH,   /* 0 or 1. */
    RECORD_TEXT,
    RECORD_NESTED, /* It has no plain value. output/record_rows.h gives it as JSON. */
};

struct record_field_info {
    const char *name;
    enum record_type type;
};

extern const struct record_field_info record_fields[RECORD_FIELD_COUNT];

/* What is unknown is NaN and NULL. The text points into the record. */
struct record_value {
    double number;
    const char *text;
};

struct record_value record_get(const struct job_record *record, enum record_field field);

#endif
