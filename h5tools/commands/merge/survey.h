/* Looking inside inputs without reading their rows or writing anything. */
#ifndef H5TOOLS_COMMANDS_MERGE_SURVEY_H
#define H5TOOLS_COMMANDS_MERGE_SURVEY_H

#include "h5tools/commands/merge/verdict.h"

/* A dry run: tells the listener what would be merged, left out and backed up. */
bool survey_plan(const struct hearing *hearing, struct merge_result *result, struct error *error);

#endif
