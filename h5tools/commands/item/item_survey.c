#include "h5tools/commands/item/item_survey.h"

#include <math.h>

enum {
    LONGEST_GAP = 86400
};
static const double end_of_year_9999 = 253402300799;

struct tally {
    struct item_survey *survey;
    uint64_t *gap_counts;
    /* The rows of tables that look like running totals, and of those that cannot be. */
    uint64_t rows_of_totals, rows_of_amounts;
};

uint64_t item_survey_time(const struct table *table, const union cell *row)
{
    const double time = cell_number(row[FIELD_EPOCH_TIME], table->fields[FIELD_EPOCH_TIME].type);
    return time >= 0 && time <= end_of_year_9999 ? (uint64_t)time : UINT64_MAX;
}

double item_survey_value(const struct item_survey *survey, union cell cell, enum cell_type type)
{
    const double value = cell_number(cell, type);
    return value_is_plausible(&survey->meaning, fabs(value)) ? value : (double)NAN;
}

static bool note_time(struct tally *tally, const struct table *table, const union cell *row,
                      bool is_first, struct time_span *span, struct error *error)
{
    const uint64_t time = item_survey_time(table, row);
    if (time == UINT64_MAX)
        return fail(error, "a sample's time is not a date");
    if (is_first) {
        const double elapsed =
            cell_number(row[FIELD_ELAPSED_TIME], table->fields[FIELD_ELAPSED_TIME].type);
        const uint64_t origin =
            elapsed >= 0 && elapsed <= (double)time ? time - (uint64_t)elapsed : time;
        *span = (struct time_span){origin, time, time};
    } else if (time > span->last) {
        tally->gap_counts[time - span->last < LONGEST_GAP ? time - span->last : LONGEST_GAP]++;
        span->last = time;
    }
    return true;
}

static bool survey_table(void *context, const struct table *table, size_t field,
                         struct error *error)
{
    struct tally *const tally = context;
    struct item_survey *const survey = tally->survey;
    if (survey->spans.count == 0)
        survey->meaning = field_meaning(survey->found.series, survey->found.field);

    struct time_span span = {0};
    struct total_detector detector = {0};
    struct row_block block;
    for (uint64_t first = 0; first < table->rows; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++) {
            const union cell *const row = block.cells + i * table->field_count;
            if (!note_time(tally, table, row, first + i == 0, &span, error))
                return false;
            const double value = item_survey_value(survey, row[field], table->fields[field].type);
            if (isnan(value))
                survey->garbage_count++;
            else if (survey->meaning.role == ROLE_AMOUNT_OR_TOTAL)
                total_detector_add(&detector, value);
        }
    }
    tally->rows_of_totals += total_detector_saw_totals(&detector) ? table->rows : 0;
    tally->rows_of_amounts += detector.has_fallen ? table->rows : 0;
    return array_push(&survey->spans, span, error);
}

static void conclude(const struct tally *tally, struct item_survey *survey)
{
    survey->usual_gap = 1;
    for (uint64_t gap = 2; gap <= LONGEST_GAP; gap++)
        if (tally->gap_counts[gap] > tally->gap_counts[survey->usual_gap])
            survey->usual_gap = gap;
    survey->is_amount =
        survey->meaning.role == ROLE_AMOUNT || (survey->meaning.role == ROLE_AMOUNT_OR_TOTAL &&
                                                tally->rows_of_totals <= tally->rows_of_amounts);
}

bool item_survey_take(struct profile *profile, const char *series, const char *item,
                      struct item_survey *survey, struct error *error)
{
    *survey = (struct item_survey){0};
    struct tally tally = {.survey = survey,
                          .gap_counts = allocate(LONGEST_GAP + 1, sizeof(uint64_t), error)};
    const bool done = tally.gap_counts && item_tables_find(profile, series, item, survey_table,
                                                           &tally, &survey->found, error);
    if (done)
        conclude(&tally, survey);
    free(tally.gap_counts);
    return done;
}

void item_survey_free(struct item_survey *survey)
{
    item_tables_free(&survey->found);
    array_free(&survey->spans);
}
