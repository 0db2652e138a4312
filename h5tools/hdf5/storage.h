/*
 * How the user wants arrays stored: the codec, and the fields that may lose precision. Every
 * command that writes a file checks these options here, before any work begins.
 */
#ifndef H5TOOLS_HDF5_STORAGE_H
#define H5TOOLS_HDF5_STORAGE_H

#include "h5tools/base/error.h"

enum storage_codec {
    STORAGE_PROF,
    STORAGE_PROF_FAST, /* The same filter, at its fast level. */
    STORAGE_GZIP,      /* Shuffle and deflate, which need no plugin. */
};

/* How the floats that have a bound are coded. */
enum storage_method {
    STORAGE_SMALLER_METHOD, /* Whichever gives the smaller chunk. */
    STORAGE_GRID,
    STORAGE_ZFP, /* zfp codes only arrays of floats, so tables still use the grid. */
};

struct storage {
    enum storage_codec codec;
    const char *tolerance; /* "FIELD=BOUND,...", or NULL to keep every value exact. */
    enum storage_method method;
};

/*
 * Checks the arguments of --codec and --tolerance, either of which may be NULL. The default codec
 * is that of H5PROF_CODEC, or else prof. A failure is wrong usage.
 */
bool storage_choose(const char *codec, const char *tolerance, struct storage *storage,
                    struct error *error);

/* Then checks the argument of --level, which may be NULL. */
bool storage_choose_level(const char *level, struct storage *storage, struct error *error);
/* And that of --method, which may be NULL too. */
bool storage_choose_method(const char *method, struct storage *storage, struct error *error);

#endif
