/* A profile's steps, nodes, series, items and sizes, for people to read. */
#ifndef H5TOOLS_COMMANDS_INFO_INFO_H
#define H5TOOLS_COMMANDS_INFO_INFO_H

#include "h5tools/job/table.h"

/* Writes nothing unless all of the profile could be counted. */
bool info_write(struct job *job, const struct output *output, struct error *error);

#endif
