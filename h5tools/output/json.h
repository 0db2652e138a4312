/*
 * Our values as jansson's, for the row sink and for a page's data. Building needs no check at each
 * step: a value that could not be completed becomes NULL, and so does any object or array that it
 * is put into.
 */
#ifndef H5TOOLS_OUTPUT_JSON_H
#define H5TOOLS_OUTPUT_JSON_H

#include "h5tools/analysis/flags/flags.h"

#include <jansson.h>

/* Both take over `value`. Either argument may be NULL already. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* A string of any text: each byte that is not UTF-8 becomes '?'. */
json_t *json_from_text(const char *text);
/* null for NaN, and an integer for a whole number. */
json_t *json_from_number(double value);
/* The `flags` array that docs/reference/scan.md describes. */
json_t *json_from_findings(const struct findings *findings);

#endif
