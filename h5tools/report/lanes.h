/*
 * Steps laid out in lanes, like meetings in rooms. Steps that follow each other share a lane, and
 * with it their tasks' rows in the map. Numbered steps come first, and any other has its own lane.
 */
#ifndef H5TOOLS_REPORT_LANES_H
#define H5TOOLS_REPORT_LANES_H

#include "h5tools/analysis/outline.h"

/* The lane of each of the outline's steps, for the caller to free. */
size_t *lanes_assign(const struct outline *outline, struct error *error);

#endif
