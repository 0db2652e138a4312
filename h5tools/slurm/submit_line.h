/*
 * The options that sacct's SubmitLine shows. It holds the command line alone, so an option that is
 * not there may still have been given in the script's #SBATCH lines.
 */
#ifndef H5TOOLS_SLURM_SUBMIT_LINE_H
#define H5TOOLS_SLURM_SUBMIT_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct submit_options {
    bool is_srun;
    bool has_no_script;    /* There are no #SBATCH lines, so these are all the options. */
    int64_t cpus_per_task; /* 0 if it is not given. */
    bool sets_layout; /* It sets the layout by an option other than -c, --mem and --mem-per-cpu. */
    bool sets_node_memory, sets_cpu_memory;
    bool is_exclusive;
    int64_t signal_seconds; /* How long before its time limit it asked for a signal, or 0. */
};

struct submit_options submit_line_read(const char *line);

#endif
