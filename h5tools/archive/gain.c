#include "h5tools/archive/gain.h"

#include "h5tools/base/human.h"

#include <math.h>
#include <sys/param.h>

struct sink *gain_open(const char *heading, const struct output *output, struct error *error)
{
    const struct sink_column columns[] = {
        {heading, SINK_TEXT}, {"Now", SINK_TEXT}, {"After", SINK_TEXT}, {"Ratio", SINK_REAL}, {0}};
    return sink_open(SINK_TABLE, columns, output, error);
}

void gain_add_row(struct sink *table, const char *name, struct size_change bytes)
{
    sink_text(table, name);
    sink_text(table, human_size((double)bytes.before).text);
    sink_text(table, human_size((double)bytes.after).text);
    sink_rounded(table, bytes.after ? (double)bytes.before / (double)bytes.after : (double)NAN, 1);
}

void gain_add_file(struct sink *table, const struct repack_sizes *sizes)
{
    struct size_change rest = sizes->file;
    for (size_t i = 0; i < sizes->datasets.count; i++) {
        const struct dataset_size *const dataset = &sizes->datasets.items[i];
        gain_add_row(table, dataset->path, dataset->bytes);
        rest.before -= MIN(rest.before, dataset->bytes.before);
        rest.after -= MIN(rest.after, dataset->bytes.after);
    }
    gain_add_row(table, "Rest of the file", rest);
    gain_add_row(table, "Total", sizes->file);
}
