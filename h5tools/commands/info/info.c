#include "h5tools/commands/info/info.h"

#include "h5tools/base/human.h"
#include "h5tools/commands/info/inventory.h"
#include "h5tools/output/listing.h"
#include "h5tools/slurm/node_ranges.h"

#include <inttypes.h>
#include <string.h>

static bool print_section(struct listing *listing, FILE *stream, struct error *error)
{
    bool printed = true;
    if (listing->cells.count > 0 || listing->out_of_memory) {
        fputc('\n', stream);
        printed = listing_print(listing, LISTING_TABLE, stream, error);
    }
    listing_free(listing);
    return printed;
}

static void print_heading(const struct profile *profile, const struct inventory *inventory,
                          FILE *stream)
{
    uint64_t raw_bytes = 0;
    for (size_t i = 0; i < inventory->series.count; i++)
        raw_bytes += inventory->series.items[i].raw_bytes;
    const struct profile_size size = profile_size(profile);
    if (profile_job(profile))
        fprintf(stream, "Job %" PRIu32 ": ", profile_job(profile));
    fprintf(stream, "%s of samples in %zu file%s of %s\n", human_size((double)raw_bytes).text,
            size.files, size.files == 1 ? "" : "s", human_size((double)size.bytes).text);
}

static void add_node_list(struct listing *listing, const struct profile *profile,
                          const struct step_entry *step)
{
    struct error ignored;
    const char **const names = allocate(step->node_count, sizeof *names, &ignored);
    for (size_t i = 0; names && i < step->node_count; i++)
        names[i] = profile_node(profile, step->first_node + i)->name;
    char *const ranges = names ? node_ranges(names, step->node_count) : NULL;
    listing->out_of_memory |= !ranges;
    listing_add_text(listing, ranges);
    free(ranges);
    free(names);
}

static bool print_steps(const struct profile *profile, const struct inventory *inventory,
                        FILE *stream, struct error *error)
{
    static const char *const columns[] = {"Step", "Nodes", "Tasks", "Start", "Elapsed", "NodeList"};
    struct listing listing = {.columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < inventory->steps.count; i++) {
        const struct step_entry *const step = &inventory->steps.items[i];
        const struct human start = human_date((int64_t)step->start);
        const struct human elapsed = human_duration(step->end - step->start);
        listing_add_text(&listing, profile_node(profile, step->first_node)->step);
        listing_add_integer(&listing, (int64_t)step->node_count);
        listing_add_integer(&listing, (int64_t)step->tasks);
        listing_add_text(&listing, step->has_samples ? start.text : NULL);
        listing_add_text(&listing, step->has_samples ? elapsed.text : NULL);
        add_node_list(&listing, profile, step);
    }
    return print_section(&listing, stream, error);
}

static const char *storage_name(unsigned storages)
{
    static const char *const names[] = {[TABLE_UNFILTERED] = "none",
                                        [TABLE_PROF] = "prof",
                                        [TABLE_GZIP] = "gzip",
                                        [TABLE_OTHER_FILTER] = "other"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (storages == 1U << i)
            return names[i];
    return "mixed";
}

static bool print_series(const struct inventory *inventory, FILE *stream, struct error *error)
{
    static const char *const columns[] = {"Series", "Tables", "Rows", "Raw",
                                          "Stored", "Ratio",  "Codec"};
    struct listing listing = {.columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < inventory->series.count; i++) {
        const struct series_entry *const series = &inventory->series.items[i];
        listing_add_text(&listing, series->name);
        listing_add_integer(&listing, (int64_t)series->tables);
        listing_add_integer(&listing, (int64_t)series->rows);
        listing_add_text(&listing, human_size((double)series->raw_bytes).text);
        listing_add_text(&listing, human_size((double)series->stored_bytes).text);
        listing_add_number(&listing, (double)series->raw_bytes / (double)series->stored_bytes, 1);
        listing_add_text(&listing, storage_name(series->storages));
    }
    return print_section(&listing, stream, error);
}

static void add_bound(struct listing *listing, const struct item_entry *item)
{
    char text[96] = "exact";
    if (item->lossy_tables == item->tables)
        snprintf(text, sizeof text, "%.15g", item->bound);
    else if (item->lossy_tables > 0)
        snprintf(text, sizeof text, "%.15g in %" PRIu64 " of %" PRIu64 " tables", item->bound,
                 item->lossy_tables, item->tables);
    listing_add_text(listing, text);
}

static bool print_items(const struct inventory *inventory, FILE *stream, struct error *error)
{
    static const char *const columns[] = {"Series", "Item", "Type", "Unit", "Kind", "Tolerance"};
    static const char *const kinds[] = {[ROLE_TIME] = "time",
                                        [ROLE_LEVEL] = "level",
                                        [ROLE_AMOUNT] = "amount",
                                        [ROLE_RUNNING_TOTAL] = "total",
                                        [ROLE_AMOUNT_OR_TOTAL] = "amount or total"};
    struct listing listing = {.columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < inventory->series.count; i++) {
        const struct series_entry *const series = &inventory->series.items[i];
        for (size_t k = 0; k < series->items.count; k++) {
            const struct item_entry *const item = &series->items.items[k];
            const struct field_meaning meaning = field_meaning(series->name, item->name);
            listing_add_text(&listing, series->name);
            listing_add_text(&listing, item->name);
            listing_add_text(&listing, item->type == CELL_REAL ? "float" : "integer");
            listing_add_text(&listing, *meaning.unit ? meaning.unit : NULL);
            listing_add_text(&listing, kinds[meaning.role]);
            add_bound(&listing, item);
        }
    }
    return print_section(&listing, stream, error);
}

bool info_write(struct profile *profile, FILE *stream, struct error *error)
{
    struct inventory inventory;
    bool written = inventory_take(profile, &inventory, error);
    if (written) {
        print_heading(profile, &inventory, stream);
        written = print_steps(profile, &inventory, stream, error) &&
                  print_series(&inventory, stream, error) && print_items(&inventory, stream, error);
    }
    inventory_free(&inventory);
    return written;
}
