/* "FIELD=BOUND,...", as --tolerance takes it and as a dataset's attribute records it. */
#ifndef H5TOOLS_HDF5_TOLERANCE_H
#define H5TOOLS_HDF5_TOLERANCE_H

#include "h5tools/base/memory.h"

#define MAX_TOLERANCES 4096U

/* The best that a name has matched so far. */
enum tolerance_match {
    MATCHED_NOTHING,
    MATCHED_EXACT_TYPE, /* An integer, a string, or anything else that must stay exact. */
    MATCHED_FLOAT,
};

struct tolerance {
    char *field;            /* "ReadMB", "Network.InMB" or "/rapl_power". */
    const char *bound_text; /* As typed. It shares the memory of `field`. */
    double bound;
    enum tolerance_match match;
};

/* Whether what the user typed before a field is another name for a table. Neither ends in NUL. */
typedef bool table_alias_test(const char *typed, size_t length, const char *table,
                              size_t table_length);

struct tolerances {
    ARRAY(struct tolerance) entries;
    table_alias_test *is_alias; /* NULL unless the caller sets it, after parsing. */
};

/* NULL gives an empty list, and so does a failure. */
bool tolerances_parse(const char *text, struct tolerances *list, struct error *error);
void tolerances_free(struct tolerances *list);

/* Whether every name has matched a float. If not, the error names one that has not. */
bool tolerances_all_matched(const struct tolerances *list, struct error *error);

#endif
