#include "python/native/plan.h"

#include <string.h>

static struct field *field_named(const struct plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->fields.count; i++)
        if (strcmp(plan->fields.items[i].name, name) == 0)
            return &plan->fields.items[i];
    return NULL;
}

int plan_find(const struct plan *plan, const char *name)
{
    const struct field *const field = field_named(plan, name);
    return field ? (int)(field - plan->fields.items) : -1;
}

static bool add_field(struct plan *plan, const char *name, enum cell_type type, struct error *error)
{
    struct field *const known = field_named(plan, name);
    if (known) {
        known->type = known->type == type ? type : CELL_REAL;
        return true;
    }
    if (plan->fields.count == MAX_FIELDS)
        return fail_as(ERROR_PAST_LIMIT, error, "the tables have more than %u fields between them",
                       MAX_FIELDS);
    const struct field field = {copy_text(name, error), type};
    if (field.name && array_push(&plan->fields, field, error))
        return true;
    free(field.name);
    return false;
}

static bool add_table(struct plan *plan, const struct table *table, struct error *error)
{
    if (!plan->series && !(plan->series = copy_text(table->series, error)))
        return false;
    for (size_t i = 0; i < table->field_count; i++)
        if (!add_field(plan, table->fields[i].name, table->fields[i].type, error))
            return table_fail(table, error);
    return true;
}

bool plan_widen(struct plan *plan, struct job *job, const struct series_choice *choice,
                uint64_t *rows, struct error *error)
{
    struct table *const table = table_create(job, error);
    if (!table)
        return false;
    table_select(table, NULL, choice);
    enum read_status status;
    *rows = 0;
    for (uint64_t version = 0; (status = table_next(table, error)) == READ_OK &&
                               (table->fields_version == version || add_table(plan, table, error));
         version = table->fields_version) {
        plan->has_tasks |= table->task != NULL;
        *rows += table->rows;
    }
    table_destroy(table);
    return status == READ_END;
}

static void free_fields(struct plan *plan)
{
    for (size_t i = 0; i < plan->fields.count; i++)
        free(plan->fields.items[i].name);
    array_free(&plan->fields);
}

bool plan_narrow(struct plan *plan, char *const *items, struct error *error)
{
    if (!items)
        return true;
    /* Items are matched as in one table that has every field. */
    const struct table all = {
        .series = plan->series, .fields = plan->fields.items, .field_count = plan->fields.count};
    struct plan kept = {0};
    bool done = true;
    for (size_t i = 0; done && i < TIME_FIELD_COUNT; i++)
        done = add_field(&kept, all.fields[i].name, all.fields[i].type, error);
    for (size_t i; done && *items; items++)
        done = table_require_field(&all, *items, &i, error) &&
               add_field(&kept, all.fields[i].name, all.fields[i].type, error);
    free_fields(plan);
    plan->fields = kept.fields;
    return done;
}

json_t *plan_to_json(const struct plan *plan)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < plan->fields.count; i++)
        json_push(&fields,
                  json_pack("[si]", plan->fields.items[i].name, (int)plan->fields.items[i].type));
    return json_pack("{ss sb so}", "series", plan->series, "has_tasks", plan->has_tasks, "fields",
                     fields);
}

bool plan_from_json(struct plan *plan, const char *text, struct error *error)
{
    json_t *const root = json_loads(text, 0, NULL);
    const json_t *const fields = json_object_get(root, "fields");
    bool done = root || fail_memory(error);
    plan->has_tasks = json_is_true(json_object_get(root, "has_tasks"));
    for (size_t i = 0; done && i < json_array_size(fields); i++) {
        const json_t *const field = json_array_get(fields, i);
        done = add_field(plan, json_string_value(json_array_get(field, 0)),
                         (enum cell_type)json_integer_value(json_array_get(field, 1)), error);
    }
    json_decref(root);
    return done;
}

void plan_free(struct plan *plan)
{
    free_fields(plan);
    free(plan->series);
    *plan = (struct plan){0};
}
