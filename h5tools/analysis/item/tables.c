#include "h5tools/analysis/item/tables.h"

#include <string.h>

static bool add_table(struct item_tables *found, size_t field, struct error *error)
{
    const struct table *const table = found->cursor;
    struct item_table entry = {.node = table->node, .rows = table->rows, .field = field};
    if (!found->series && (!(found->series = copy_text(table->series, error)) ||
                           !(found->field = copy_text(table->fields[field].name, error))))
        return false;
    found->all_unsigned &= table->fields[field].type == CELL_UNSIGNED;
    if (table->task && !(entry.task = copy_text(table->task, error)))
        return false;
    if (array_push(&found->tables, entry, error))
        return true;
    free(entry.task);
    return false;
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

bool item_tables_start(struct item_tables *found, struct job *job, const char *series,
                       const char *item, struct error *error)
{
    *found = (struct item_tables){.cursor = table_create(job, error),
                                  .choice = series_choose(series),
                                  .item = item,
                                  .all_unsigned = true};
    if (found->cursor)
        table_select(found->cursor, NULL, &found->choice);
    return found->cursor;
}

enum read_status item_tables_next(struct item_tables *found, struct error *error)
{
    struct error miss = {0}; /* Lists the items of a table that lacks the wanted one. */
    enum read_status status;
    for (size_t field; (status = table_next(found->cursor, error)) == READ_OK;)
        if (table_require_field(found->cursor, found->item, &field, &miss))
            return add_table(found, field, error) ? READ_OK : READ_FAILED;
    if (status == READ_END && found->tables.count > 0)
        return group_by_step(found, error) ? READ_END : READ_FAILED;
    if (status == READ_END && *miss.message)
        error_set(error, "%s: %s", job_name(found->cursor->job), miss.message);
    else if (status == READ_END)
        job_explain_missing_series(found->cursor->job, &found->choice, error);
    return READ_FAILED;
}

void item_tables_free(struct item_tables *found)
{
    for (size_t i = 0; i < found->tables.count; i++)
        free(found->tables.items[i].task);
    for (size_t i = 0; i < found->columns.count; i++)
        free(found->columns.items[i].label);
    table_destroy(found->cursor);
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
static void find_first_tables(const struct item_tables *found, enum column_plan plan, size_t *order,
                              size_t *firsts)
{
    const struct item_table *const tables = found->tables.items;
    for (size_t i = 0; i < found->tables.count; i++)
        order[i] = i;
    qsort_r(order, found->tables.count, sizeof *order, compare_indices,
            &(struct ordering){tables, plan});
    for (size_t i = 0; i < found->tables.count; i++)
        firsts[order[i]] =
            i > 0 && compare_columns(&tables[order[i - 1]], &tables[order[i]], plan) == 0
                ? firsts[order[i - 1]]
                : order[i];
}

static bool add_column(struct item_tables *found, const struct item_table *table,
                       enum column_plan plan, struct error *error)
{
    struct item_column column = {table->node->name,
                                 .is_task = table->task && plan != COLUMNS_OF_NODES};
    if (!column.is_task)
        column.label = copy_text(column.node, error);
    else if (plan == COLUMNS_AS_IN_SLURM)
        column.label = format_text(error, "%s %s", table->task, column.node);
    else
        column.label = format_text(error, "%s:%s", column.node, table->task);
    if (column.label && array_push(&found->columns, column, error))
        return true;
    free(column.label);
    return false;
}

bool item_tables_assign_columns(struct item_tables *found, enum column_plan plan,
                                struct error *error)
{
    const size_t count = found->tables.count;
    size_t *const order = allocate(2 * count, sizeof *order, error);
    if (!order)
        return false;
    size_t *const firsts = order + count;
    find_first_tables(found, plan, order, firsts);

    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const size_t index = plan == COLUMNS_AS_IN_SLURM ? i : order[i];
        struct item_table *const table = &found->tables.items[index];
        if (firsts[index] == index) {
            table->column = found->columns.count;
            done = add_column(found, table, plan, error);
        } else {
            table->column = found->tables.items[firsts[index]].column;
        }
    }
    free(order);
    return done;
}

bool item_table_revisit(const struct item_tables *found, const struct item_table *known,
                        struct error *error)
{
    struct table *const table = found->cursor;
    return table_seek(table, known->node, found->series, known->task, error) &&
           ((table->rows == known->rows && table->field_count > known->field) ||
            fail(error, "it changed while it was being read") || table_fail(table, error));
}

size_t item_window_rows(size_t cells_per_row, uint64_t rows)
{
    const size_t most = ITEM_WINDOW_BYTES / sizeof(union cell) / cells_per_row;
    if (rows > most)
        rows = most;
    /* An odd length keeps the cells of one row out of each other's cache sets. */
    return (size_t)rows | 1;
}
