/* The options by which merge and repack say how to store values. */
#ifndef H5TOOLS_COMMANDS_STORAGE_OPTIONS_H
#define H5TOOLS_COMMANDS_STORAGE_OPTIONS_H

#include "h5tools/commands/options.h"

/* Start from {0}, and pass these on to storage_choose() and storage_choose_level(). */
struct storage_options {
    const char *codec, *level, *tolerance;
};

/* clang-format off */
#define STORAGE_OPTIONS(storage)                                                                  \
    {0, "codec", "prof|gzip",                                                                     \
     "gzip is larger, but needs no plugin (default: $H5PROF_CODEC, or prof)",                     \
     AS_TEXT(&(storage)->codec)},                                                                 \
    {0, "level", "fast|default", "fast searches less, and makes a larger file",                   \
     AS_TEXT(&(storage)->level)},                                                                 \
    {0, "tolerance", "FIELD=BOUND,...", "let these floats change by up to BOUND, to save space",  \
     AS_LIST(&(storage)->tolerance)}
/* clang-format on */

#endif
