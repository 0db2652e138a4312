/*
 * The tables are read twice. The first reading settles the grid and checks the times. The second
 * gives each step in windows of rows: every table in turn adds its values to the window and
 * remembers where it stopped, so memory does not depend on the tables' length.
 */
#include "h5tools/analysis/item/view.h"

#include "h5tools/analysis/item/grid.h"
#include "h5tools/analysis/item/tables.h"
#include "h5tools/base/human.h"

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

struct item_view {
    struct overview overview;
    uint64_t interval, row_total;
    bool shows_columns;
    double *row_cells;
    struct item_peak peak; /* Of the rows given so far. */
    /* Where the next row lies. */
    size_t steps_begun;
    struct step_work work;
    struct grid_window window;
    uint64_t row;
};

static const struct table_times *times_of(const struct item_view *view,
                                          const struct item_table *table)
{
    return &view->overview.times.items[table - view->overview.found.tables.items];
}

static struct step_extent extent_of(const struct item_view *view, const struct item_step *step)
{
    int64_t origin = INT64_MAX;
    struct span all = {0};
    for (size_t i = 0; i < step->table_count; i++) {
        const struct table_times *const times = times_of(view, &step->tables[i]);
        origin = times->last ? MIN(origin, times->origin) : origin;
        all = span_union(all, (struct span){times->first, times->last});
    }
    const struct time_grid grid = {(uint64_t)origin, view->interval};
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

static bool place_table(const struct item_view *view, const struct item_table *table,
                        struct placement *placement, const struct grid_window *window,
                        struct error *error)
{
    const struct overview *const overview = &view->overview;
    if (!item_table_revisit(&overview->found, table, error) ||
        (!placement->has_begun &&
         !sampler_start(&placement->sampler, overview->found.cursor, times_of(view, table),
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

static bool fill_window(const struct item_view *view, const struct step_work *work,
                        struct grid_window window, struct error *error)
{
    for (size_t i = 0; i < work->column_count * work->window_rows; i++)
        work->cells[i] = (double)NAN;
    for (size_t i = 0; i < work->step->table_count; i++) {
        const struct item_table *const table = &work->step->tables[i];
        if (table->rows == 0 || work->placements[i].has_ended ||
            grid_row(&window.grid, (uint64_t)times_of(view, table)->first) >= window.end_row)
            continue;
        window.cells = cells_of(work, table);
        if (!place_table(view, table, &work->placements[i], &window, error))
            return false;
    }
    return true;
}

/* A row's cells start at `cells`, one in each of the window's columns. */
static void fill_row(struct item_view *view, const double *cells, struct item_row *row)
{
    const struct step_work *const work = &view->work;
    const struct item_column *const columns = view->overview.found.columns.items;
    for (size_t i = 0; i < work->column_count; i++) {
        const double value = view->row_cells[work->columns[i]] = cells[i * work->window_rows];
        if (isnan(value))
            continue;
        if (row->count == 0 || value < row->min) {
            row->min = value;
            row->min_at = columns[work->columns[i]].label;
        }
        if (row->count == 0 || value > row->max) {
            row->max = value;
            row->max_at = columns[work->columns[i]].label;
        }
        row->sum += value;
        row->count++;
    }
    if (row->count == 0)
        row->min = row->max = row->sum = row->mean = (double)NAN;
    else
        row->mean = row->sum / (double)row->count;
}

static void note_peak(struct item_peak *peak, const struct item_row *row)
{
    if (row->count == 0 || (peak->step && row->sum <= peak->sum))
        return;
    *peak = (struct item_peak){row->step, row->elapsed_time, row->epoch_time, row->sum,
                               .highest = row->max};
    snprintf(peak->highest_at, sizeof peak->highest_at, "%s", row->max_at);
}

static void end_step(struct step_work *work)
{
    free(work->columns);
    free(work->placements);
    free(work->cells);
}

static bool begin_step(struct item_view *view, const struct item_step *step, struct error *error)
{
    struct step_work *const work = &view->work;
    end_step(work);
    *work = (struct step_work){.step = step,
                               .extent = extent_of(view, step),
                               .columns = allocate(step->table_count, sizeof *work->columns, error),
                               .placements =
                                   allocate(step->table_count, sizeof *work->placements, error)};
    if (!work->columns || !work->placements)
        return false;
    list_columns(work);
    work->window_rows =
        item_window_rows(work->column_count, work->extent.end_row - work->extent.first_row);
    work->cells = allocate(work->column_count * work->window_rows, sizeof *work->cells, error);
    view->window.end_row = view->row = work->extent.first_row;
    /* A step fills only some of the job's columns. */
    for (size_t i = 0; i < view->overview.found.columns.count; i++)
        view->row_cells[i] = (double)NAN;
    return work->cells;
}

enum read_status item_view_next(struct item_view *view, struct item_row *row, struct error *error)
{
    const struct item_tables *const found = &view->overview.found;
    const struct step_work *const work = &view->work;
    while (view->row == work->extent.end_row) {
        if (view->steps_begun == found->steps.count)
            return READ_END;
        if (!begin_step(view, &found->steps.items[view->steps_begun++], error))
            return READ_FAILED;
    }
    if (view->row == view->window.end_row) {
        view->window = (struct grid_window){
            .grid = work->extent.grid,
            .first_row = view->row,
            .end_row = MIN(view->row + work->window_rows, work->extent.end_row)};
        if (!fill_window(view, work, view->window, error))
            return READ_FAILED;
    }
    const uint64_t elapsed = view->row * view->interval;
    *row = (struct item_row){work->step->name, elapsed, work->extent.grid.origin + elapsed,
                             .cells = view->row_cells};
    fill_row(view, work->cells + (view->row++ - view->window.first_row), row);
    note_peak(&view->peak, row);
    return READ_OK;
}

/* A user who has chosen the interval may have a longer step, in as many rows. */
static bool count_rows(struct item_view *view, bool interval_is_chosen, struct error *error)
{
    const struct item_tables *const found = &view->overview.found;
    for (size_t i = 0; i < found->steps.count; i++) {
        const struct step_extent extent = extent_of(view, &found->steps.items[i]);
        const uint64_t rows = extent.end_row - extent.first_row, seconds = rows * view->interval;
        if ((interval_is_chosen ? rows : seconds) > MAX_STEP_LENGTH)
            return fail(error,
                        "%s: the times of step %s span %s, as if a clock had jumped; choose nodes "
                        "with -N, or give a longer --interval",
                        job_name(found->cursor->job), found->steps.items[i].name,
                        human_duration((double)seconds).text);
        view->row_total += rows;
    }
    return true;
}

static int compare_steps(const void *left, const void *right)
{
    const struct item_step *const a = left, *const b = right;
    return strverscmp(a->name, b->name);
}

static bool plan_view(struct item_view *view, struct job *job, const struct item_options *options,
                      struct error *error)
{
    struct item_tables *const found = &view->overview.found;
    if (!take_overview(job, options->series, options->item, &view->overview, error))
        return false;
    view->interval = options->interval ? options->interval : view->overview.usual_gap;
    view->shows_columns = options->by != ITEM_BY_NONE;
    if (!count_rows(view, options->interval != 0, error) ||
        !item_tables_assign_columns(
            found, options->by == ITEM_BY_TASK ? COLUMNS_OF_TASKS : COLUMNS_OF_NODES, error))
        return false;
    qsort(found->steps.items, found->steps.count, sizeof *found->steps.items, compare_steps);
    view->row_cells = allocate(found->columns.count, sizeof *view->row_cells, error);
    return view->row_cells;
}

struct item_view *item_view_open(struct job *job, const struct item_options *options,
                                 struct error *error)
{
    struct item_view *const view = allocate(1, sizeof *view, error);
    if (!view || plan_view(view, job, options, error))
        return view;
    item_view_close(view);
    return NULL;
}

void item_view_close(struct item_view *view)
{
    if (!view)
        return;
    end_step(&view->work);
    free_overview(&view->overview);
    free(view->row_cells);
    free(view);
}

uint64_t item_view_row_count(const struct item_view *view)
{
    return view->row_total;
}

size_t item_view_column_count(const struct item_view *view)
{
    return view->shows_columns ? view->overview.found.columns.count : 0;
}

const char *item_view_label(const struct item_view *view, size_t column)
{
    return view->overview.found.columns.items[column].label;
}

void item_view_describe(const struct item_view *view, struct item_result *result)
{
    *result =
        (struct item_result){.unit = field_unit(&view->overview.meaning, view->overview.largest),
                             .is_amount = shows_amounts(&view->overview),
                             .interval = view->interval,
                             .garbage_count = view->overview.garbage_count,
                             .peak = view->peak};
    snprintf(result->field, sizeof result->field, "%s",
             view->overview.sums_gpus ? "power of the GPUs" : view->overview.found.field);
}

bool item_parse_breakdown(const char *text, void *by, struct error *error)
{
    static const char *const names[] = {
        [ITEM_BY_NODE] = "node", [ITEM_BY_TASK] = "task", [ITEM_BY_NONE] = "none"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0) {
            *(enum item_breakdown *)by = (enum item_breakdown)i;
            return true;
        }
    return fail(error, "'%s' is not node, task or none", text);
}
