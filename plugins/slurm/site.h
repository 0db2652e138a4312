/* What a site's set-up must meet. The recorder acts on it, and `h5prof doctor` checks it. */
#ifndef PLUGINS_SLURM_SITE_H
#define PLUGINS_SLURM_SITE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define RECORDER_FILE "acct_gather_profile_h5prof.so"
#define RECORDER_TYPE "acct_gather_profile/h5prof"
#define SLURM_PLUGIN_FILE "acct_gather_profile_hdf5.so"

/* A release is a version without its last number: 0x1605 for 22.05.8. */
#define SLURM_RELEASE(version) ((version) >> 8)
#define OLDEST_KNOWN_RELEASE (20U << 8 | 11U)
#ifndef NEWEST_KNOWN_RELEASE
#define NEWEST_KNOWN_RELEASE (26U << 8 | 5U)
#endif

static inline bool slurm_version_is_known(uint32_t version)
{
    return SLURM_RELEASE(version) >= OLDEST_KNOWN_RELEASE &&
           SLURM_RELEASE(version) <= NEWEST_KNOWN_RELEASE;
}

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
