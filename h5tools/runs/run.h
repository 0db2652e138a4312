/*
 * One benchmark run: a folder with a job.cfg, and beside it any of OSU's output, an HPCG report and
 * the job's profile. Each gives some measures, such as a latency or the peak memory. A file that
 * cannot be read costs only its own measures, and a warning.
 */
#ifndef H5TOOLS_RUNS_RUN_H
#define H5TOOLS_RUNS_RUN_H

#include "h5tools/base/memory.h"
#include "h5tools/runs/config.h"
#include "h5tools/slurm/accounting_source.h"

#include <stdint.h>

#define RUN_CONFIG_NAME "job.cfg"

/* Measures go by their column's name. The others are named after their OSU file. */
#define MEASURE_WALL_TIME "wall_seconds"
#define MEASURE_HPCG "hpcg_gflops"
#define MEASURE_CPU_EFFICIENCY "cpu_efficiency"
#define MEASURE_PEAK_MEMORY "peak_memory_bytes"
#define MEASURE_ENERGY "energy_joules"

struct run_request {
    struct config_keys keys;
    uint64_t max_message_size;
    struct accounting_source *sacct;
    /* Is told of each file or value that had to be left out. */
    void (*on_unreadable)(void *context, const struct error *cause);
    /* Is told what a profile lacks, or what its figures cover. */
    void (*on_note)(void *context, const char *path, const char *note);
    void *context;
};

struct osu_result {
    char *name;
    double mean;
};

/* A double is NaN where it is unknown. */
struct run {
    char *folder;
    struct config config;
    double start; /* Seconds since 1970. */
    double node_count;
    double wall_time;
    ARRAY(struct osu_result) osu;
    double hpcg;
    double cpu_efficiency;
    double peak_memory;
    double energy;
};

/* Fails only if the folder or its job.cfg is unreadable. `run` needs run_free in either case. */
bool run_read(const char *folder, const struct run_request *request, struct run *run,
              struct error *error);
/* The id in a folder's job.cfg, for asking accounting beforehand. 0 if there is none. */
uint32_t run_job_id(const char *folder, const struct run_request *request);
void run_free(struct run *run);

double run_measure(const struct run *run, const char *name);

#endif
