#include "h5tools/commands/info/inventory.h"

#include "h5tools/hdf5/loss.h"

#include <math.h>
#include <string.h>

struct stocktaking {
    struct inventory *inventory;
    struct element_cache types;
};

static struct series_entry *find_series(struct inventory *inventory, const char *name,
                                        struct error *error)
{
    const size_t count = inventory->series.count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(inventory->series.items[i].name, name) == 0)
            return &inventory->series.items[i];
    if (count == MAX_SERIES) {
        error_set(error, "the job holds more than the limit of %u series", MAX_SERIES);
        return NULL;
    }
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

static double bound_of(const struct element *element, const char *field)
{
    for (size_t i = 0; i < element->leaves.count; i++)
        if (strcmp(element->leaves.items[i].name, field) == 0)
            return element->leaves.items[i].past_bound;
    return 0;
}

static bool count_items(struct stocktaking *work, struct series_entry *series,
                        const struct table *table, struct error *error)
{
    struct element *const element = &work->types.element;
    struct loss loss = {0};
    bool counted = element_cache_load(&work->types, table->type, error) &&
                   loss_plan(table->dataset, table->series, element, NULL, &loss, error);
    free(loss.record);
    for (size_t i = 0; counted && i < table->field_count; i++) {
        struct item_entry *const item = find_item(series, &table->fields[i], error);
        if (!item)
            return false;
        const double bound = loss.has_past ? bound_of(element, item->name) : 0;
        item->bound = fmax(item->bound, bound);
        item->tables++;
        item->lossy_tables += bound > 0;
    }
    return counted;
}

static bool extend_step(struct step_entry *step, const struct table *table, struct error *error)
{
    step->tasks += table->task != NULL;
    if (table->rows == 0)
        return true;
    struct row_block last;
    if (!table_read(table, table->rows - 1, &last, error))
        return false;
    const double end =
        cell_number(last.cells[FIELD_EPOCH_TIME], table->fields[FIELD_EPOCH_TIME].type);
    const double start =
        end - cell_number(last.cells[FIELD_ELAPSED_TIME], table->fields[FIELD_ELAPSED_TIME].type);
    const struct field_meaning time = field_meaning(table->series, EPOCH_TIME_NAME);
    if (value_is_plausible(&time, start) && value_is_plausible(&time, end)) {
        step->start = step->has_samples ? fmin(step->start, start) : start;
        step->end = fmax(step->end, end);
        step->has_samples = true;
    }
    return true;
}

static bool count_table(void *context, const struct table *table, struct error *error)
{
    struct stocktaking *const work = context;
    struct inventory *const inventory = work->inventory;
    struct series_entry *const series = find_series(inventory, table->series, error);
    uint64_t stored_bytes = 0;
    if (!series || !table_stored_bytes(table, &stored_bytes, error))
        return false;
    series->tables++;
    series->rows += table->rows;
    series->raw_bytes += table->rows * H5Tget_size(table->type);
    series->stored_bytes += stored_bytes;
    series->storages |= 1U << table->storage;
    return count_items(work, series, table, error) &&
           extend_step(&inventory->steps.items[inventory->steps.count - 1], table, error);
}

static int compare_series(const void *left, const void *right)
{
    return strcmp(((const struct series_entry *)left)->name,
                  ((const struct series_entry *)right)->name);
}

bool inventory_take(struct profile *profile, struct inventory *inventory, struct error *error)
{
    *inventory = (struct inventory){0};
    struct stocktaking work = {.inventory = inventory};
    bool taken = true;
    for (size_t i = 0; taken && i < profile_node_count(profile); i++) {
        const struct profile_node *const node = profile_node(profile, i);
        if (i == 0 || strcmp(profile_node(profile, i - 1)->step, node->step) != 0)
            taken = array_push(&inventory->steps, (struct step_entry){.first_node = i}, error);
        if (taken)
            inventory->steps.items[inventory->steps.count - 1].node_count++;
        taken = taken && profile_visit_node(profile, node, NULL, count_table, &work, error);
    }
    element_cache_free(&work.types);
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
