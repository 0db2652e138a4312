/* Turns the journals of a recorded step into its job file, once they have all ended. */
#ifndef H5TOOLS_RECORD_FILING_H
#define H5TOOLS_RECORD_FILING_H

#include "h5tools/record/order.h"

/* Each node calls it as its own journal ends, and one of them does the work. It may fork. */
bool filing_run(const struct record_order *order, struct error *error);

#endif
