/*
 * A step is written in windows of rows. Each table in turn adds its share to the window and
 * remembers where it stopped, so memory depends on neither the length nor the number of tables.
 */
#include "h5tools/commands/item/item.h"

#include "h5tools/base/human.h"
#include "h5tools/base/output.h"
#include "h5tools/commands/item/item_grid.h"
#include "h5tools/commands/item/item_rows.h"
#include "h5tools/commands/item/item_survey.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

struct item_run {
    struct item_survey survey;
    uint64_t interval;
    struct output output;
    struct item_sheet sheet;
    struct progress *progress;
    uint64_t rows_written, row_total;
};

struct step_extent {
    struct time_grid grid;
    uint64_t first_row, end_row;
};

/* How far a table has been placed. */
struct placement {
    struct sampler sampler;
    struct sample sample;
    double value;
    bool has_begun, is_pending; /* The sample reaches into the next window. */
    bool has_ended;
};

struct step_work {
    const struct item_step *step;
    struct step_extent extent;
    size_t *columns; /* Those that the step fills, rising. */
    size_t column_count;
    struct placement *placements;
    double *cells; /* Column by column. */
    size_t window_rows;
};

static const struct table_times *times_of(const struct item_run *run,
                                          const struct item_table *table)
{
    return &run->survey.times.items[table - run->survey.found.tables.items];
}

static struct step_extent extent_of(const struct item_run *run, const struct item_step *step)
{
    int64_t origin = INT64_MAX;
    struct span all = {0};
    for (size_t i = 0; i < step->table_count; i++) {
        const struct table_times *const times = times_of(run, &step->tables[i]);
        origin = times->last ? MIN(origin, times->origin) : origin;
        all = span_union(all, (struct span){times->first, times->last});
    }
    const struct time_grid grid = {(uint64_t)origin, run->interval};
    if (all.end == 0)
        return (struct step_extent){grid, 0, 0};
    return (struct step_extent){grid, grid_row(&grid, (uint64_t)all.start),
                                grid_row(&grid, (uint64_t)all.end) + 1};
}

static int compare_sizes(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void list_columns(struct step_work *work)
{
    const size_t count = work->step->table_count;
    for (size_t i = 0; i < count; i++)
        work->columns[i] = work->step->tables[i].column;
    qsort(work->columns, count, sizeof *work->columns, compare_sizes);
    work->column_count = 1;
    for (size_t i = 1; i < count; i++)
        if (work->columns[i] != work->columns[work->column_count - 1])
            work->columns[work->column_count++] = work->columns[i];
}

static double *cells_of(const struct step_work *work, const struct item_table *table)
{
    const size_t *const place =
        bsearch(&table->column, work->columns, work->column_count, sizeof *place, compare_sizes);
    return work->cells + (size_t)(place - work->columns) * work->window_rows;
}

static bool shows_amounts(const struct item_survey *survey)
{
    return survey->meaning.role == ROLE_AMOUNT ||
           (survey->meaning.role == ROLE_AMOUNT_OR_TOTAL && !survey->shows_totals);
}

static bool place_table(const struct item_run *run, const struct item_table *table,
                        struct placement *placement, const struct grid_window *window,
                        struct error *error)
{
    const struct item_survey *const survey = &run->survey;
    if (!item_table_revisit(&survey->found, table, error) ||
        (!placement->has_begun &&
         !sampler_start(&placement->sampler, survey->found.cursor, times_of(run, table),
                        &survey->found.item, 1, error)))
        return false;
    placement->has_begun = true;
    sampler_resume(&placement->sampler, survey->found.cursor);
    const struct sample *const sample = &placement->sample;
    do {
        if (!placement->is_pending) {
            if (sampler_next(&placement->sampler, &placement->sample, error) != READ_OK)
                return false;
            const double value = sample->values[0];
            placement->value =
                survey->shows_totals ? placement->value + (isnan(value) ? 0 : value) : value;
        }
        placement->is_pending = !(shows_amounts(survey) ? grid_place_amount : grid_place_level)(
            window, sample, placement->value);
        placement->has_ended = sample->is_last && !placement->is_pending;
    } while (!placement->is_pending && !placement->has_ended);
    return true;
}

static bool fill_window(const struct item_run *run, const struct step_work *work,
                        struct grid_window window, struct error *error)
{
    for (size_t i = 0; i < work->column_count * work->window_rows; i++)
        work->cells[i] = (double)NAN;
    for (size_t i = 0; i < work->step->table_count; i++) {
        const struct item_table *const table = &work->step->tables[i];
        if (table->rows == 0 || work->placements[i].has_ended ||
            grid_row(&window.grid, (uint64_t)times_of(run, table)->first) >= window.end_row)
            continue;
        window.cells = cells_of(work, table);
        if (!place_table(run, table, &work->placements[i], &window, error))
            return false;
    }
    return true;
}

static bool write_window(struct item_run *run, const struct step_work *work,
                         const struct grid_window *window, struct error *error)
{
    for (uint64_t row = window->first_row; row < window->end_row; row++) {
        const uint64_t elapsed = row * window->grid.interval;
        item_sheet_write_row(&run->sheet,
                             &(struct item_row){.step = work->step->name,
                                                .elapsed_time = elapsed,
                                                .epoch_time = window->grid.origin + elapsed,
                                                .columns = work->columns,
                                                .column_count = work->column_count,
                                                .cells = work->cells + (row - window->first_row),
                                                .stride = work->window_rows});
        if (!output_check(&run->output, error))
            return false;
        progress_update(run->progress, ++run->rows_written, run->row_total);
    }
    return true;
}

static bool write_windows(struct item_run *run, const struct step_work *work, struct error *error)
{
    const struct step_extent *const extent = &work->extent;
    for (uint64_t first = extent->first_row; first < extent->end_row; first += work->window_rows) {
        const uint64_t end = first + work->window_rows;
        const struct grid_window window = {.grid = extent->grid,
                                           .first_row = first,
                                           .end_row =
                                               end < extent->end_row ? end : extent->end_row};
        if (!fill_window(run, work, window, error) || !write_window(run, work, &window, error))
            return false;
    }
    return true;
}

static bool write_step(struct item_run *run, const struct item_step *step, struct error *error)
{
    struct step_work work = {.step = step,
                             .extent = extent_of(run, step),
                             .columns = allocate(step->table_count, sizeof *work.columns, error),
                             .placements =
                                 allocate(step->table_count, sizeof *work.placements, error)};
    if (work.columns && work.placements) {
        list_columns(&work);
        work.window_rows =
            item_window_rows(work.column_count, work.extent.end_row - work.extent.first_row);
        work.cells = allocate(work.column_count * work.window_rows, sizeof *work.cells, error);
    }
    const bool done = work.cells && write_windows(run, &work, error);
    free(work.columns);
    free(work.placements);
    free(work.cells);
    return done;
}

/* A user who has chosen the interval may have a longer step, in as many rows. */
static bool count_rows(struct item_run *run, bool interval_is_chosen, struct error *error)
{
    const struct item_tables *const found = &run->survey.found;
    for (size_t i = 0; i < found->steps.count; i++) {
        const struct step_extent extent = extent_of(run, &found->steps.items[i]);
        const uint64_t rows = extent.end_row - extent.first_row, seconds = rows * run->interval;
        if ((interval_is_chosen ? rows : seconds) > MAX_STEP_LENGTH)
            return fail(error,
                        "%s: the times of step %s span %s, as if a clock had jumped; choose nodes "
                        "with -N, or give a longer --interval",
                        job_name(found->cursor->job), found->steps.items[i].name,
                        human_duration((double)seconds).text);
        run->row_total += rows;
    }
    return true;
}

static int compare_steps(const void *left, const void *right)
{
    const struct item_step *const a = left, *const b = right;
    return strverscmp(a->name, b->name);
}

static bool write_steps(struct item_run *run, enum item_breakdown by, struct error *error)
{
    struct item_tables *const found = &run->survey.found;
    if (!item_tables_assign_columns(found, by == ITEM_BY_TASK ? COLUMNS_OF_TASKS : COLUMNS_OF_NODES,
                                    error))
        return false;
    run->sheet = (struct item_sheet){.stream = run->output.stream,
                                     .columns = found->columns.items,
                                     .column_count = found->columns.count,
                                     .shows_columns = by != ITEM_BY_NONE};
    item_sheet_write_header(&run->sheet);
    qsort(found->steps.items, found->steps.count, sizeof *found->steps.items, compare_steps);
    for (size_t i = 0; i < found->steps.count; i++)
        if (!write_step(run, &found->steps.items[i], error))
            return false;
    return true;
}

static void describe(const struct item_run *run, struct item_result *result)
{
    *result = (struct item_result){.unit = field_unit(&run->survey.meaning, run->survey.largest),
                                   .is_amount = shows_amounts(&run->survey),
                                   .interval = run->interval,
                                   .garbage_count = run->survey.garbage_count,
                                   .peak = run->sheet.peak};
    snprintf(result->field, sizeof result->field, "%s",
             run->survey.sums_gpus ? "power of the GPUs" : run->survey.found.field);
}

bool item_export(struct job *job, const struct item_options *options, struct item_result *result,
                 struct error *error)
{
    struct item_run run = {.progress = options->progress};
    bool done = job_open_output(job, options->output, &run.output, error) &&
                item_survey_take(job, options->series, options->item, &run.survey, error);
    run.interval = options->interval ? options->interval : run.survey.usual_gap;
    done = done && count_rows(&run, options->interval != 0, error) &&
           write_steps(&run, options->by, error);
    if (done)
        describe(&run, result);
    item_survey_free(&run.survey);
    return output_finish(&run.output, done, error);
}
