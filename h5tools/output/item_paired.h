/*
 * One field in the layout of `sh5util -I`, which ignores time: row n pairs the nth sample of every
 * table of a step, as stored, and a table that has ended shows zero.
 */
#ifndef H5TOOLS_OUTPUT_ITEM_PAIRED_H
#define H5TOOLS_OUTPUT_ITEM_PAIRED_H

#include "h5tools/base/memory.h"
#include "h5tools/job/table.h"

/* The first row of a step with the highest sum, or all zeros if no sum is above zero. */
struct paired_peak {
    const char *step; /* Lasts as long as the job. */
    uint64_t elapsed_time;
    struct paired_sum {
        double real;
        uint64_t whole;
        bool is_whole; /* The item is an unsigned integer, and `whole` did not overflow. */
    } sum;
    double mean;
};

typedef ARRAY(struct paired_peak) paired_peaks;

/* Adds a peak for each step that has the item. No failure leaves a file. */
bool item_export_paired(struct job *job, const char *series, const char *item, const char *path,
                        paired_peaks *peaks, struct error *error);

#endif
