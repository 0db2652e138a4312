/* What a repack gains, for people to read. */
#ifndef H5TOOLS_ARCHIVE_GAIN_H
#define H5TOOLS_ARCHIVE_GAIN_H

#include "h5tools/hdf5/sizes.h"
#include "h5tools/output/sink.h"

/* A table of sizes now and after. `heading` is that of its names. End it with sink_close(). */
struct sink *gain_open(const char *heading, const struct output *output, struct error *error);
void gain_add_row(struct sink *table, const char *name, struct size_change bytes);
/* A row for each dataset, one for all else in the file, and the total. */
void gain_add_file(struct sink *table, const struct repack_sizes *sizes);

#endif
