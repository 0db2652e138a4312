/*
 * An array of measurements in a few characters each, which is how a page of 3 MB holds a million.
 *
 * Each value becomes a code of base-64 digits. Code 0 is "no sample" and code 1 is zero. The others
 * climb in equal ratios from the array's least value above zero to its greatest, so those two are
 * exact. Where they lie within 14 powers of ten, two digits are right to 0.4%, and three to 0.007%.
 * unpack() in page/data.js reads the result.
 */
#ifndef H5TOOLS_REPORT_PACKED_H
#define H5TOOLS_REPORT_PACKED_H

#include "h5tools/output/json.h"

/* Digits for each value. */
enum precision {
    PRECISION_COARSE = 2,
    PRECISION_FINE = 3,
};

/* Gives the value at `index`: NaN, or finite and not negative. */
typedef double value_source(const void *context, size_t index);

/* {least, most, digits, codes} */
json_t *json_from_values(value_source *value_at, const void *context, size_t count,
                         enum precision precision);

#endif
