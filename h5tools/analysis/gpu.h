/*
 * What a job's GPUs did. Slurm has the two GPU fields even where there is no GPU, and they then
 * hold zeros or garbage. job/samples.h drops the garbage; this decides what the rest proves.
 */
#ifndef H5TOOLS_ANALYSIS_GPU_H
#define H5TOOLS_ANALYSIS_GPU_H

#include "h5tools/analysis/outline.h"
#include "h5tools/slurm/facts.h"

enum gpu_coverage {
    GPU_NOT_RECORDED, /* No fields, garbage, or zeros in a job that is not known to hold a GPU. */
    GPU_MEMORY_ONLY,  /* GPU memory is in use, but GPU use reads 0, as on a busy MIG device. */
    GPU_PARTLY_RECORDED, /* Some task's values are garbage, so the figures are lower bounds. */
    GPU_RECORDED,
};

/* The tasks must have been measured. */
enum gpu_coverage gpu_coverage_of(const struct outline *outline, const struct job_facts *facts);

#endif
