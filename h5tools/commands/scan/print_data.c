/* Every job as a row of CSV or JSON. */
#include "h5tools/commands/scan/print.h"
#include "h5tools/output/record_rows.h"

bool scan_print_data(const struct scan *scan, enum sink_format format, const struct output *output,
                     struct error *error)
{
    struct sink *const sink = sink_open(format, NULL, output, error);
    if (!sink)
        return false;
    record_add_columns(sink, format);
    bool printed = true;
    for (size_t i = 0; printed && i < scan->jobs.count; i++)
        printed = record_add_row(sink, format, &scan->jobs.items[i].record, error);
    return sink_close(sink, printed, error);
}
