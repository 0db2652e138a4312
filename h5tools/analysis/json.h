/* Building JSON without a check at each step: a value that could not be completed becomes NULL. */
#ifndef H5TOOLS_ANALYSIS_JSON_H
#define H5TOOLS_ANALYSIS_JSON_H

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/output/listing.h"

/* Both take over `value`. Either argument may be NULL already. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* null for NaN, and an integer for a whole number. */
json_t *json_from_number(double value);
/* The `flags` array that docs/scan.md describes. */
json_t *json_from_findings(const struct findings *findings);

#endif
