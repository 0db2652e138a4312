/* The red flags: their names, their thresholds, and what is said when one is raised. */
#ifndef H5TOOLS_ANALYSIS_FLAGS_FLAGS_H
#define H5TOOLS_ANALYSIS_FLAGS_FLAGS_H

#include "h5tools/analysis/darshan.h"
#include "h5tools/analysis/usage.h"
#include "h5tools/slurm/site.h"

#define SECONDS_PER_HOUR 3600.0

enum flag {
    FLAG_IDLE_TASKS,
    FLAG_IMBALANCE,
    FLAG_STALL,
    FLAG_MEMORY_GROWTH,
    FLAG_LOW_CPU,
    FLAG_IO_BOUND,
    FLAG_SLOW_IO,
    FLAG_SMALL_IO,
    FLAG_MANY_FILES,
    FLAG_UNUSED_NODES,
    FLAG_IDLE_GPU,
    FLAG_UNUSED_MEMORY,
    FLAG_MEMORY_LIMIT,
    FLAG_TIME_LIMIT,
    FLAG_COUNT,
};

/* Sizes below which nothing matters. They are numbered after the flags' own thresholds. */
enum minimum {
    MIN_DURATION = FLAG_COUNT,
    MIN_CPU_TIME,
    MIN_GROWTH,
    MIN_IO_BYTES,
    MIN_IO_CALLS,
    MIN_MEMORY,
    THRESHOLD_COUNT,
};

const char *flag_name(enum flag flag);
const char *flag_title(enum flag flag);
const char *flag_advice(enum flag flag);

/* In seconds, bytes or plain numbers. NaN turns a flag off, since no comparison with it holds. */
struct thresholds {
    double of[THRESHOLD_COUNT];
};

struct thresholds thresholds_default(void);
/* The defaults, as the site's file changes them. Every command that judges a job starts here. */
bool thresholds_of_site(const struct site *site, struct thresholds *thresholds,
                        struct error *error);
/* Sets those that "NAME=VALUE,..." names. */
bool thresholds_parse(const char *text, struct thresholds *thresholds, struct error *error);
/* For an `enum flag` or an `enum minimum`. */
const char *threshold_name(int threshold);
/* A line for each, with its default, for --help. */
void thresholds_describe(FILE *stream);

bool job_matters(const struct thresholds *thresholds, double duration, double cpu_seconds_held);

struct named_number {
    char name[32];
    double value;
};

enum {
    MOST_NUMBERS = 4
};

struct finding {
    enum flag flag;
    char *evidence;
    struct named_number numbers[MOST_NUMBERS]; /* Unused ones have an empty name. */
    double cpu_seconds_at_stake;
    /* For a flag that names tasks. */
    char *step;
    ARRAY(uint32_t) tasks;
};

/* At most one for each flag. Start from {0}. */
struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
};

/*
 * `is_excerpt` says that the user picked files or steps, so a batch step on its own may be only the
 * shell that waited for the others.
 */
bool judge_profile(const struct usage *usage, bool is_excerpt, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error);
bool judge_darshan(const struct darshan_job *job, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error);
/* Whether low-cpu and stall can be judged, which takes all of the job's work. */
bool shows_all_work(const struct usage *usage, bool is_excerpt);

/*
 * The most CPU time that any one finding puts at stake. The findings overlap, so it is not a sum.
 */
double findings_cpu_seconds_at_stake(const struct findings *findings);
void findings_free(struct findings *findings);

#endif
