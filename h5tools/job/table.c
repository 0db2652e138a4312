#include "h5tools/job/table.h"

#include "h5tools/base/interrupt.h"
#include "h5tools/base/mandate.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/loss.h"
#include "h5tools/job/node_groups.h"
#include "h5tools/job/snapshot.h"
#include "h5tools/job/walk.h"

#include <string.h>
#include <sys/param.h>

struct cursor {
    struct table table; /* First, so that a table's address is its cursor's. */
    struct walk *walk;
    hid_t file;
    const struct member *member;
    bool is_in_node;
    /* The selection. */
    const struct node_step *next_node, *end_node;
    struct series_choice series;
    struct name_list series_seen;
    struct element_cache types; /* For table_read_storage(). */
};

static struct cursor *cursor_of(struct table *table)
{
    return (struct cursor *)table;
}

struct table *table_create(struct job *job, struct error *error)
{
    struct cursor *const cursor = allocate(1, sizeof *cursor, error);
    if (!cursor || !(cursor->walk = walk_create(error))) {
        free(cursor);
        return NULL;
    }
    cursor->table.job = job;
    table_select(&cursor->table, NULL, NULL);
    return &cursor->table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    struct cursor *const cursor = cursor_of(table);
    walk_destroy(cursor->walk);
    name_list_free(&cursor->series_seen);
    element_cache_free(&cursor->types);
    handle_close(&cursor->file);
    free(cursor);
}

void table_select(struct table *table, const struct node_step *node,
                  const struct series_choice *series)
{
    struct cursor *const cursor = cursor_of(table);
    const size_t count = node ? 1 : job_node_count(table->job);
    cursor->next_node = node || count == 0 ? node : job_node(table->job, 0);
    cursor->end_node = count == 0 ? NULL : cursor->next_node + count;
    cursor->series = series ? *series : (struct series_choice){0};
    cursor->is_in_node = false;
}

static bool enter_node(struct cursor *cursor, const struct node_step *node, struct error *error)
{
    hid_t file, group;
    walk_stop(cursor->walk);
    cursor->table.node = node;
    if (!job_open_node(cursor->table.job, node, &file, &group, error))
        return false;
    if (file != cursor->file) {
        /* The job may turn to another file for another cursor, so this one holds on to its own. */
        handle_close(&cursor->file);
        H5Iinc_ref(cursor->file = file);
        walk_use_file(cursor->walk, file, WALK_SAMPLES);
    }
    walk_start(cursor->walk, group, &cursor->series);
    H5Gclose(group);
    return true;
}

static void stand_on_member(struct cursor *cursor)
{
    const struct member *const member = cursor->member;
    struct table *const table = &cursor->table;
    table->series = member->series;
    table->task = member->task;
    table->rows = member->shape.rows;
    table->block_rows = member->shape.block_rows;
    table->fields = member->fields;
    table->field_count = member->field_count;
    table->fields_version = member->fields_version;
}

/* For the limit, which holds whichever of them a command reads. */
static bool count_series(struct cursor *cursor, struct error *error)
{
    const struct name_list *const names = cursor->member->names;
    for (size_t i = 0; i < names->count; i++)
        if (!series_list_add(&cursor->series_seen, names->names[i], error))
            return false;
    return true;
}

enum read_status table_next(struct table *table, struct error *error)
{
    struct cursor *const cursor = cursor_of(table);
    while (cursor->is_in_node || cursor->next_node != cursor->end_node) {
        if (!interrupt_check(error) ||
            (!cursor->is_in_node && !enter_node(cursor, cursor->next_node++, error)))
            return READ_FAILED;
        enum read_status status = walk_next(cursor->walk, &cursor->member, error);
        if (status == READ_OK && !*cursor->member->path && !count_series(cursor, error))
            status = READ_FAILED;
        cursor->is_in_node = status == READ_OK;
        if (status == READ_FAILED) {
            node_step_fail(table->node, error);
            return READ_FAILED;
        }
        if (status == READ_OK && !cursor->member->names) {
            stand_on_member(cursor);
            return READ_OK;
        }
    }
    return READ_END;
}

bool table_seek(struct table *table, const struct node_step *node, const char *series,
                const char *task, struct error *error)
{
    struct cursor *const cursor = cursor_of(table);
    if (!(cursor->is_in_node && node == table->node) && !enter_node(cursor, node, error))
        return false;
    cursor->is_in_node = true;
    cursor->next_node = cursor->end_node;
    if (!walk_seek(cursor->walk, series, task, &cursor->member, error))
        return node_step_fail(node, error);
    stand_on_member(cursor);
    return true;
}

bool table_fail(const struct table *table, struct error *error)
{
    error_add_context(error, "%s%s%s", table->series, table->task ? "/" : "",
                      table->task ? table->task : "");
    return node_step_fail(table->node, error);
}

bool table_read(struct table *table, uint64_t first, struct row_block *block, struct error *error)
{
    return interrupt_check(error) &&
           (walk_read_cells(cursor_of(table)->walk, first, block, error) ||
            table_fail(table, error));
}

bool table_read_columns(struct table *table, uint64_t first, size_t rows, size_t count,
                        const size_t *fields, union cell *const *columns, struct error *error)
{
    struct row_block block;
    for (size_t done = 0; done < rows; done += block.rows) {
        if (!table_read(table, first + done, &block, error))
            return false;
        block.rows = MIN(block.rows, rows - done);
        for (size_t i = 0; i < count; i++)
            for (size_t row = 0; row < block.rows; row++)
                columns[i][done + row] = block.cells[row * table->field_count + fields[i]];
    }
    return true;
}

static double bound_of(const struct element *element, const char *field)
{
    for (size_t i = 0; i < element->leaves.count; i++)
        if (strcmp(element->leaves.items[i].name, field) == 0)
            return element->leaves.items[i].past_bound;
    return 0;
}

static bool read_storage(struct cursor *cursor, struct table_storage *storage, struct error *error)
{
    static const char *const codecs[] = {[TABLE_UNFILTERED] = "none",
                                         [TABLE_PROF] = "prof",
                                         [TABLE_GZIP] = "gzip",
                                         [TABLE_OTHER_FILTER] = "other"};
    const struct table *const table = &cursor->table;
    const struct row_shape *const shape = &cursor->member->shape;
    if (table->node->snapshot) {
        *storage = (struct table_storage){.codec = "journal",
                                          .raw_bytes = table->rows * shape->row_size,
                                          .stored_bytes =
                                              journal_bytes_of(table->rows, table->field_count)};
        return true;
    }
    const hid_t dataset = walk_dataset(cursor->walk, error);
    if (dataset < 0)
        return false;
    storage->codec = codecs[shape->codec];
    storage->raw_bytes = table->rows * shape->row_size;
    storage->stored_bytes = H5Dget_storage_size(dataset);
    if (storage->stored_bytes == 0 && table->rows > 0)
        return fail_hdf5(error, "cannot find its chunks");
    struct element *const element = &cursor->types.element;
    struct loss loss = {0};
    const bool is_known = element_cache_load(&cursor->types, shape->type, error) &&
                          loss_plan(dataset, table->series, element, NULL, &loss, error);
    free(loss.bounds_text);
    for (size_t i = 0; is_known && i < table->field_count; i++)
        storage->bounds[i] = loss.has_past ? bound_of(element, table->fields[i].name) : 0;
    return is_known;
}

bool table_read_storage(struct table *table, struct table_storage *storage, struct error *error)
{
    return read_storage(cursor_of(table), storage, error) || table_fail(table, error);
}

int table_find_field(const struct table *table, const char *item)
{
    int best = -1;
    int best_match = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        const int match = item_match(item, table->fields[i].name);
        if (match > best_match) {
            best = (int)i;
            best_match = match;
        }
    }
    return best;
}

bool table_require_field(const struct table *table, const char *item, size_t *field,
                         struct error *error)
{
    const int found = table_find_field(table, item);
    if (found >= 0) {
        *field = (size_t)found;
        return true;
    }
    char valid[1024] = "";
    for (size_t i = TIME_FIELD_COUNT, used = 0; i < table->field_count && used < sizeof valid; i++)
        used += (size_t)snprintf(valid + used, sizeof valid - used, "%s%s", used ? ", " : "",
                                 table->fields[i].name);
    return fail(error, "no item '%s' in %s; its items are %s", item, table->series, valid);
}

bool table_claim(const struct table *table, uint64_t *claimed, struct error *error)
{
    *claimed += table->rows * table->field_count * sizeof(union cell);
    return mandate_can_decode(*claimed, error) || fail_within(error, "%s", table->node->file);
}
