#include "h5tools/hdf5/storage.h"

#include "h5tools/hdf5/tolerance.h"

#include <string.h>

static bool choose_codec(const char *option, enum storage_codec *codec, struct error *error)
{
    const char *const name = option ? option : getenv("H5PROF_CODEC");
    if (!name || (!option && !*name) || strcmp(name, "prof") == 0)
        *codec = STORAGE_PROF;
    else if (strcmp(name, "gzip") == 0)
        *codec = STORAGE_GZIP;
    else
        return fail(error, "%s: '%s' is neither prof nor gzip", option ? "--codec" : "H5PROF_CODEC",
                    name);
    return true;
}

bool storage_choose(const char *codec, const char *tolerance, struct storage *storage,
                    struct error *error)
{
    storage->tolerance = tolerance;
    if (!choose_codec(codec, &storage->codec, error))
        return false;
    if (!tolerance)
        return true;
    if (storage->codec == STORAGE_GZIP)
        return fail(error, "--tolerance needs --codec prof, since gzip is always lossless");
    struct tolerances parsed;
    if (!tolerances_parse(tolerance, &parsed, error))
        return fail_within(error, "--tolerance");
    tolerances_free(&parsed);
    return true;
}

bool storage_choose_level(const char *level, struct storage *storage, struct error *error)
{
    if (!level || strcmp(level, "default") == 0)
        return true;
    if (strcmp(level, "fast") != 0)
        return fail(error, "--level: '%s' is neither fast nor default", level);
    if (storage->codec == STORAGE_GZIP)
        return fail(error, "--level fast needs --codec prof");
    storage->codec = STORAGE_PROF_FAST;
    return true;
}

bool storage_choose_method(const char *method, struct storage *storage, struct error *error)
{
    if (!method)
        storage->method = STORAGE_SMALLER_METHOD;
    else if (strcmp(method, "grid") == 0)
        storage->method = STORAGE_GRID;
    else if (strcmp(method, "zfp") == 0)
        storage->method = STORAGE_ZFP;
    else
        return fail(error, "--method: '%s' is neither grid nor zfp", method);
    return !method || storage->tolerance || fail(error, "--method needs --tolerance");
}
