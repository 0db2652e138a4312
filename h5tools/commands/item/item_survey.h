/* A first reading of an item's tables, which settles the grid before any row is written. */
#ifndef H5TOOLS_COMMANDS_ITEM_ITEM_SURVEY_H
#define H5TOOLS_COMMANDS_ITEM_ITEM_SURVEY_H

#include "h5tools/commands/item/item_tables.h"

/* Seconds since 1970. All are 0 for a table without rows. */
struct time_span {
    uint64_t origin; /* When its ElapsedTime was 0. */
    uint64_t first, last;
};

struct item_survey {
    struct item_tables found;
    ARRAY(struct time_span) spans; /* One for each table. */
    struct field_meaning meaning;
    bool is_amount;
    uint64_t usual_gap; /* The commonest number of seconds between samples. */
    uint64_t garbage_count;
};

/* Free the survey even after a failure. */
bool item_survey_take(struct profile *profile, const char *series, const char *item,
                      struct item_survey *survey, struct error *error);
void item_survey_free(struct item_survey *survey);

/* A row's EpochTime. One that is no date, which the survey refuses, gives UINT64_MAX. */
uint64_t item_survey_time(const struct table *table, const union cell *row);
/* NaN in place of garbage. A negative value is kept, since it corrects an earlier amount. */
double item_survey_value(const struct item_survey *survey, union cell cell, enum cell_type type);

#endif
