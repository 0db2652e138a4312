/*
 * The site's file: /etc/h5prof.conf, or $H5PROF_CONF, in the syntax of slurm.conf. It holds the
 * defaults that an administrator chooses for everyone. Flags and variables override them.
 *
 *     ArchiveDir=/archive/profiles
 *     Thresholds=min-duration=30m,min-cpu-time=10h
 */
#ifndef H5TOOLS_SLURM_SITE_H
#define H5TOOLS_SLURM_SITE_H

#include "h5tools/base/error.h"

#include <limits.h>
#include <stdint.h>

#define SITE_FILE "/etc/h5prof.conf"

/* What the file does not set is empty or 0. */
struct site {
    const char *path; /* NULL if there is no file. */
    char archive[PATH_MAX];
    /* For the scripts in packaging/site. */
    char reports[PATH_MAX], metrics[PATH_MAX];
    char sacct[PATH_MAX]; /* A path, or a name to look for on PATH. */
    char codec[8];        /* "prof" or "gzip". */
    /* Unparsed, since analysis/flags knows the names: see thresholds_of_site(). */
    char thresholds[1024];
    uint64_t max_job_seconds;
};

/* A file that $H5PROF_CONF names must exist. An unknown key or a wrong value is an error. */
bool site_read(struct site *site, struct error *error);
/* The path that ArchiveDir, ReportDir or MetricsFile gives, which may be empty. NULL for another
 * key. */
const char *site_path_of(const struct site *site, const char *key);

#endif
