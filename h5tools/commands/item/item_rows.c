#include "h5tools/commands/item/item_rows.h"

#include "h5tools/output/cells.h"
#include "h5tools/output/csv.h"

#include <math.h>

#define TASK_SEPARATOR ":"

struct row_figures {
    size_t count;
    double min, max, sum;
    size_t min_column, max_column;
};

static void write_label(const struct item_sheet *sheet, size_t index)
{
    const struct item_column *const column = &sheet->columns[index];
    putc_unlocked(',', sheet->stream);
    if (column->task)
        csv_write_joined(sheet->stream, column->node, TASK_SEPARATOR, column->task);
    else
        csv_write_text(sheet->stream, column->node);
}

static void write_value(FILE *stream, double value)
{
    putc_unlocked(',', stream);
    if (!isnan(value))
        cell_write_exact(stream, value);
}

void item_sheet_write_header(const struct item_sheet *sheet)
{
    fputs("Step,ElapsedTime,EpochTime,Min,MinAt,Max,MaxAt,Sum,Mean,Count", sheet->stream);
    for (size_t i = 0; sheet->shows_columns && i < sheet->column_count; i++)
        write_label(sheet, i);
    putc_unlocked('\n', sheet->stream);
}

static struct row_figures figures_of(const struct item_row *row)
{
    struct row_figures figures = {.min = HUGE_VAL, .max = -HUGE_VAL};
    for (size_t i = 0; i < row->column_count; i++) {
        const double value = row->cells[i * row->stride];
        if (isnan(value))
            continue;
        if (value < figures.min) {
            figures.min = value;
            figures.min_column = row->columns[i];
        }
        if (value > figures.max) {
            figures.max = value;
            figures.max_column = row->columns[i];
        }
        figures.sum += value;
        figures.count++;
    }
    return figures;
}

static void write_figures(const struct item_sheet *sheet, const struct row_figures *figures)
{
    if (figures->count == 0) {
        fputs(",,,,,,,0", sheet->stream);
        return;
    }
    write_value(sheet->stream, figures->min);
    write_label(sheet, figures->min_column);
    write_value(sheet->stream, figures->max);
    write_label(sheet, figures->max_column);
    write_value(sheet->stream, figures->sum);
    write_value(sheet->stream, figures->sum / (double)figures->count);
    write_value(sheet->stream, (double)figures->count);
}

static void write_columns(const struct item_sheet *sheet, const struct item_row *row)
{
    size_t next = 0;
    for (size_t column = 0; column < sheet->column_count; column++)
        if (next < row->column_count && row->columns[next] == column)
            write_value(sheet->stream, row->cells[next++ * row->stride]);
        else
            putc_unlocked(',', sheet->stream);
}

static void note_peak(struct item_sheet *sheet, const struct item_row *row,
                      const struct row_figures *figures)
{
    struct item_peak *const peak = &sheet->peak;
    if (figures->count == 0 || (peak->step && figures->sum <= peak->sum))
        return;
    *peak = (struct item_peak){.step = row->step,
                               .elapsed_time = row->elapsed_time,
                               .epoch_time = row->epoch_time,
                               .sum = figures->sum,
                               .highest = figures->max};
    const struct item_column *const column = &sheet->columns[figures->max_column];
    snprintf(peak->highest_at, sizeof peak->highest_at, "%s%s%s", column->node,
             column->task ? TASK_SEPARATOR : "", column->task ? column->task : "");
}

void item_sheet_write_row(struct item_sheet *sheet, const struct item_row *row)
{
    const struct row_figures figures = figures_of(row);
    cell_write_step(sheet->stream, row->step);
    write_value(sheet->stream, (double)row->elapsed_time);
    write_value(sheet->stream, (double)row->epoch_time);
    write_figures(sheet, &figures);
    if (sheet->shows_columns)
        write_columns(sheet, row);
    putc_unlocked('\n', sheet->stream);
    note_peak(sheet, row, &figures);
}
