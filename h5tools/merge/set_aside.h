/*
 * Keeping the inputs that a merge has set aside: those of an earlier run, or of an earlier job with
 * the same id. Each run goes into a backup of the job file by a merge of its own, so it is checked
 * and removed as any input is.
 */
#ifndef H5TOOLS_MERGE_SET_ASIDE_H
#define H5TOOLS_MERGE_SET_ASIDE_H

#include "h5tools/merge/merge.h"

/* Call it once the job file is in place and unlocked. It may fork. */
bool set_aside_merge(struct merge *merge, struct error *error);

#endif
