#include "h5tools/commands/info/inventory.h"

#include "h5tools/job/samples.h"

#include <math.h>
#include <string.h>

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

static struct item_entry *find_item(struct series_entry *series, const struct field *field,
                                    struct error *error)
{
    const size_t count = series->items.count;
    for (size_t i = 0; i < count; i++) {
        struct item_entry *const item = &series->items.items[i];
        if (item->type == field->type && strcmp(item->name, field->name) == 0)
            return item;
    }
    if (count == MAX_FIELDS) {
        error_set(error, "the series holds more than the limit of %u fields", MAX_FIELDS);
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
        struct item_entry *const item = find_item(series, &table->fields[i], error);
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
    inventory->steps.items[inventory->steps.count - 1].node_count++;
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

bool inventory_take(struct job *job, struct inventory *inventory, struct error *error)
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

void inventory_free(struct inventory *inventory)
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
