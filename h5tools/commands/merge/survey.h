/* Looking inside inputs without reading their rows or writing anything. */
#ifndef H5TOOLS_COMMANDS_MERGE_SURVEY_H
#define H5TOOLS_COMMANDS_MERGE_SURVEY_H

#include "h5tools/commands/merge/crew.h"
#include "h5tools/commands/merge/plan.h"

/* A dry run: tells the listener what would be merged, left out and backed up. */
bool survey_plan(struct crew *crew, const struct plan *plan, const char *output,
                 const struct merge_options *options, struct merge_result *result,
                 struct error *error);

#endif
