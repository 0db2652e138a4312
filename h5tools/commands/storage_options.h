/* The options by which merge and repack say how to store values. */
#ifndef H5TOOLS_COMMANDS_STORAGE_OPTIONS_H
#define H5TOOLS_COMMANDS_STORAGE_OPTIONS_H

#include "h5tools/commands/options.h"
#include "h5tools/hdf5/storage.h"
#include "h5tools/slurm/site.h"

#include <stdlib.h>

/* Start from {0}, and pass these on to storage_options_choose(). */
struct storage_options {
    const char *codec, *level, *tolerance, *method;
};

/* clang-format off */
#define STORAGE_OPTIONS(storage)                                                                  \
    {0, "codec", "prof|gzip",                                                                     \
     "gzip is larger, but needs no plugin (default: $H5PROF_CODEC, the site's, or prof)",         \
     AS_TEXT(&(storage)->codec)},                                                                 \
    {0, "level", "fast|default", "fast searches less, and makes a larger file",                   \
     AS_TEXT(&(storage)->level)},                                                                 \
    {0, "tolerance", "FIELD=BOUND,...", "let these floats change by up to BOUND, to save space",  \
     AS_LIST(&(storage)->tolerance)},                                                             \
    {0, "method", "grid|zfp",                                                                     \
     "how --tolerance codes arrays of floats (default: the smaller); tables always use grid",        \
     AS_TEXT(&(storage)->method)}
/* clang-format on */

/* The option comes first, then $H5PROF_CODEC, then the site's Codec. */
static inline bool storage_options_choose(const struct storage_options *typed,
                                          const struct site *site, struct storage *storage,
                                          struct error *error)
{
    const char *const variable = getenv("H5PROF_CODEC");
    const bool is_sites = !typed->codec && !(variable && *variable) && *site->codec;
    return storage_choose(is_sites ? site->codec : typed->codec, typed->tolerance, storage,
                          error) &&
           storage_choose_level(typed->level, storage, error) &&
           storage_choose_method(typed->method, storage, error);
}

#endif
