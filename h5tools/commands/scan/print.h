/* A scan's results. CSV and JSON hold every job; the table is for people, and holds the flagged. */
#ifndef H5TOOLS_COMMANDS_SCAN_PRINT_H
#define H5TOOLS_COMMANDS_SCAN_PRINT_H

#include "h5tools/commands/scan/scan.h"
#include "h5tools/output/sink.h"

bool scan_print_table(const struct scan *scan, const struct output *output, struct error *error);
/* As CSV or JSON. */
bool scan_print_data(const struct scan *scan, enum sink_format format, const struct output *output,
                     struct error *error);

#endif
