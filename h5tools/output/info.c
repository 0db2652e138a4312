#include "h5tools/output/info.h"

#include "h5tools/analysis/allocation.h"
#include "h5tools/base/human.h"
#include "h5tools/base/memory.h"
#include "h5tools/job/samples.h"
#include "h5tools/output/sink.h"
#include "h5tools/slurm/node_ranges.h"
#include "h5tools/slurm/step_names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct step_entry {
    size_t first_node, node_count; /* For job_node(). */
    uint64_t tasks;                /* Those that have a table. */
    struct span span;
    bool is_running, is_cut_short; /* On some node. */
};

struct field_entry {
    char *name;
    enum cell_type type;
    double bound; /* The largest of any table. 0 if every value is exact. */
    uint64_t tables, lossy_tables;
};

struct series_entry {
    char *name;
    uint64_t tables, rows, raw_bytes, stored_bytes;
    const char *codec;
    ARRAY(struct field_entry) items;
};

struct inventory {
    ARRAY(struct step_entry) steps;
    ARRAY(struct series_entry) series;
};

static struct series_entry *find_series(struct inventory *inventory, const char *name,
                                        struct error *error)
{
    const size_t count = inventory->series.count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(inventory->series.items[i].name, name) == 0)
            return &inventory->series.items[i];
    if (!array_reserve(&inventory->series, count + 1, error) ||
        !(inventory->series.items[count].name = copy_text(name, error)))
        return NULL;
    return &inventory->series.items[inventory->series.count++];
}

static struct field_entry *find_item(struct series_entry *series, const struct field *field,
                                     struct error *error)
{
    const size_t count = series->items.count;
    for (size_t i = 0; i < count; i++) {
        struct field_entry *const item = &series->items.items[i];
        if (item->type == field->type && strcmp(item->name, field->name) == 0)
            return item;
    }
    if (count == MAX_FIELDS) {
        error_set_as(ERROR_PAST_LIMIT, error, "the series holds more than the limit of %u fields",
                     MAX_FIELDS);
        return NULL;
    }
    if (!array_reserve(&series->items, count + 1, error) ||
        !(series->items.items[count].name = copy_text(field->name, error)))
        return NULL;
    series->items.items[count].type = field->type;
    return &series->items.items[series->items.count++];
}

static bool count_table(struct inventory *inventory, struct table *table, struct error *error)
{
    struct series_entry *const series = find_series(inventory, table->series, error);
    struct table_storage storage;
    struct table_times times;
    if (!series || !table_read_storage(table, &storage, error) ||
        !table_read_times(table, &times, error))
        return false;
    series->codec =
        series->tables++ == 0 || series->codec == storage.codec ? storage.codec : "mixed";
    series->rows += table->rows;
    series->raw_bytes += storage.raw_bytes;
    series->stored_bytes += storage.stored_bytes;
    for (size_t i = 0; i < table->field_count; i++) {
        struct field_entry *const item = find_item(series, &table->fields[i], error);
        if (!item)
            return table_fail(table, error);
        item->bound = fmax(item->bound, storage.bounds[i]);
        item->tables++;
        item->lossy_tables += storage.bounds[i] > 0;
    }
    struct step_entry *const step = &inventory->steps.items[inventory->steps.count - 1];
    step->tasks += table->task != NULL;
    step->span = span_union(step->span, (struct span){times.origin, times.last});
    return true;
}

static bool count_node(struct inventory *inventory, struct table *table, size_t index,
                       struct error *error)
{
    const struct node_step *const node = job_node(table->job, index);
    if ((index == 0 || strcmp(node[-1].step, node->step) != 0) &&
        !array_push(&inventory->steps, (struct step_entry){.first_node = index}, error))
        return false;
    struct node_attributes attributes;
    if (!job_node_attributes(table->job, node, &attributes, error))
        return false;
    struct step_entry *const step = &inventory->steps.items[inventory->steps.count - 1];
    step->node_count++;
    step->is_running |= node->state == NODE_RUNNING;
    step->is_cut_short |= attributes.is_cut_short;
    enum read_status status;
    table_select(table, node, NULL);
    while ((status = table_next(table, error)) == READ_OK)
        if (!count_table(inventory, table, error))
            return false;
    return status == READ_END;
}

static int compare_series(const void *left, const void *right)
{
    return strcmp(((const struct series_entry *)left)->name,
                  ((const struct series_entry *)right)->name);
}

/* Needs inventory_free() even after a failure. */
static bool inventory_take(struct job *job, struct inventory *inventory, struct error *error)
{
    *inventory = (struct inventory){0};
    struct table *const table = table_create(job, error);
    bool taken = table != NULL;
    for (size_t i = 0; taken && i < job_node_count(job); i++)
        taken = count_node(inventory, table, i, error);
    table_destroy(table);
    if (inventory->series.count > 0)
        qsort(inventory->series.items, inventory->series.count, sizeof *inventory->series.items,
              compare_series);
    return taken;
}

static void inventory_free(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->series.count; i++) {
        struct series_entry *const series = &inventory->series.items[i];
        for (size_t k = 0; k < series->items.count; k++)
            free(series->items.items[k].name);
        array_free(&series->items);
        free(series->name);
    }
    array_free(&inventory->series);
    array_free(&inventory->steps);
}

static struct sink *open_section(const struct sink_column *columns, const struct output *output,
                                 struct error *error)
{
    fputc('\n', output->stream);
    return sink_open(SINK_TABLE, columns, output, error);
}

static void print_heading(const struct job *job, const struct inventory *inventory, FILE *stream)
{
    uint64_t raw_bytes = 0;
    for (size_t i = 0; i < inventory->series.count; i++)
        raw_bytes += inventory->series.items[i].raw_bytes;
    const struct job_size size = job_size(job);
    if (job_id(job))
        fprintf(stream, "Job %" PRIu32 ": ", job_id(job));
    fprintf(stream, "%s of samples in %zu file%s of %s\n", human_size((double)raw_bytes).text,
            size.files, size.files == 1 ? "" : "s", human_size((double)size.bytes).text);
    for (size_t i = 0; i < inventory->steps.count; i++) {
        const struct step_entry *const step = &inventory->steps.items[i];
        if (step->is_running || step->is_cut_short)
            fprintf(stream, "Step %s %s.\n", step_title(job_node(job, step->first_node)->step),
                    !step->is_cut_short ? "is running, unless a node of it has died"
                    : step->is_running  ? "is running, and was cut short on some nodes"
                                        : "was cut short");
    }
}

static bool add_node_list(struct sink *sink, const struct job *job, const struct step_entry *step,
                          struct error *error)
{
    const char **const names = allocate(step->node_count, sizeof *names, error);
    for (size_t i = 0; names && i < step->node_count; i++)
        names[i] = job_node(job, step->first_node + i)->name;
    char *const ranges = names ? node_ranges(names, step->node_count) : NULL;
    const bool listed = ranges || fail_memory(error);
    sink_text(sink, ranges);
    free(ranges);
    free(names);
    return listed;
}

static bool print_steps(const struct job *job, const struct inventory *inventory,
                        const struct job_facts *facts, const struct output *output,
                        struct error *error)
{
    const bool has_names = *facts->step_names;
    const struct sink_column columns[] = {{"Step", SINK_TEXT},
                                          {"Nodes", SINK_UNSIGNED},
                                          {"Tasks", SINK_UNSIGNED},
                                          {"Start", SINK_TEXT},
                                          {"Elapsed", SINK_TEXT},
                                          {"NodeList", SINK_TEXT},
                                          {has_names ? "Name" : NULL, SINK_TEXT},
                                          {0}};
    struct sink *const sink = open_section(columns, output, error);
    for (size_t i = 0; sink && i < inventory->steps.count; i++) {
        const struct step_entry *const step = &inventory->steps.items[i];
        const struct human start = human_date(step->span.start);
        const struct human elapsed = human_duration(span_seconds(step->span));
        const char *const number = job_node(job, step->first_node)->step;
        sink_text(sink, step_title(number));
        sink_unsigned(sink, step->node_count);
        sink_unsigned(sink, step->tasks);
        sink_text(sink, step->span.end ? start.text : NULL);
        sink_text(sink, step->span.end ? elapsed.text : NULL);
        if (!add_node_list(sink, job, step, error))
            return sink_close(sink, false, error);
        const struct step_label name = step_name_of(facts, number);
        if (has_names)
            sink_text(sink, *name.text ? name.text : NULL);
    }
    return sink_close(sink, true, error);
}

static bool print_series(const struct inventory *inventory, const struct output *output,
                         struct error *error)
{
    static const struct sink_column columns[] = {{"Series", SINK_TEXT},   {"Tables", SINK_UNSIGNED},
                                                 {"Rows", SINK_UNSIGNED}, {"Raw", SINK_TEXT},
                                                 {"Stored", SINK_TEXT},   {"Ratio", SINK_REAL},
                                                 {"Codec", SINK_TEXT},    {0}};
    struct sink *const sink = open_section(columns, output, error);
    for (size_t i = 0; sink && i < inventory->series.count; i++) {
        const struct series_entry *const series = &inventory->series.items[i];
        sink_text(sink, series->name);
        sink_unsigned(sink, series->tables);
        sink_unsigned(sink, series->rows);
        sink_text(sink, human_size((double)series->raw_bytes).text);
        sink_text(sink, human_size((double)series->stored_bytes).text);
        sink_rounded(sink, (double)series->raw_bytes / (double)series->stored_bytes, 1);
        sink_text(sink, series->codec);
    }
    return sink_close(sink, true, error);
}

static void add_bound(struct sink *sink, const struct field_entry *item)
{
    char text[96] = "exact";
    if (item->lossy_tables == item->tables)
        snprintf(text, sizeof text, "%.15g", item->bound);
    else if (item->lossy_tables > 0)
        snprintf(text, sizeof text, "%.15g in %" PRIu64 " of %" PRIu64 " tables", item->bound,
                 item->lossy_tables, item->tables);
    sink_text(sink, text);
}

static bool print_items(const struct inventory *inventory, const struct output *output,
                        struct error *error)
{
    static const struct sink_column columns[] = {{"Series", SINK_TEXT},
                                                 {"Item", SINK_TEXT},
                                                 {"Type", SINK_TEXT},
                                                 {"Unit", SINK_TEXT},
                                                 {"Kind", SINK_TEXT},
                                                 {"Tolerance", SINK_TEXT},
                                                 {0}};
    static const char *const kinds[] = {[ROLE_TIME] = "time",
                                        [ROLE_LEVEL] = "level",
                                        [ROLE_AMOUNT] = "amount",
                                        [ROLE_RUNNING_TOTAL] = "total",
                                        [ROLE_AMOUNT_OR_TOTAL] = "amount or total"};
    struct sink *const sink = open_section(columns, output, error);
    for (size_t i = 0; sink && i < inventory->series.count; i++) {
        const struct series_entry *const series = &inventory->series.items[i];
        for (size_t k = 0; k < series->items.count; k++) {
            const struct field_entry *const item = &series->items.items[k];
            const struct field_meaning meaning = field_meaning(series->name, item->name);
            sink_text(sink, series->name);
            sink_text(sink, item->name);
            sink_text(sink, item->type == CELL_REAL ? "float" : "integer");
            sink_text(sink, *meaning.unit ? meaning.unit : NULL);
            sink_text(sink, kinds[meaning.role]);
            add_bound(sink, item);
        }
    }
    return sink_close(sink, true, error);
}

/*
 * Only the steps' names are wanted. Finding the run means reading the job's outline, so skip that
 * if nothing could name them.
 */
static bool find_facts(struct job *job, const struct accounting *accounting,
                       struct job_facts *facts, struct error *error)
{
    if (accounting->runs.count == 0 && !*job_stored_facts(job)->step_names)
        return true;
    struct outline outline;
    const bool read = outline_read(job, &outline, NULL, error);
    if (read)
        facts_of_run(job, &outline, accounting, facts);
    outline_free(&outline);
    return read;
}

bool info_write(struct job *job, const struct accounting *accounting, const struct output *output,
                struct error *error)
{
    struct inventory inventory;
    struct job_facts facts = {0};
    bool written =
        inventory_take(job, &inventory, error) && find_facts(job, accounting, &facts, error);
    if (written) {
        print_heading(job, &inventory, output->stream);
        written = print_steps(job, &inventory, &facts, output, error) &&
                  (inventory.series.count == 0 || (print_series(&inventory, output, error) &&
                                                   print_items(&inventory, output, error)));
    }
    inventory_free(&inventory);
    return written;
}
