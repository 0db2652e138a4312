/*
 * The tables are read twice. The first reading settles the grid and checks the times. The second
 * writes each step in windows of rows: every table in turn adds its share to the window and
 * remembers where it stopped, so memory does not depend on the tables' length.
 */
#include "h5tools/commands/item/item.h"

#include "h5tools/base/human.h"
#include "h5tools/commands/item/grid.h"
#include "h5tools/commands/item/tables.h"
#include "h5tools/output/sink.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Three years of seconds. More is the mark of a clock that jumped, and would fill a disk. */
#define MAX_STEP_LENGTH UINT64_C(100000000)

/* What the first reading finds. */
struct overview {
    struct item_tables found;
    ARRAY(struct table_times) times; /* One for each table. */
    struct field_meaning meaning;
    bool sums_gpus;
    bool shows_totals;  /* The files hold running totals, so the cells do too. */
    double largest;     /* Of any one value. */
    uint64_t usual_gap; /* The commonest number of seconds between samples. */
    uint64_t garbage_count;
};

enum {
    LONGEST_GAP = 86400
};
static const double end_of_year_9999 = 253402300799;

struct tally {
    uint64_t gap_counts[LONGEST_GAP + 1];
    uint64_t rows_of_totals, rows_of_amounts;
};

/* Rows by time would hide that a sample has none. */
static bool require_date(const struct sample *sample, struct error *error)
{
    if (!(sample->stored_time >= 0 && sample->stored_time <= end_of_year_9999))
        return fail(error, "a sample's time is not a date");
    return fabs(sample->stored_time - (double)sample->time) <= (double)MAX_STEP_LENGTH ||
           fail(error, "its times lie years apart, as if a clock had jumped");
}

static bool read_table(struct overview *overview, struct tally *tally, struct error *error)
{
    struct table *const table = overview->found.cursor;
    struct table_times times;
    struct sampler sampler;
    if (!table_read_times(table, &times, error) || !array_push(&overview->times, times, error) ||
        !sampler_start(&sampler, table, &times, &overview->found.item, 1, error))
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
        if (sample.values[0] > overview->largest)
            overview->largest = sample.values[0];
    }
    if (overview->times.count == 1)
        overview->meaning = sampler.channels->meaning;
    overview->sums_gpus |= sampler.channels->sums_gpus;
    overview->garbage_count += sampler.garbage;
    *(sampler.has_totals ? &tally->rows_of_totals : &tally->rows_of_amounts) += table->rows;
    return status == READ_END;
}

/* Free the overview even after a failure. */
static bool take_overview(struct job *job, const char *series, const char *item,
                          struct overview *overview, struct error *error)
{
    *overview = (struct overview){.usual_gap = 1};
    struct tally *const tally = allocate(1, sizeof *tally, error);
    enum read_status status = READ_FAILED;
    if (tally && item_tables_start(&overview->found, job, series, item, error))
        while ((status = item_tables_next(&overview->found, error)) == READ_OK &&
               read_table(overview, tally, error))
            continue;
    for (uint64_t gap = 2; tally && gap <= LONGEST_GAP; gap++)
        if (tally->gap_counts[gap] > tally->gap_counts[overview->usual_gap])
            overview->usual_gap = gap;
    overview->shows_totals = tally && tally->rows_of_totals > tally->rows_of_amounts;
    free(tally);
    return status == READ_END;
}

static void free_overview(struct overview *overview)
{
    item_tables_free(&overview->found);
    array_free(&overview->times);
}

struct item_run {
    struct overview overview;
    uint64_t interval;
    struct output output;
    struct sink *sink;
    bool shows_columns;
    struct item_peak peak; /* Of the rows written so far. */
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
    return &run->overview.times.items[table - run->overview.found.tables.items];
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

static bool shows_amounts(const struct overview *overview)
{
    return overview->meaning.role == ROLE_AMOUNT ||
           (overview->meaning.role == ROLE_AMOUNT_OR_TOTAL && !overview->shows_totals);
}

static bool place_table(const struct item_run *run, const struct item_table *table,
                        struct placement *placement, const struct grid_window *window,
                        struct error *error)
{
    const struct overview *const overview = &run->overview;
    if (!item_table_revisit(&overview->found, table, error) ||
        (!placement->has_begun &&
         !sampler_start(&placement->sampler, overview->found.cursor, times_of(run, table),
                        &overview->found.item, 1, error)))
        return false;
    placement->has_begun = true;
    sampler_resume(&placement->sampler, overview->found.cursor);
    const struct sample *const sample = &placement->sample;
    do {
        if (!placement->is_pending) {
            if (sampler_next(&placement->sampler, &placement->sample, error) != READ_OK)
                return false;
            const double value = sample->values[0];
            placement->value =
                overview->shows_totals ? placement->value + (isnan(value) ? 0 : value) : value;
        }
        placement->is_pending = !(shows_amounts(overview) ? grid_place_amount : grid_place_level)(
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

struct row_figures {
    size_t count;
    double min, max, sum;
    size_t min_column, max_column;
};

/* A row's cells start at `cells`, one in each of the window's columns. */
static struct row_figures figures_of(const struct step_work *work, const double *cells)
{
    struct row_figures figures = {.min = HUGE_VAL, .max = -HUGE_VAL};
    for (size_t i = 0; i < work->column_count; i++) {
        const double value = cells[i * work->window_rows];
        if (isnan(value))
            continue;
        if (value < figures.min) {
            figures.min = value;
            figures.min_column = work->columns[i];
        }
        if (value > figures.max) {
            figures.max = value;
            figures.max_column = work->columns[i];
        }
        figures.sum += value;
        figures.count++;
    }
    return figures;
}

static void write_value(struct sink *sink, double value)
{
    if (isnan(value))
        sink_null(sink);
    else
        sink_real(sink, value);
}

static const struct sink_column figure_columns[] = {{"Step", SINK_STEP},
                                                    {"ElapsedTime", SINK_UNSIGNED},
                                                    {"EpochTime", SINK_UNSIGNED},
                                                    {"Min", SINK_REAL},
                                                    {"MinAt", SINK_TEXT},
                                                    {"Max", SINK_REAL},
                                                    {"MaxAt", SINK_TEXT},
                                                    {"Sum", SINK_REAL},
                                                    {"Mean", SINK_REAL},
                                                    {"Count", SINK_UNSIGNED},
                                                    {0}};

static void write_row(struct item_run *run, const struct step_work *work, uint64_t elapsed,
                      const double *cells)
{
    const struct item_column *const columns = run->overview.found.columns.items;
    const struct row_figures figures = figures_of(work, cells);
    const uint64_t epoch = work->extent.grid.origin + elapsed;
    const bool has_values = figures.count > 0;
    struct sink *const sink = run->sink;
    sink_text(sink, work->step->name);
    sink_unsigned(sink, elapsed);
    sink_unsigned(sink, epoch);
    write_value(sink, has_values ? figures.min : (double)NAN);
    sink_text(sink, has_values ? columns[figures.min_column].label : NULL);
    write_value(sink, has_values ? figures.max : (double)NAN);
    sink_text(sink, has_values ? columns[figures.max_column].label : NULL);
    write_value(sink, has_values ? figures.sum : (double)NAN);
    write_value(sink, has_values ? figures.sum / (double)figures.count : (double)NAN);
    sink_unsigned(sink, figures.count);
    /* A step fills only some of the job's columns. */
    for (size_t i = 0, filled = 0; run->shows_columns && i < run->overview.found.columns.count; i++)
        if (filled < work->column_count && work->columns[filled] == i)
            write_value(sink, cells[filled++ * work->window_rows]);
        else
            sink_null(sink);

    if (has_values && !(run->peak.step && figures.sum <= run->peak.sum)) {
        run->peak = (struct item_peak){work->step->name, elapsed, epoch, figures.sum,
                                       .highest = figures.max};
        snprintf(run->peak.highest_at, sizeof run->peak.highest_at, "%s",
                 columns[figures.max_column].label);
    }
}

static bool write_window(struct item_run *run, const struct step_work *work,
                         const struct grid_window *window, struct error *error)
{
    for (uint64_t row = window->first_row; row < window->end_row; row++) {
        write_row(run, work, row * window->grid.interval, work->cells + (row - window->first_row));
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
    const struct item_tables *const found = &run->overview.found;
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
    struct item_tables *const found = &run->overview.found;
    if (!item_tables_assign_columns(found, by == ITEM_BY_TASK ? COLUMNS_OF_TASKS : COLUMNS_OF_NODES,
                                    error))
        return false;
    run->sink = sink_open(SINK_CSV, figure_columns, &run->output, error);
    if (!run->sink)
        return false;
    run->shows_columns = by != ITEM_BY_NONE;
    for (size_t i = 0; run->shows_columns && i < found->columns.count; i++)
        sink_add_column(run->sink, SINK_REAL, "%s", found->columns.items[i].label);
    qsort(found->steps.items, found->steps.count, sizeof *found->steps.items, compare_steps);
    for (size_t i = 0; i < found->steps.count; i++)
        if (!write_step(run, &found->steps.items[i], error))
            return false;
    return true;
}

static void describe(const struct item_run *run, struct item_result *result)
{
    *result =
        (struct item_result){.unit = field_unit(&run->overview.meaning, run->overview.largest),
                             .is_amount = shows_amounts(&run->overview),
                             .interval = run->interval,
                             .garbage_count = run->overview.garbage_count,
                             .peak = run->peak};
    snprintf(result->field, sizeof result->field, "%s",
             run->overview.sums_gpus ? "power of the GPUs" : run->overview.found.field);
}

bool item_export(struct job *job, const struct item_options *options, struct item_result *result,
                 struct error *error)
{
    struct item_run run = {.progress = options->progress};
    bool done = job_open_output(job, options->output, &run.output, error) &&
                take_overview(job, options->series, options->item, &run.overview, error);
    run.interval = options->interval ? options->interval : run.overview.usual_gap;
    done = done && count_rows(&run, options->interval != 0, error) &&
           write_steps(&run, options->by, error);
    if (done)
        describe(&run, result);
    free_overview(&run.overview);
    return output_finish(&run.output, sink_close(run.sink, done, error), error);
}
