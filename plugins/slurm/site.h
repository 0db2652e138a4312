/* What the recorder requires of a site's set-up. `h5prof doctor` checks the same things. */
#ifndef PLUGINS_SLURM_SITE_H
#define PLUGINS_SLURM_SITE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define RECORDER_FILE "acct_gather_profile_h5prof.so"
#define RECORDER_TYPE "acct_gather_profile/h5prof"
#define SLURM_PLUGIN_FILE "acct_gather_profile_hdf5.so"

/* Before a job restarts, Slurm's file NAME becomes "earlier.N.NAME", with the first free N. */
#define EARLIER_RUN_PREFIX "earlier."

#define SYNC_VARIABLE "H5PROF_SYNC_SECONDS"
#define SYNC_ARGUMENT "sync="
#define SYNC_RANGE "whole seconds from 1 to 3600"
#define DEFAULT_SYNC_MILLISECONDS 2000U

static inline bool parse_sync_seconds(const char *text, uint32_t *milliseconds)
{
    char *end;
    const long seconds = strtol(text, &end, 10);
    if (*end || seconds < 1 || seconds > 3600)
        return false;
    *milliseconds = (uint32_t)seconds * 1000;
    return true;
}

#endif
