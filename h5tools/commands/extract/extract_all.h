/* Every series of a profile as CSV, each in a file of its own. */
#ifndef H5TOOLS_COMMANDS_EXTRACT_EXTRACT_ALL_H
#define H5TOOLS_COMMANDS_EXTRACT_EXTRACT_ALL_H

#include "h5tools/commands/extract/extract.h"

/*
 * Ignores `options->series`. The output "out.csv" gives "out_Tasks.csv", "out_Network.csv" and so
 * on. Each is announced as it is begun, and none appears until all are written.
 */
bool extract_all_series(struct job *job, const struct extract_options *options,
                        void (*announce)(void *context, const char *path), void *context,
                        struct error *error);

#endif
