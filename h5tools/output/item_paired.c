#include "h5tools/output/item_paired.h"

#include "h5tools/analysis/item/tables.h"
#include "h5tools/base/output.h"
#include "h5tools/output/sink.h"

#include <string.h>
#include <sys/param.h>

/* Some rows of one step. */
struct window {
    struct sink *sink;
    const struct item_tables *found;
    const struct item_step *step;
    uint64_t first_row;
    size_t rows;
    union cell *cells;         /* Table by table: unsigned if all tables are, and otherwise real. */
    union cell *elapsed_times; /* Of the last table that reaches each row. */
    union cell *line;          /* One row, spread over the columns of all steps. */
};

struct row_figures {
    size_t count;
    size_t min_table, max_table;
    struct paired_sum sum;
};

static void add_columns(const struct item_tables *found, struct sink *sink)
{
    const enum sink_type type = found->all_unsigned ? SINK_UNSIGNED : SINK_FIXED;
    const struct sink_column figures[] = {
        {"Step", SINK_STEP},
        {"ElaspedTime", SINK_UNSIGNED}, /* Scripts match the misspelling. */
        {"MinNode", SINK_TEXT},
        {"MinValue", type},
        {"MaxNode", SINK_TEXT},
        {"MaxValue", type},
        {"Sum", SINK_FIXED},
        {"Avg", SINK_FIXED},
        {"NumNodes", SINK_UNSIGNED}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        sink_add_column(sink, figures[i].type, "%s", figures[i].name);
    for (size_t i = 0; i < found->columns.count; i++) {
        const struct item_column *const column = &found->columns.items[i];
        if (column->is_task)
            sink_add_column(sink, type, "%s", column->node);
        else
            sink_add_column(sink, type, "%s %s", found->series, column->node);
    }
}

static union cell *cell_at(const struct window *window, size_t table, size_t row)
{
    return &window->cells[table * window->rows + row];
}

static bool load_table(const struct window *window, size_t index, struct error *error)
{
    const struct item_table *const known = &window->step->tables[index];
    struct table *const table = window->found->cursor;
    const size_t rows = MIN(window->rows, known->rows - window->first_row);
    union cell *const cells = cell_at(window, index, 0);
    if (!item_table_revisit(window->found, known, error) ||
        !table_read_columns(table, window->first_row, rows, 2,
                            (size_t[]){known->field, FIELD_ELAPSED_TIME},
                            (union cell *[]){cells, window->elapsed_times}, error))
        return false;
    for (size_t row = 0; !window->found->all_unsigned && row < rows; row++)
        cells[row].as_real = cell_number(cells[row], table->fields[known->field].type);
    return true;
}

static bool load_window(const struct window *window, struct error *error)
{
    memset(window->cells, 0, window->step->table_count * window->rows * sizeof *window->cells);
    for (size_t i = 0; i < window->step->table_count; i++)
        if (window->step->tables[i].rows > window->first_row && !load_table(window, i, error))
            return false;
    return true;
}

static bool is_less(const struct window *window, size_t row, size_t a, size_t b)
{
    const union cell *const left = cell_at(window, a, row), *const right = cell_at(window, b, row);
    return window->found->all_unsigned ? left->as_unsigned < right->as_unsigned
                                       : left->as_real < right->as_real;
}

static struct row_figures figures_of(const struct window *window, size_t row)
{
    const enum cell_type type = window->found->all_unsigned ? CELL_UNSIGNED : CELL_REAL;
    struct row_figures figures = {.sum.is_whole = type == CELL_UNSIGNED};
    for (size_t i = 0; i < window->step->table_count; i++) {
        if (window->step->tables[i].rows <= window->first_row + row)
            continue;
        if (figures.count == 0 || is_less(window, row, i, figures.min_table))
            figures.min_table = i;
        if (figures.count == 0 || is_less(window, row, figures.max_table, i))
            figures.max_table = i;
        const union cell cell = *cell_at(window, i, row);
        figures.sum.real += cell_number(cell, type);
        if (__builtin_add_overflow(figures.sum.whole, cell.as_unsigned, &figures.sum.whole))
            figures.sum.is_whole = false;
        figures.count++;
    }
    return figures;
}

static void write_cell(const struct window *window, union cell cell)
{
    if (window->found->all_unsigned)
        sink_unsigned(window->sink, cell.as_unsigned);
    else
        sink_real(window->sink, cell.as_real);
}

static void write_extreme(const struct window *window, size_t table, size_t row)
{
    sink_text(window->sink, window->found->columns.items[window->step->tables[table].column].label);
    write_cell(window, *cell_at(window, table, row));
}

static void write_row(const struct window *window, size_t row, struct paired_peak *peak)
{
    const struct row_figures figures = figures_of(window, row);
    const struct paired_sum sum = figures.sum;
    const double mean = sum.real / (double)figures.count;
    if (sum.real > peak->sum.real)
        *peak = (struct paired_peak){peak->step, window->elapsed_times[row].as_unsigned, sum, mean};

    sink_text(window->sink, window->step->name);
    sink_unsigned(window->sink, window->elapsed_times[row].as_unsigned);
    write_extreme(window, figures.min_table, row);
    write_extreme(window, figures.max_table, row);
    if (sum.is_whole)
        sink_unsigned(window->sink, sum.whole);
    else
        sink_real(window->sink, sum.real);
    sink_real(window->sink, mean);
    sink_unsigned(window->sink, figures.count);
    for (size_t i = 0; i < window->step->table_count; i++)
        window->line[window->step->tables[i].column] = *cell_at(window, i, row);
    for (size_t i = 0; i < window->found->columns.count; i++)
        write_cell(window, window->line[i]);
}

static bool write_windows(struct window *window, uint64_t rows, struct paired_peak *peak,
                          const struct output *output, struct error *error)
{
    for (; window->first_row < rows; window->first_row += window->rows) {
        if (!load_window(window, error))
            return false;
        for (size_t row = 0; row < window->rows && window->first_row + row < rows; row++) {
            write_row(window, row, peak);
            if (!output_check(output, error))
                return false;
        }
    }
    return true;
}

static bool write_step(const struct item_tables *found, const struct item_step *step,
                       struct paired_peak *peak, struct sink *sink, const struct output *output,
                       struct error *error)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < step->table_count; i++)
        rows = step->tables[i].rows > rows ? step->tables[i].rows : rows;
    struct window window = {.sink = sink,
                            .found = found,
                            .step = step,
                            .rows = item_window_rows(step->table_count + 1, rows)};
    window.cells = allocate(step->table_count * window.rows, sizeof *window.cells, error);
    window.elapsed_times = allocate(window.rows, sizeof *window.elapsed_times, error);
    window.line = allocate(found->columns.count, sizeof *window.line, error);
    *peak = (struct paired_peak){.step = step->name, .sum.is_whole = found->all_unsigned};
    const bool done = window.cells && window.elapsed_times && window.line &&
                      write_windows(&window, rows, peak, output, error);
    free(window.cells);
    free(window.elapsed_times);
    free(window.line);
    return done;
}

bool item_export_paired(struct job *job, const char *series, const char *item, const char *path,
                        paired_peaks *peaks, struct error *error)
{
    struct output output = {0};
    struct item_tables found = {0};
    enum read_status status = READ_FAILED;
    if (job_open_output(job, path, &output, error) &&
        item_tables_start(&found, job, series, item, error))
        while ((status = item_tables_next(&found, error)) == READ_OK)
            continue;
    struct sink *const sink = status == READ_END ? sink_open(SINK_CSV, NULL, &output, error) : NULL;
    bool done = sink && item_tables_assign_columns(&found, COLUMNS_AS_IN_SLURM, error);
    if (done)
        add_columns(&found, sink);
    for (size_t i = 0; done && i < found.steps.count; i++) {
        struct paired_peak peak;
        done = write_step(&found, &found.steps.items[i], &peak, sink, &output, error) &&
               array_push(peaks, peak, error);
    }
    item_tables_free(&found);
    return output_finish(&output, sink_close(sink, done, error), error);
}
