#include "h5tools/analysis/flags/flags.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/parse.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *title;
    const char *advice;
} wording[FLAG_COUNT] = {
    [FLAG_IDLE_TASKS] = {"Some tasks did nothing",
                         "Check that the program runs in parallel and hands work to every task, "
                         "or ask for fewer tasks."},
    [FLAG_IMBALANCE] = {"The work was shared unevenly",
                        "Spread the work more evenly, since the other tasks wait for the busiest."},
    [FLAG_STALL] = {"Work stopped long before the job did",
                    "Look at the job's output from that moment for a deadlock, a lost peer or a "
                    "wait for input."},
    [FLAG_MEMORY_GROWTH] = {"Memory kept growing",
                            "Look for a leak or an unbounded cache before a longer run meets the "
                            "memory limit."},
    [FLAG_LOW_CPU] = {"The CPUs were mostly unused",
                      "Ask for fewer CPUs if the CPU time is measured, or find out what the tasks "
                      "are waiting for."},
    [FLAG_IO_BOUND] = {"Much of the run went to I/O",
                       "Move less data, write checkpoints less often, or overlap I/O with "
                       "computing."},
    [FLAG_SLOW_IO] = {"Data moved slowly",
                      "Check the files' striping and the health of the storage targets, and try "
                      "collective I/O."},
    [FLAG_SMALL_IO] = {"Reads or writes were many and small",
                       "Buffer the data into requests of 1 MiB or more, or work on a node's own "
                       "disk."},
    [FLAG_MANY_FILES] = {"Very many files were opened",
                         "Pack the data into a few large files, to spare the metadata servers."},
    [FLAG_UNUSED_NODES] = {"Some nodes did nothing",
                           "Ask for fewer nodes, or start the program on all of them with srun."},
    [FLAG_IDLE_GPU] = {"The GPUs were mostly unused",
                       "Check that the program finds every GPU and feeds it fast enough, or ask "
                       "for fewer."},
    [FLAG_UNUSED_MEMORY] =
        {"Most of the memory was unused",
         "Ask for less, down to a measured peak, and the job will start sooner."},
    [FLAG_MEMORY_LIMIT] = {"Memory came close to its limit, or passed it",
                           "Ask for more memory, or spread the data over more nodes."},
    [FLAG_TIME_LIMIT] = {"The time came close to its limit, or passed it",
                         "Ask for more time, or have the program save its state."},
};

enum value_kind {
    VALUE_SHARE,
    VALUE_NUMBER,
    VALUE_SIZE,
    VALUE_TIME,
};

static const struct setting {
    const char *name;
    enum value_kind kind;
    const char *default_value;
    const char *meaning;
} settings[THRESHOLD_COUNT] = {
    [FLAG_IDLE_TASKS] = {"idle-tasks", VALUE_SHARE, "0.05",
                         "a task did under this share of the busiest task's work"},
    [FLAG_IMBALANCE] = {"imbalance", VALUE_NUMBER, "1.75",
                        "a task did this many times the others' median work"},
    [FLAG_STALL] = {"stall", VALUE_SHARE, "0.25", "this share of the run, at its end, had no work"},
    [FLAG_MEMORY_GROWTH] = {"memory-growth", VALUE_NUMBER, "0.25",
                            "a task's memory rose steadily by this share"},
    [FLAG_LOW_CPU] = {"low-cpu", VALUE_SHARE, "0.4", "CPU efficiency was under this"},
    [FLAG_IO_BOUND] = {"io-bound", VALUE_SHARE, "0.3", "I/O took this share of the run"},
    [FLAG_SLOW_IO] = {"slow-io", VALUE_NUMBER, "1", "each process moved under this many MiB/s"},
    [FLAG_SMALL_IO] = {"small-io", VALUE_SIZE, "32K",
                       "the mean read or write was smaller than this"},
    [FLAG_MANY_FILES] = {"many-files", VALUE_NUMBER, "100000", "this many files were opened"},
    [FLAG_UNUSED_NODES] = {"unused-nodes", VALUE_SHARE, "0.1",
                           "this share of the nodes did no work"},
    [FLAG_IDLE_GPU] = {"idle-gpu", VALUE_SHARE, "0.1", "the GPUs' mean use was under this share"},
    [FLAG_UNUSED_MEMORY] = {"unused-memory", VALUE_SHARE, "0.25",
                            "the fullest node used under this share of its memory"},
    [FLAG_MEMORY_LIMIT] = {"memory-limit", VALUE_SHARE, "0.9",
                           "a node used this share of its memory"},
    [FLAG_TIME_LIMIT] = {"time-limit", VALUE_SHARE, "0.9",
                         "the job used this share of its time limit"},
    [MIN_DURATION] = {"min-duration", VALUE_TIME, "90s", "a shorter job is never flagged"},
    [MIN_CPU_TIME] = {"min-cpu-time", VALUE_TIME, "5m",
                      "a job that held less CPU time is never flagged"},
    [MIN_GROWTH] = {"min-growth", VALUE_SIZE, "64M", "the least rise for memory-growth"},
    [MIN_IO_BYTES] = {"min-io-bytes", VALUE_SIZE, "10G", "the least data for slow-io"},
    [MIN_IO_CALLS] = {"min-io-calls", VALUE_NUMBER, "100000", "the fewest calls for small-io"},
    [MIN_MEMORY] = {"min-memory", VALUE_SIZE, "1G", "the least spare memory for unused-memory"},
};

const char *flag_name(enum flag flag)
{
    return settings[flag].name;
}

const char *flag_title(enum flag flag)
{
    return wording[flag].title;
}

const char *flag_advice(enum flag flag)
{
    return wording[flag].advice;
}

static bool parse_value(enum value_kind kind, const char *text, double *value, struct error *error)
{
    if (kind == VALUE_SIZE || kind == VALUE_TIME) {
        uint64_t whole;
        if (!(kind == VALUE_SIZE ? parse_byte_size : parse_duration)(text, &whole, error))
            return false;
        *value = (double)whole;
        return true;
    }
    if (!parse_number(text, value, error))
        return false;
    if (kind == VALUE_SHARE && (*value < 0 || *value > 1))
        return fail(error, "'%s' is not a share from 0 to 1", text);
    return *value >= 0 || fail(error, "'%s' is negative", text);
}

struct thresholds thresholds_default(void)
{
    struct thresholds thresholds;
    struct error never;
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        parse_value(settings[i].kind, settings[i].default_value, &thresholds.of[i], &never);
    return thresholds;
}

static bool refuse_name(const char *name, struct error *error)
{
    char names[THRESHOLD_COUNT * 20], *end = names;
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), settings[i].name);
    return fail(error, "no threshold is called '%s'; there are %s", name, names);
}

static bool parse_assignment(char *text, struct thresholds *thresholds, struct error *error)
{
    char *const equals = strchr(text, '=');
    if (!equals)
        return fail(error, "'%s' is not FLAG=VALUE", text);
    *equals = '\0';
    const char *const name = trim_space(text), *const value = trim_space(equals + 1);
    for (size_t i = 0; i < THRESHOLD_COUNT; i++) {
        if (strcasecmp(name, settings[i].name) != 0)
            continue;
        if (i < FLAG_COUNT && strcasecmp(value, "off") == 0) {
            thresholds->of[i] = NAN;
            return true;
        }
        return parse_value(settings[i].kind, value, &thresholds->of[i], error) ||
               fail_within(error, "%s", settings[i].name);
    }
    return refuse_name(name, error);
}

bool thresholds_parse(const char *text, struct thresholds *thresholds, struct error *error)
{
    char *const copy = copy_text(text, error);
    bool parsed = copy != NULL;
    for (char *rest = copy; parsed && rest;)
        parsed = parse_assignment(strsep(&rest, ","), thresholds, error);
    free(copy);
    return parsed;
}

bool thresholds_of_site(const struct site *site, struct thresholds *thresholds, struct error *error)
{
    *thresholds = thresholds_default();
    return !*site->thresholds || thresholds_parse(site->thresholds, thresholds, error) ||
           fail_within(error, "%s: Thresholds", site->path);
}

const char *threshold_name(int threshold)
{
    return settings[threshold].name;
}

void thresholds_describe(FILE *stream)
{
    for (const struct setting *s = settings; s < settings + THRESHOLD_COUNT; s++)
        fprintf(stream, "  %s=%-*s %s\n", s->name, 22 - (int)strlen(s->name), s->default_value,
                s->meaning);
}

bool job_matters(const struct thresholds *thresholds, double duration, double cpu_seconds_held)
{
    return duration >= thresholds->of[MIN_DURATION] &&
           !(cpu_seconds_held < thresholds->of[MIN_CPU_TIME]);
}
