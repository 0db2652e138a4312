/* A scan's results. CSV and JSON hold every job; the table is for people, and holds the flagged. */
#ifndef H5TOOLS_COMMANDS_SCAN_PRINT_H
#define H5TOOLS_COMMANDS_SCAN_PRINT_H

#include "h5tools/commands/scan/scan.h"
#include "h5tools/output/listing.h"

#define SECONDS_PER_HOUR 3600.0

/* Write errors stay in the stream. */
typedef bool scan_printer(const struct scan *scan, FILE *stream, struct error *error);

scan_printer scan_print_table, scan_print_csv, scan_print_json;

#endif
