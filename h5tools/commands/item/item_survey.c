#include "h5tools/commands/item/item_survey.h"

#include <math.h>
#include <sys/param.h>

enum {
    LONGEST_GAP = 86400
};
static const double end_of_year_9999 = 253402300799;

struct tally {
    uint64_t gap_counts[LONGEST_GAP + 1];
    uint64_t rows_of_totals, rows_of_amounts;
};

/* A sheet by time would hide that a sample has none. */
static bool require_date(const struct sample *sample, struct error *error)
{
    if (!(sample->stored_time >= 0 && sample->stored_time <= end_of_year_9999))
        return fail(error, "a sample's time is not a date");
    return fabs(sample->stored_time - (double)sample->time) <= (double)MAX_STEP_LENGTH ||
           fail(error, "its times lie years apart, as if a clock had jumped");
}

static bool survey_table(struct item_survey *survey, struct tally *tally, struct error *error)
{
    struct table *const table = survey->found.cursor;
    struct table_times times;
    struct sampler sampler;
    if (!table_read_times(table, &times, error) || !array_push(&survey->times, times, error) ||
        !sampler_start(&sampler, table, &times, &survey->found.item, 1, error))
        return false;
    if (table->rows > 0 && times.last == 0)
        return fail(error, "a sample's time is not a date") || table_fail(table, error);
    struct sample sample;
    enum read_status status;
    while ((status = sampler_next(&sampler, &sample, error)) == READ_OK) {
        if (!require_date(&sample, error))
            return table_fail(table, error);
        if (!sample.is_first)
            tally->gap_counts[MIN(sample.time - sample.since, LONGEST_GAP)]++;
        if (sample.values[0] > survey->largest)
            survey->largest = sample.values[0];
    }
    if (survey->times.count == 1)
        survey->meaning = sampler.channels->meaning;
    survey->sums_gpus |= sampler.channels->sums_gpus;
    survey->garbage_count += sampler.garbage;
    *(sampler.has_totals ? &tally->rows_of_totals : &tally->rows_of_amounts) += table->rows;
    return status == READ_END;
}

bool item_survey_take(struct job *job, const char *series, const char *item,
                      struct item_survey *survey, struct error *error)
{
    *survey = (struct item_survey){.usual_gap = 1};
    struct tally *const tally = allocate(1, sizeof *tally, error);
    enum read_status status = READ_FAILED;
    if (tally && item_tables_start(&survey->found, job, series, item, error))
        while ((status = item_tables_next(&survey->found, error)) == READ_OK &&
               survey_table(survey, tally, error))
            continue;
    for (uint64_t gap = 2; tally && gap <= LONGEST_GAP; gap++)
        if (tally->gap_counts[gap] > tally->gap_counts[survey->usual_gap])
            survey->usual_gap = gap;
    survey->shows_totals = tally && tally->rows_of_totals > tally->rows_of_amounts;
    free(tally);
    return status == READ_END;
}

void item_survey_free(struct item_survey *survey)
{
    item_tables_free(&survey->found);
    array_free(&survey->times);
}
