/* Looks at the commands of one step on one node, and writes their journal. */
#ifndef H5TOOLS_RECORD_SAMPLER_H
#define H5TOOLS_RECORD_SAMPLER_H

#include "h5tools/record/footprint.h"
#include "h5tools/record/order.h"
#include "h5tools/record/rest_of_job.h"

/* Serves the wrappers that connect to `listener`, until the last has gone. */
void sampler_run(const struct record_order *order, int listener, const struct footprint *at_start,
                 const struct job_past *past);

#endif
