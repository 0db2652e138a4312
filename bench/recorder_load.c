/*
 * A SPANK plugin that feeds rows to whichever profile plugin slurmstepd has loaded, by the calls
 * that Slurm's own samplers make, and measures the cost. It acts in a step that has
 * LOAD="TABLES TICKS FILE" in its environment, and writes its figures to FILE. Never install it.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
extern const char plugin_name[], plugin_type[];
extern const unsigned plugin_version;
#pragma GCC visibility pop

SPANK_PLUGIN(load, 1)

#define FIELD_COUNT 8 /* As in a task's table. */
#define MOST_TABLES 1024
#define TICK_MICROSECONDS 5000

struct field {
    const char *name;
    int type;
};

static int (*create_dataset)(const char *name, int64_t parent, const struct field *fields);
static int (*add_sample_data)(int table, void *row, time_t time);

static void find(const char *name, void *pointer)
{
    void *const symbol = dlsym(RTLD_DEFAULT, name);
    memcpy(pointer, &symbol, sizeof symbol);
}

static double microseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static long peak_kilobytes(void)
{
    char line[256];
    long peak = 0;
    FILE *const status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return peak;
}

/* Every pattern of bits occurs, and the first ticks are older than the step. */
static void add_tick(const int *tables, long table_count, long tick)
{
    static uint64_t bits = 1;
    for (long t = 0; t < table_count; t++) {
        uint64_t row[FIELD_COUNT];
        for (size_t i = 0; i < FIELD_COUNT; i++)
            row[i] = bits = bits * 6364136223846793005U + 1442695040888963407U;
        add_sample_data(tables[t], row, tick == 0 ? 0 : time(NULL) - 10 + tick);
    }
}

static void apply_load(long table_count, long ticks, FILE *report)
{
    static const struct field fields[FIELD_COUNT + 1] = {{"A", 1}, {"B", 2}, {"C", 2}, {"D", 1},
                                                         {"E", 1}, {"F", 1}, {"G", 2}, {"H", 2}};
    static int tables[MOST_TABLES];
    for (long t = 0; t < table_count; t++) {
        char name[32];
        snprintf(name, sizeof name, "Load%ld", t);
        tables[t] = create_dataset(name, -1, fields);
    }
    const double cpu_before = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    double in_calls = 0;
    for (long tick = 0; tick < ticks; tick++) {
        const double before = microseconds(CLOCK_THREAD_CPUTIME_ID);
        add_tick(tables, table_count, tick);
        in_calls += microseconds(CLOCK_THREAD_CPUTIME_ID) - before;
        usleep(TICK_MICROSECONDS);
    }
    const double rows = (double)(table_count * ticks);
    fprintf(report, "%f %f %ld\n", in_calls / rows,
            (microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / rows, peak_kilobytes());
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int slurm_spank_task_post_fork(spank_t spank, int argc, char *argv[])
{
    (void)argc, (void)argv;
    char load[4096], *rest = load;
    if (spank_getenv(spank, "LOAD", load, sizeof load) != ESPANK_SUCCESS)
        return 0;
    const long table_count = strtol(rest, &rest, 10), ticks = strtol(rest, &rest, 10);
    find("acct_gather_profile_g_create_dataset", &create_dataset);
    find("acct_gather_profile_g_add_sample_data", &add_sample_data);
    if (!create_dataset || !add_sample_data || table_count > MOST_TABLES || *rest != ' ')
        return -1;
    FILE *const report = fopen(rest + 1, "we");
    if (!report)
        return -1;
    apply_load(table_count, ticks, report);
    return fclose(report);
}
