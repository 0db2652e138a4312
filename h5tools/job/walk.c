#include "h5tools/job/walk.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/plain_tables.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/row_format.h"

#include <string.h>

/* A group that is being gone through: the node's own, or a series' inside it. */
struct level {
    hid_t group;
    struct name_list names;
    size_t next;
};

struct table_kind {
    struct row_reader *rows;
    struct row_format format;
    uint64_t version;
};

struct walk {
    struct plain_tables *plain_tables;
    enum walk_mode mode;
    bool may_be_plain;
    struct series_choice choice;

    struct level node, tasks;
    bool has_begun;
    struct member member;
    hid_t table;
    char path[2 * MAX_NAME_BYTES + 2], series_name[MAX_NAME_BYTES + 1];

    /* Tasks and a node's own series take turns, and describing a type costs more than a table. */
    struct table_kind node_kind, task_kind, *kind;
    uint64_t last_version;
};

struct walk *walk_create(struct error *error)
{
    struct walk *const walk = allocate(1, sizeof *walk, error);
    if (!walk || ((walk->plain_tables = plain_tables_create()) &&
                  (walk->node_kind.rows = row_reader_create()) &&
                  (walk->task_kind.rows = row_reader_create())))
        return walk;
    error_set_as(ERROR_PASSING, error, "out of memory");
    walk_destroy(walk);
    return NULL;
}

static void leave(struct level *level)
{
    handle_close(&level->group);
    name_list_free(&level->names);
    level->next = 0;
}

void walk_stop(struct walk *walk)
{
    handle_close(&walk->table);
    leave(&walk->tasks);
    leave(&walk->node);
}

void walk_destroy(struct walk *walk)
{
    if (!walk)
        return;
    walk_stop(walk);
    row_reader_destroy(walk->node_kind.rows);
    row_reader_destroy(walk->task_kind.rows);
    row_format_free(&walk->node_kind.format);
    row_format_free(&walk->task_kind.format);
    plain_tables_destroy(walk->plain_tables);
    free(walk);
}

void walk_use_file(struct walk *walk, hid_t file, enum walk_mode mode)
{
    const int descriptor = mode == WALK_SAMPLES ? file_descriptor(file) : -1;
    walk->mode = mode;
    walk->may_be_plain = descriptor >= 0 && plain_tables_use_file(walk->plain_tables, descriptor);
}

void walk_start(struct walk *walk, hid_t node, const struct series_choice *series)
{
    walk_stop(walk);
    H5Iinc_ref(walk->node.group = node);
    walk->choice = series ? *series : (struct series_choice){0};
    walk->has_begun = false;
}

static void name_member(struct walk *walk, const char *series, const char *task)
{
    handle_close(&walk->table);
    snprintf(walk->path, sizeof walk->path, "%s%s%s", series, task ? "/" : "", task ? task : "");
    const size_t length = strnlen(series, MAX_NAME_BYTES);
    *(char *)mempcpy(walk->series_name, walk->path, length) = '\0';
    walk->member = (struct member){.id = H5I_INVALID_HID,
                                   .path = walk->path,
                                   .series = walk->series_name,
                                   .task = task ? walk->path + length + 1 : NULL};
}

static bool enter_group(struct walk *walk, struct level *level, struct error *error)
{
    walk->member.id = level->group;
    walk->member.names = &level->names;
    return group_require_single_name(level->group, error) &&
           group_list_at_most(level->group, MAX_NODE_TABLES, &level->names, error);
}

static bool enter_node(struct walk *walk, struct error *error)
{
    name_member(walk, "", NULL);
    return enter_group(walk, &walk->node, error) &&
           (!name_list_contains(&walk->node.names, OLD_SERIES_GROUP) || refuse_old_layout(error));
}

/* `plain` is NULL if libhdf5 has opened the table. */
static bool start_table(struct walk *walk, const struct plain_table *plain, struct error *error)
{
    struct member *const member = &walk->member;
    struct table_kind *const kind = walk->kind = member->task ? &walk->task_kind : &walk->node_kind;
    if (!(plain
              ? row_reader_start_plain(kind->rows, walk->plain_tables, plain, &member->shape, error)
              : row_reader_start(kind->rows, walk->table, &member->shape, error))) {
        row_format_free(&kind->format);
        return false;
    }
    if (member->shape.type_is_new)
        row_format_free(&kind->format);
    if (kind->format.field_count == 0 && walk->mode == WALK_SAMPLES) {
        kind->version = ++walk->last_version;
        if (!row_format_describe(&kind->format, &member->shape, error))
            return false;
    }
    member->id = walk->table;
    member->rows = kind->rows;
    member->fields = kind->format.fields;
    member->field_count = kind->format.field_count;
    member->fields_version = kind->version;
    return true;
}

static bool open_member(struct walk *walk, hid_t group, const char *name, struct error *error)
{
    hobj_ref_t address = 0;
    struct plain_table plain;
    const bool has_address =
        walk->may_be_plain && H5Rcreate(&address, group, name, H5R_OBJECT, -1) >= 0;
    if (has_address && plain_tables_start(walk->plain_tables, address, &plain))
        return start_table(walk, &plain, error);

    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        return fail_hdf5(error, "cannot open it");
    const H5I_type_t type = H5Iget_type(object);
    if (type == H5I_GROUP && !walk->member.task) {
        walk->tasks.group = object;
        return enter_group(walk, &walk->tasks, error);
    }
    walk->table = object;
    if (type != H5I_DATASET)
        return (type != H5I_GROUP || group_require_single_name(object, error)) &&
               fail(error, "not a table");
    if (!start_table(walk, NULL, error))
        return false;
    if (has_address)
        plain_tables_learn(walk->plain_tables, walk->member.shape.type, walk->member.shape.codec);
    return true;
}

/* Names the next chosen member, and gives the group that holds it. NULL after the last. */
static const struct level *advance(struct walk *walk)
{
    struct level *const node = &walk->node, *const tasks = &walk->tasks;
    while (tasks->next < tasks->names.count) {
        const char *const series = node->names.names[node->next - 1];
        const char *const task = tasks->names.names[tasks->next++];
        if (!series_choice_matches(&walk->choice, series, task))
            continue;
        name_member(walk, series, task);
        if (walk->choice.first_task_only)
            tasks->next = tasks->names.count;
        return tasks;
    }
    leave(tasks);
    while (node->next < node->names.count) {
        const char *const series = node->names.names[node->next++];
        if (series_choice_names(&walk->choice, series)) {
            name_member(walk, series, NULL);
            return node;
        }
    }
    return NULL;
}

enum read_status walk_next(struct walk *walk, const struct member **member, struct error *error)
{
    const struct member *const next = *member = &walk->member;
    if (!walk->has_begun) {
        walk->has_begun = true;
        return enter_node(walk, error) ? READ_OK : READ_FAILED;
    }
    for (const struct level *level; (level = advance(walk));) {
        if (!open_member(walk, level->group, next->task ? next->task : next->series, error)) {
            error_add_context(error, "%s", walk->path);
            return READ_FAILED;
        }
        if (next->names || series_choice_matches(&walk->choice, next->series, next->task))
            return READ_OK;
    }
    return READ_END;
}

bool walk_seek(struct walk *walk, const char *series, const char *task,
               const struct member **member, struct error *error)
{
    *member = &walk->member;
    name_member(walk, series, task);
    leave(&walk->tasks);
    walk->has_begun = true;
    walk->node.next = walk->node.names.count;
    return (open_member(walk, walk->node.group, walk->path, error) &&
            (!walk->member.names || fail(error, "not a table"))) ||
           fail_within(error, "%s", walk->path);
}

bool walk_read_cells(struct walk *walk, uint64_t first, struct row_block *block,
                     struct error *error)
{
    const void *rows = NULL;
    return row_reader_view(walk->kind->rows, first, &rows, &block->rows, error) &&
           row_format_apply(&walk->kind->format, rows, block, error);
}

hid_t walk_dataset(struct walk *walk, struct error *error)
{
    if (walk->table < 0 && (walk->table = H5Dopen2(walk->node.group, walk->path, H5P_DEFAULT)) < 0)
        error_set_hdf5(error, "cannot open it");
    return walk->table;
}
