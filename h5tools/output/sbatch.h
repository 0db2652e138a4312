/* A suggestion as the lines of a batch script, with the reasons for them. */
#ifndef H5TOOLS_OUTPUT_SBATCH_H
#define H5TOOLS_OUTPUT_SBATCH_H

#include "h5tools/analysis/advice.h"

enum {
    MOST_SBATCH_LINES = 5
};

struct sbatch_line {
    char option[48]; /* "--mem=2G" */
    char reason[64]; /* Empty for a line that only keeps the layout as it was. */
};

struct sbatch_lines {
    struct sbatch_line of[MOST_SBATCH_LINES];
    size_t count;
    const char *heading; /* A sentence that leads to them, or says why there are none. */
};

struct sbatch_lines sbatch_lines(const struct suggestion *suggestion);
/* The heading, and the lines with their reasons as comments. */
void sbatch_write(const struct suggestion *suggestion, FILE *stream);

#endif
