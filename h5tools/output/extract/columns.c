#include "h5tools/output/extract/columns.h"

#include <string.h>

static struct column *column_named(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->list.count; i++)
        if (strcmp(columns->list.items[i].name, name) == 0)
            return &columns->list.items[i];
    return NULL;
}

bool columns_match(struct columns *columns, const struct table *table, struct error *error)
{
    if (table->fields_version == columns->fields_version)
        return true;
    columns->fields_version = table->fields_version;
    for (size_t i = 0; i < columns->list.count; i++)
        columns->list.items[i].field = NO_FIELD;
    for (size_t i = 0; i < table->field_count; i++) {
        const struct field *const field = &table->fields[i];
        struct column *const column = column_named(columns, field->name);
        if (column)
            *column = (struct column){column->name, (int)i, field->type};
        else if (!name_list_insert(&columns->left_out, field->name, error))
            return false;
    }
    return true;
}

static bool take_all_fields(struct columns *columns, const struct table *table, struct error *error)
{
    if (!array_reserve(&columns->list, table->field_count, error))
        return false;
    for (size_t *i = &columns->list.count; *i < table->field_count; ++*i)
        if (!(columns->list.items[*i].name = copy_text(table->fields[*i].name, error)))
            return false;
    return true;
}

static bool drop_unmatched(struct columns *columns, struct error *error)
{
    bool noted = true;
    size_t kept = 0;
    for (size_t i = 0; i < columns->list.count; i++) {
        const struct column column = columns->list.items[i];
        if (column.field != NO_FIELD) {
            columns->list.items[kept++] = column;
        } else {
            noted = noted && name_list_insert(&columns->left_out, column.name, error);
            free(column.name);
        }
    }
    columns->list.count = kept;
    return noted;
}

/* The list never runs empty, since every table has the two times. */
bool columns_narrow(struct columns *columns, const struct table *table, struct error *error)
{
    columns->has_tasks |= table->task != NULL;
    return (columns->list.count > 0 || take_all_fields(columns, table, error)) &&
           columns_match(columns, table, error) && drop_unmatched(columns, error);
}

void columns_free(struct columns *columns)
{
    for (size_t i = 0; i < columns->list.count; i++)
        free(columns->list.items[i].name);
    array_free(&columns->list);
    name_list_free(&columns->left_out);
}
