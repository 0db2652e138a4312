/* A first reading of an item's tables, which settles the grid before any row is written. */
#ifndef H5TOOLS_COMMANDS_ITEM_ITEM_SURVEY_H
#define H5TOOLS_COMMANDS_ITEM_ITEM_SURVEY_H

#include "h5tools/commands/item/item_tables.h"
#include "h5tools/job/samples.h"

/* Three years of seconds. More is the mark of a clock that jumped, and would fill a disk. */
#define MAX_STEP_LENGTH UINT64_C(100000000)

struct item_survey {
    struct item_tables found;
    ARRAY(struct table_times) times; /* One for each table. */
    struct field_meaning meaning;
    bool sums_gpus;
    bool shows_totals;  /* The files hold running totals, so the cells do too. */
    double largest;     /* Of any one value. */
    uint64_t usual_gap; /* The commonest number of seconds between samples. */
    uint64_t garbage_count;
};

/* Free the survey even after a failure. */
bool item_survey_take(struct job *job, const char *series, const char *item,
                      struct item_survey *survey, struct error *error);
void item_survey_free(struct item_survey *survey);

#endif
