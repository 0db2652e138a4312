/* Turns the journals of a recorded step into its job file, once they have all ended. */
#ifndef H5TOOLS_RECORD_FILING_H
#define H5TOOLS_RECORD_FILING_H

#include "h5tools/record/order.h"

#include <sys/types.h>

/*
 * Each node calls it when its sampler has ended a journal, and one of them does the work. It may
 * fork. The sampler's journal counts as ended even if a failure kept it from recording that.
 */
bool filing_run(const struct record_order *order, pid_t sampler, struct error *error);

#endif
