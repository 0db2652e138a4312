/*
 * Reads the journal that the recorder keeps for one step on one node. docs/formats/journal.md
 * specifies the format.
 *
 * Opening a journal checks all of it once, and fixes what it holds: rows that a running step adds
 * later need another opening. Memory does not grow with the number of rows. Everything that these
 * functions point to lives until journal_close(). One thread may use a journal at a time.
 */
#ifndef PLUGINS_SLURM_JOURNAL_H
#define PLUGINS_SLURM_JOURNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum journal_status {
    JOURNAL_OK,
    JOURNAL_END,                 /* Every row has been given. */
    JOURNAL_ERROR_SYSTEM,        /* errno has the cause. ENOENT may mean that the step finished. */
    JOURNAL_ERROR_NOT_A_JOURNAL, /* Or not an ordinary file. */
    JOURNAL_ERROR_EMPTY,         /* It stops before it names its step, so it has no rows. */
    JOURNAL_ERROR_DAMAGED,       /* Its first record is wrong. */
    JOURNAL_ERROR_NEWER_FORMAT,
    JOURNAL_ERROR_CHANGED, /* Bytes that were intact when it was opened have changed. */
};

/* The numbers are those of the format. */
enum journal_type {
    JOURNAL_UINT64 = 1, /* Fields */
    JOURNAL_DOUBLE = 2,
    JOURNAL_INT32 = 3, /* Attributes */
    JOURNAL_INT64 = 4,
    JOURNAL_TEXT = 5,
};

struct journal_field {
    const char *name;
    enum journal_type type;
};

struct journal_table {
    const char *path;                   /* Below the node's group: "Tasks/0" or "Network". */
    const struct journal_field *fields; /* The recorder's begin with ElapsedTime and EpochTime. */
    size_t field_count;
    uint64_t row_count;
};

/* An attribute of the node's group: one of Slurm's five, or a fact about the job. */
struct journal_attribute {
    const char *name;
    enum journal_type type;
    int64_t number;
    const char *text; /* NULL for a number. */
};

struct journal_step {
    const char *file_name;  /* Slurm's own file, "<job>_<step>_<node>.h5", in the same folder. */
    int64_t start_time;     /* "Start Time" in seconds since 1970. It tells a job's runs apart. */
    uint32_t slurm_version; /* 0x160508 is 22.05.8. */
    /* The recorder's process. The last two are 0 and "" if Linux did not provide them. */
    uint32_t pid;
    uint64_t pid_namespace;
    const char *boot_id;
};

/* What follows the last sound record. */
enum journal_tail {
    JOURNAL_TAIL_NONE,
    JOURNAL_TAIL_TORN,    /* Part of one record, which is being written or never was. */
    JOURNAL_TAIL_DAMAGED, /* Anything else. It may hide rows, so do not remove the journal. */
};

struct journal_contents {
    struct journal_step step;
    const struct journal_attribute *attributes;
    size_t attribute_count;
    const struct journal_table *tables; /* In the order of their creation. */
    size_t table_count;
    uint64_t lost_rows; /* Those that the recorder had no room for, in all tables. */
    bool has_ended;     /* The step ended at `end_time`, and Slurm's file is not to be trusted. */
    int64_t end_time;
    enum journal_tail tail;
    uint64_t sound_bytes, file_bytes;
};

struct journal;

/* Sets `*journal` to NULL on failure. */
enum journal_status journal_open(const char *path, struct journal **journal);
void journal_close(struct journal *journal);

const struct journal_contents *journal_contents(const struct journal *journal);
/* NULL if there is none of that name. */
const struct journal_attribute *journal_attribute(const struct journal *journal, const char *name);

/*
 * Gives the next row of any table, in the order of their recording, and that table's index. The row
 * has 8 bytes a field in this machine's byte order, and lasts until the next call.
 */
enum journal_status journal_next_row(struct journal *journal, size_t *table, const uint64_t **row);

/*
 * Whether the journal can no longer grow: it records the step's end, or its recorder ran on this
 * host and had exited when the journal was opened. False means running or unknown.
 */
bool journal_is_final(const struct journal *journal);

/* For JOURNAL_ERROR_SYSTEM, this describes errno. */
const char *journal_status_text(enum journal_status status);

/* A journal is named "journal.<job>_<step>_<node>.<start time>". */
#define JOURNAL_NAME_SIZE 256
struct journal_name {
    char file_name[JOURNAL_NAME_SIZE]; /* As in struct journal_step. */
    int64_t start_time;
};

/* Ignores the folders in `path`, and returns false for any other kind of name. */
bool journal_name_parse(const char *path, struct journal_name *name);
/* Returns false if `file_name` does not end in ".h5", or is too long. */
bool journal_name_format(const char *file_name, int64_t start_time, char name[JOURNAL_NAME_SIZE]);

#endif
