/*
 * Reading the text of darshan-parser. Darshan records each program's calls to the file system, in a
 * module for each interface. We take the totals that its parser prints for a module: bytes, files,
 * and a rate, which gives the time spent on I/O. Slurm's profiles have neither of the last two.
 */
#ifndef H5TOOLS_ANALYSIS_DARSHAN_H
#define H5TOOLS_ANALYSIS_DARSHAN_H

#include "h5tools/base/error.h"

#include <stdint.h>
#include <stdio.h>

#define DARSHAN_COMMAND "darshan-parser --file --perf --show-incomplete"

/*
 * Sums over the POSIX, STDIO and DFS modules. MPI-IO and the libraries above it pass through those,
 * and DFS in turn through DAOS, so no other is counted.
 */
struct darshan_io {
    double bytes;
    double read_bytes; /* These two are NaN once a file was both read and written. */
    double write_bytes;
    double timed_bytes; /* Of the modules whose rate is known. */
    double seconds;     /* Those bytes over that rate. */
    double files;
    bool is_incomplete; /* Darshan stopped recording new files, so all these are lower bounds. */
};

/* One run of one program. */
struct darshan_log {
    uint32_t job;
    int64_t uid; /* -1 if absent. */
    double start, end;
    double processes;
    struct darshan_io io;
};

/* Whether text that starts with these bytes is darshan-parser's. */
bool darshan_text_recognize(const char *start, size_t size);
/* Whether they are those of a log that has not been through darshan-parser. */
bool darshan_binary_recognize(const char *start, size_t size);

typedef bool darshan_log_visitor(void *context, const struct darshan_log *log, struct error *error);

/* Visits each log in the text. `name` is for messages. */
bool darshan_read(FILE *stream, const char *name, darshan_log_visitor *visit, void *context,
                  struct error *error);

/* The logs of one job, added up. Start from {0}. */
struct darshan_job {
    double run_seconds;
    /*
     * Darshan adds up the slowest process's time for each shared file, though the processes wait
     * side by side, so a log's I/O time can exceed its run. Here each counts for at most its run.
     */
    double io_seconds;
    bool io_exceeds_run;
    double process_seconds;
    double io_process_seconds;
    double processes; /* Of the widest run. */
    struct darshan_io io;
};

void darshan_job_add(struct darshan_job *job, const struct darshan_log *log);
/* The share of the run time that went to I/O, at most 1. NaN if most bytes have no rate. */
double darshan_io_fraction(const struct darshan_job *job);

#endif
