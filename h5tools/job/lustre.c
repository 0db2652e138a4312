#include "h5tools/job/lustre.h"

#include "h5tools/base/memory.h"
#include "h5tools/job/samples.h"

#include <math.h>

/*
 * The most that a node can do in a second: a link of 400 Gbit/s, and calls that its cache answers
 * on every core.
 */
#define FASTEST_MEGABYTES 5e4
#define FASTEST_CALLS 1e8
/* Starting a program can take this much I/O, even if the rest of the step does far less. */
#define START_UP_MEGABYTES 256.0
#define START_UP_CALLS 65536.0
/* A first value that is more than this many times the largest later rise may be a baseline. */
#define RISES_IN_FIRST_VALUE 4.0

/* The bytes come first, in the order of the tasks' fields of the same names. */
static const char *const items[] = {"ReadMB", "WriteMB", "Reads", "Writes"};
enum {
    BYTE_ITEMS = 2
};

/* One field, from the first row on in which any field is not zero. */
struct course {
    int field;
    struct field_meaning meaning;
    double first, last, highest, largest_rise;
    uint64_t changes, falls;
};

struct survey {
    struct course courses[COUNT_OF(items)];
    uint64_t first_row;
    int64_t first_seconds; /* Into the step. */
};

static bool counts_bytes(const struct field_meaning *meaning)
{
    return *meaning->unit != '\0';
}

double lustre_most_rise(const struct field_meaning *meaning, int64_t seconds)
{
    return (counts_bytes(meaning) ? FASTEST_MEGABYTES : FASTEST_CALLS) * (double)(seconds + 1);
}

static void survey_row(struct survey *survey, const struct table *table, const union cell *row,
                       uint64_t index)
{
    for (struct course *course = survey->courses; course < survey->courses + COUNT_OF(items);
         course++) {
        const double value = course->field < 0 ? 0 : row_number(table, row, course->field);
        if (value == course->last || !value_is_plausible(&course->meaning, value))
            continue;
        if (index <= survey->first_row) {
            survey->first_row = index;
            survey->first_seconds =
                (int64_t)fmin(fmax(row_number(table, row, FIELD_ELAPSED_TIME), 0), INT32_MAX);
            course->first = value;
        } else {
            course->changes++;
            course->falls += value < course->last;
            course->largest_rise = fmax(course->largest_rise, value - course->last);
        }
        course->highest = fmax(course->highest, value);
        course->last = value;
    }
}

/*
 * Amounts fall often, and totals hardly ever. A single fall may be a counter's reset, so it shows
 * amounts only if the rises are about as large as the values.
 */
static bool holds_amounts(const struct course *course)
{
    return 4 * course->falls > course->changes &&
           (course->falls > 1 || course->highest <= 2 * course->largest_rise);
}

static bool add_task_io(struct table *task, double megabytes[BYTE_ITEMS], struct error *error)
{
    struct table_times times;
    struct sampler sampler;
    struct sample sample;
    enum read_status status;
    if (!table_read_times(task, &times, error) ||
        !sampler_start(&sampler, task, &times, items, BYTE_ITEMS, error))
        return false;
    while ((status = sampler_next(&sampler, &sample, error)) == READ_OK)
        for (size_t i = 0; i < BYTE_ITEMS; i++)
            megabytes[i] += isnan(sample.values[i]) ? 0 : sample.values[i];
    return status == READ_END;
}

/*
 * Whether the node's tasks did enough I/O to explain the table's first value, which is then no
 * baseline.
 */
static bool tasks_account_for(const struct table *table, const struct survey *survey,
                              bool *do_account, struct error *error)
{
    double megabytes[BYTE_ITEMS] = {0};
    struct table *const task = table_create(table->job, error);
    if (!task)
        return false;
    enum read_status status;
    table_select(task, table->node, &(struct series_choice){.series = SERIES_TASKS});
    while ((status = table_next(task, error)) == READ_OK && add_task_io(task, megabytes, error))
        continue;
    table_destroy(task);
    *do_account = megabytes[0] + megabytes[1] > 0;
    for (size_t i = 0; i < BYTE_ITEMS; i++) {
        const struct course *const course = &survey->courses[i];
        const double beyond_later_rises = megabytes[i] - (course->last - course->first);
        *do_account &= course->first <= fmax(2 * beyond_later_rises, START_UP_MEGABYTES);
    }
    return status == READ_END;
}

bool lustre_find_form(struct table *table, struct lustre_form *form, struct error *error)
{
    struct survey survey = {.first_row = UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(items); i++)
        survey.courses[i] = (struct course){.field = table_find_field(table, items[i]),
                                            .meaning = field_meaning(SERIES_FILESYSTEM, items[i])};
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows) {
        if (!table_read(table, row, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++)
            survey_row(&survey, table, block.cells + i * table->field_count, row + i);
    }

    bool are_amounts = false, is_impossible = false, is_out_of_line = false;
    for (const struct course *course = survey.courses; course < survey.courses + COUNT_OF(items);
         course++) {
        /* A total of the step starts at zero, so the very first row gets no benefit of the doubt.
         */
        const double start_up = survey.first_row == 0            ? 0
                                : counts_bytes(&course->meaning) ? START_UP_MEGABYTES
                                                                 : START_UP_CALLS;
        are_amounts |= holds_amounts(course);
        is_impossible |= course->first > lustre_most_rise(&course->meaning, survey.first_seconds);
        is_out_of_line |=
            survey.first_row <= 1 &&
            course->first > fmax(RISES_IN_FIRST_VALUE * course->largest_rise, start_up);
    }
    *form = (struct lustre_form){.has_totals = !are_amounts, .baseline_row = UINT64_MAX};
    bool is_the_tasks = false;
    if (!are_amounts && !is_impossible && is_out_of_line && survey.first_row == 1 &&
        !tasks_account_for(table, &survey, &is_the_tasks, error))
        return false;
    if (is_impossible || (is_out_of_line && !is_the_tasks))
        form->baseline_row = survey.first_row;
    return true;
}
