#include "h5tools/output/item_rows.h"

#include "h5tools/base/memory.h"

#include <math.h>

void item_add_columns(struct sink *sink, const struct item_view *view)
{
    static const struct sink_column figures[] = {
        {"Step", SINK_STEP},      {"ElapsedTime", SINK_UNSIGNED},
        {"EpochTime", SINK_TIME}, {"Min", SINK_REAL},
        {"MinAt", SINK_TEXT},     {"Max", SINK_REAL},
        {"MaxAt", SINK_TEXT},     {"Sum", SINK_REAL},
        {"Mean", SINK_REAL},      {"Count", SINK_UNSIGNED}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        sink_add_column(sink, figures[i].type, "%s", figures[i].name);
    for (size_t i = 0; i < item_view_column_count(view); i++)
        sink_add_column(sink, SINK_REAL, "%s", item_view_label(view, i));
}

static void add_value(struct sink *sink, double value)
{
    if (isnan(value))
        sink_null(sink);
    else
        sink_real(sink, value);
}

void item_add_row(struct sink *sink, const struct item_view *view, const struct item_row *row)
{
    sink_text(sink, row->step);
    sink_unsigned(sink, row->elapsed_time);
    sink_unsigned(sink, row->epoch_time);
    add_value(sink, row->min);
    sink_text(sink, row->min_at);
    add_value(sink, row->max);
    sink_text(sink, row->max_at);
    add_value(sink, row->sum);
    add_value(sink, row->mean);
    sink_unsigned(sink, row->count);
    for (size_t i = 0, count = item_view_column_count(view); i < count; i++)
        add_value(sink, row->cells[i]);
}
