#include "h5tools/commands/item/item_tables.h"

#include <string.h>

struct search {
    struct item_tables *found;
    const char *item;
    item_table_visitor *visit;
    void *context;
    bool saw_series;
    struct error miss; /* Lists the items of a table that lacks the wanted one. */
};

static bool take_table(void *context, const struct table *table, struct error *error)
{
    struct search *const search = context;
    struct item_tables *const found = search->found;
    struct item_table entry = {.node = table->node, .rows = table->rows};
    search->saw_series = true;
    if (!table_require_field(table, search->item, &entry.field, &search->miss))
        return true;
    if (!found->series && (!(found->series = copy_text(table->series, error)) ||
                           !(found->field = copy_text(table->fields[entry.field].name, error))))
        return false;
    found->all_unsigned &= table->fields[entry.field].type == CELL_UNSIGNED;
    if (table->task && !(entry.task = copy_text(table->task, error)))
        return false;
    if (!array_push(&found->tables, entry, error)) {
        free(entry.task);
        return false;
    }
    return !search->visit || search->visit(search->context, table, entry.field, error);
}

static bool group_by_step(struct item_tables *found, struct error *error)
{
    for (size_t i = 0; i < found->tables.count; i++) {
        struct item_table *const table = &found->tables.items[i];
        const struct item_step step = {.name = table->node->step, .tables = table};
        if ((i == 0 || strcmp(step.name, table[-1].node->step) != 0) &&
            !array_push(&found->steps, step, error))
            return false;
        found->steps.items[found->steps.count - 1].table_count++;
    }
    return true;
}

bool item_tables_find(struct profile *profile, const char *series, const char *item,
                      item_table_visitor *visit, void *context, struct item_tables *found,
                      struct error *error)
{
    *found = (struct item_tables){.profile = profile, .all_unsigned = true};
    const struct series_choice choice = series_choose(series);
    struct search search = {.found = found, .item = item, .visit = visit, .context = context};
    if (!profile_visit(profile, &choice, take_table, &search, error))
        return false;
    if (!search.saw_series) {
        profile_explain_missing_series(profile, &choice, error);
        return false;
    }
    if (found->tables.count == 0)
        return fail(error, "%s: %s", profile_name(profile), search.miss.message);
    return group_by_step(found, error);
}

void item_tables_free(struct item_tables *found)
{
    for (size_t i = 0; i < found->tables.count; i++)
        free(found->tables.items[i].task);
    free(found->series);
    free(found->field);
    array_free(&found->tables);
    array_free(&found->steps);
    array_free(&found->columns);
}

static int compare_columns(const struct item_table *a, const struct item_table *b,
                           enum column_plan plan)
{
    const int by_node = strverscmp(a->node->name, b->node->name);
    if (by_node || plan == COLUMNS_OF_NODES)
        return by_node;
    return strverscmp(a->task ? a->task : "", b->task ? b->task : "");
}

struct ordering {
    const struct item_table *tables;
    enum column_plan plan;
};

static int compare_indices(const void *left, const void *right, void *context)
{
    const struct ordering *const ordering = context;
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const int order = compare_columns(&ordering->tables[a], &ordering->tables[b], ordering->plan);
    return order ? order : (a > b) - (a < b);
}

/* Sorts the indices of the tables into `order`, and gives each the first table of its column. */
static void find_leaders(const struct item_tables *found, enum column_plan plan, size_t *order,
                         size_t *leaders)
{
    const struct item_table *const tables = found->tables.items;
    for (size_t i = 0; i < found->tables.count; i++)
        order[i] = i;
    qsort_r(order, found->tables.count, sizeof *order, compare_indices,
            &(struct ordering){tables, plan});
    for (size_t i = 0; i < found->tables.count; i++)
        leaders[order[i]] =
            i > 0 && compare_columns(&tables[order[i - 1]], &tables[order[i]], plan) == 0
                ? leaders[order[i - 1]]
                : order[i];
}

bool item_tables_assign_columns(struct item_tables *found, enum column_plan plan,
                                struct error *error)
{
    const size_t count = found->tables.count;
    size_t *const order = allocate(2 * count, sizeof *order, error);
    if (!order)
        return false;
    size_t *const leaders = order + count;
    find_leaders(found, plan, order, leaders);

    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const size_t index = plan == COLUMNS_AS_IN_SLURM ? i : order[i];
        struct item_table *const table = &found->tables.items[index];
        const struct item_column column = {table->node->name,
                                           plan == COLUMNS_OF_NODES ? NULL : table->task};
        if (leaders[index] == index) {
            table->column = found->columns.count;
            done = array_push(&found->columns, column, error);
        } else {
            table->column = found->tables.items[leaders[index]].column;
        }
    }
    free(order);
    return done;
}

struct revisit {
    const struct item_table *known;
    table_visitor *visit;
    void *context;
};

static bool visit_if_unchanged(void *context, const struct table *table, struct error *error)
{
    const struct revisit *const revisit = context;
    if (table->rows != revisit->known->rows || table->field_count <= revisit->known->field)
        return fail(error, "it changed while it was being read");
    return revisit->visit(revisit->context, table, error);
}

bool item_table_revisit(const struct item_tables *found, const struct item_table *table,
                        table_visitor *visit, void *context, struct error *error)
{
    return profile_revisit(found->profile, table->node, found->series, table->task,
                           visit_if_unchanged, &(struct revisit){table, visit, context}, error);
}

size_t item_window_rows(size_t cells_per_row, uint64_t rows)
{
    const size_t most = ITEM_WINDOW_BYTES / sizeof(union cell) / cells_per_row;
    if (rows > most)
        rows = most;
    /* An odd length keeps the cells of one row out of each other's cache sets. */
    return (size_t)rows | 1;
}
