#include "h5tools/merge/writer.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/creation.h"
#include "h5tools/hdf5/encoder.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"
#include "h5tools/merge/capacity.h"

#include <string.h>

/* The bytes that an integer attribute adds to its group's header, besides its name. */
#define COUNT_BYTES 50U
/* A finished node is not visited again, so a larger cache would only outgrow the processor's. */
#define METADATA_CACHE_BYTES (64U << 10)

/* The error must be taken before anything is closed, which clears HDF5's stack. */
static bool failed(struct error *error)
{
    return fail_hdf5(error, "HDF5");
}

static bool create_group(hid_t parent, const char *name, struct group_size size, hid_t *group,
                         struct error *error)
{
    SCOPED hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    return (minimize_group_header(creation, &size) >= 0 &&
            (*group = H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT)) >= 0) ||
           failed(error);
}

static bool write_count(hid_t group, const char *name, uint32_t value, struct error *error)
{
    const struct attribute count = {
        .name = name, .type = H5T_NATIVE_INT32, .shape = shape_of_rows(1), .values = &value};
    return attribute_store(group, &count, H5T_STD_I32LE, error);
}

/* Sizes the group of all the plan's steps, or with `first`, that of the nodes of its step. */
static struct group_size measure(const struct plan *plan, const struct plan_node *first)
{
    struct group_size size = {0};
    const struct plan_node *const end = plan->nodes.items + plan->nodes.count;
    const char *step = "";
    for (const struct plan_node *node = first ? first : plan->nodes.items; node < end; node++) {
        if (first && strcmp(node->step, first->step) != 0)
            break;
        if (first || strcmp(node->step, step) != 0) {
            size.links++;
            size.name_bytes += strlen(first ? node->name : node->step);
        }
        step = node->step;
    }
    return size;
}

bool writer_create(struct writer *writer, const char *path, struct plan *plan,
                   enum storage_codec codec, struct error *error)
{
    const struct group_size root = {1, strlen(STEPS_GROUP),
                                    2 * COUNT_BYTES +
                                        strlen(JOB_ID_ATTRIBUTE STEP_COUNT_ATTRIBUTE) +
                                        annotations_header_bytes(&plan->annotations, "/")};
    SCOPED hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    writer->plan = plan;
    writer->table_creation = H5Pcreate(H5P_DATASET_CREATE);
    if (minimize_dataset_header(writer->table_creation) < 0 ||
        encoder_set_filters(writer->table_creation, codec) < 0 ||
        (writer->file = file_create(path, creation, &root, METADATA_CACHE_BYTES)) < 0)
        return failed(error);
    return create_group(writer->file, STEPS_GROUP, measure(plan, NULL), &writer->steps, error);
}

static bool end_step(struct writer *writer, struct error *error)
{
    if (!writer->step_name)
        return true;
    const bool is_empty = writer->node_count == 0;
    if (!is_empty && !write_count(writer->step, NODE_COUNT_ATTRIBUTE, writer->node_count, error))
        return false;
    handle_close(&writer->nodes);
    handle_close(&writer->step);
    if (is_empty && H5Ldelete(writer->steps, writer->step_name, H5P_DEFAULT) < 0)
        return failed(error);
    writer->step_count += !is_empty;
    writer->step_name = NULL;
    writer->node_count = 0;
    return true;
}

static bool enter_step(struct writer *writer, const struct plan_node *node, struct error *error)
{
    if (writer->step_name && strcmp(writer->step_name, node->step) == 0)
        return true;
    const struct group_size size = {1, strlen(NODES_GROUP),
                                    COUNT_BYTES + strlen(NODE_COUNT_ATTRIBUTE)};
    if (!end_step(writer, error) ||
        !create_group(writer->steps, node->step, size, &writer->step, error))
        return false;
    writer->step_name = node->step;
    return create_group(writer->step, NODES_GROUP, measure(writer->plan, node), &writer->nodes,
                        error);
}

static bool close_table(struct writer *writer, struct error *error)
{
    const hid_t table = writer->table;
    writer->table = H5I_INVALID_HID;
    return table <= 0 || H5Dclose(table) >= 0 || failed(error);
}

static bool close_node(struct writer *writer, struct error *error)
{
    const bool closed = close_table(writer, error);
    handle_close(&writer->subgroup);
    handle_close(&writer->node);
    return closed;
}

static bool take_group(struct writer *writer, const struct plan_node *node, struct packet *pieces,
                       struct error *error)
{
    const char *const path = packet_take_text(pieces);
    struct group_size size;
    size.links = packet_take_number(pieces);
    size.name_bytes = packet_take_number(pieces);
    size.attribute_bytes = packet_take_number(pieces);
    if (!path)
        return fail(error, "a worker process sent a damaged reply");
    handle_close(&writer->subgroup);
    const bool created =
        *path ? create_group(writer->node, path, size, &writer->subgroup, error)
              : enter_step(writer, node, error) &&
                    create_group(writer->nodes, node->name, size, &writer->node, error);
    writer->latest = *path ? writer->subgroup : writer->node;
    return created;
}

/*
 * Describing a type to the filter is a third of what a table costs here. Most tables are alike, so
 * the last one's creation list is kept for the next.
 */
static bool remember_like_tables(struct writer *writer, bool is_alike, struct error *error)
{
    if (writer->table <= 0 || !is_alike)
        handle_close(&writer->like_tables);
    else if (writer->like_tables <= 0)
        return ((writer->like_tables = H5Dget_create_plist(writer->table)) >= 0 &&
                minimize_dataset_header(writer->like_tables) >= 0 &&
                prof_direct_keep_description(writer->like_tables) >= 0) ||
               failed(error);
    return true;
}

static bool create_table(struct writer *writer, hid_t group, const char *name, hsize_t rows,
                         const void *fill, struct error *error)
{
    const bool is_alike = writer->like_tables > 0;
    SCOPED hid_t with_fill = fill ? H5Pcopy(writer->table_creation) : H5I_INVALID_HID;
    const hid_t creation = is_alike ? writer->like_tables
                           : fill   ? with_fill
                                    : writer->table_creation;
    SCOPED hid_t space = H5Screate_simple(1, &rows, NULL);
    if ((!is_alike && H5Pset_chunk(creation, 1, &writer->chunk_rows) < 0) ||
        (fill && H5Pset_fill_value(creation, writer->type, fill) < 0))
        return failed(error);
    writer->latest = writer->table =
        H5Dcreate2(group, name, writer->type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    return writer->table >= 0 || failed(error);
}

static bool take_table(struct writer *writer, struct packet *pieces, struct error *error)
{
    const char *const path = packet_take_text(pieces);
    const hsize_t rows = packet_take_number(pieces);
    const hsize_t chunk_rows = packet_take_number(pieces);
    size_t fill_size;
    const void *const fill = packet_take_bytes(pieces, &fill_size);
    if (!path)
        return fail(error, "a worker process sent a damaged reply");
    const bool is_alike = chunk_rows == writer->chunk_rows && !fill_size && !writer->has_fill_value;
    writer->has_fill_value = fill_size > 0;
    if (!remember_like_tables(writer, is_alike, error) || !close_table(writer, error))
        return false;
    writer->chunk_rows = chunk_rows;
    writer->next_row = 0;
    const char *const slash = strchr(path, '/');
    return create_table(writer, slash ? writer->subgroup : writer->node, slash ? slash + 1 : path,
                        rows, fill_size ? fill : NULL, error);
}

static bool take_chunk(struct writer *writer, struct packet *pieces, struct error *error)
{
    size_t size;
    const void *const bytes = packet_take_bytes(pieces, &size);
    const hsize_t row = writer->next_row;
    writer->next_row += writer->chunk_rows;
    return H5Dwrite_chunk(writer->table, H5P_DEFAULT, 0, &row, size, bytes) >= 0 || failed(error);
}

static bool take_attribute(const struct writer *writer, struct packet *pieces, struct error *error)
{
    struct attribute attribute;
    const bool stored = attribute_take(pieces, &attribute, error) &&
                        attribute_store(writer->latest, &attribute, attribute.type, error);
    attribute_free(&attribute);
    return stored;
}

static bool take_file_attribute(const struct writer *writer, const struct plan_node *node,
                                struct packet *pieces, struct error *error)
{
    struct attribute attribute;
    const bool taken = attribute_take(pieces, &attribute, error) &&
                       annotations_add_from_input(&writer->plan->annotations, &attribute,
                                                  node->step, node->name, error);
    attribute_free(&attribute);
    return taken;
}

static bool take_field(struct writer *writer, struct packet *pieces, struct error *error)
{
    const char *const entry = packet_take_text(pieces);
    return entry ? name_list_insert(&writer->fields, entry, error)
                 : fail(error, "a worker process sent a damaged reply");
}

static bool take_piece(struct writer *writer, struct plan_node *node, struct packet *pieces,
                       struct error *error)
{
    switch (packet_take_number(pieces)) {
    case PIECE_GROUP:
        return take_group(writer, node, pieces, error);
    case PIECE_TYPE:
        handle_close(&writer->type);
        return ((writer->type = type_take(pieces)) >= 0 || failed(error)) &&
               close_table(writer, error);
    case PIECE_TABLE:
        return take_table(writer, pieces, error);
    case PIECE_CHUNK:
        return take_chunk(writer, pieces, error);
    case PIECE_ATTRIBUTE:
        return take_attribute(writer, pieces, error);
    case PIECE_FILE_ATTRIBUTE:
        return take_file_attribute(writer, node, pieces, error);
    case PIECE_FIELD:
        return take_field(writer, pieces, error);
    case PIECE_END:
        node->digest = packet_take_number(pieces);
        node->start = (int64_t)packet_take_number(pieces);
        node->end = (int64_t)packet_take_number(pieces);
        node->observations = (unsigned)packet_take_number(pieces);
        node->decoded_bytes = packet_take_number(pieces);
        writer->node_count++;
        return close_node(writer, error);
    default:
        return fail(error, "a worker process sent a damaged reply");
    }
}

bool writer_take(struct writer *writer, struct plan_node *node, struct packet *pieces,
                 struct error *error)
{
    const size_t known_fields = writer->fields.count;
    while (pieces->taken < pieces->bytes.count)
        if (!take_piece(writer, node, pieces, error))
            return false;
    return writer->fields.count == known_fields || capacity_check_fields(&writer->fields, error);
}

bool writer_drop_node(struct writer *writer, const struct plan_node *node, struct error *error)
{
    if (writer->node <= 0)
        return true;
    return close_node(writer, error) &&
           (H5Ldelete(writer->nodes, node->name, H5P_DEFAULT) >= 0 || failed(error));
}

static bool annotate_missing_nodes(struct plan *plan, struct error *error)
{
    if (plan->missing.all.count == 0)
        return true;
    struct attribute attribute = {0};
    char *const text = missing_nodes_format(&plan->missing, error);
    const bool added = text &&
                       attribute_from_text(MISSING_NODES_ATTRIBUTE, text, &attribute, error) &&
                       annotations_add(&plan->annotations, "/", &attribute, error);
    attribute_free(&attribute);
    free(text);
    return added;
}

bool writer_finish(struct writer *writer, uint32_t job, struct error *error)
{
    if (!end_step(writer, error) ||
        !write_count(writer->file, STEP_COUNT_ATTRIBUTE, writer->step_count, error) ||
        !write_count(writer->file, JOB_ID_ATTRIBUTE, job, error) ||
        !annotate_missing_nodes(writer->plan, error) ||
        !annotations_store(&writer->plan->annotations, writer->file, error))
        return false;
    handle_close(&writer->steps);
    return file_close(&writer->file) >= 0 || failed(error);
}

void writer_close(struct writer *writer)
{
    hid_t *const handles[] = {&writer->table, &writer->subgroup,       &writer->node,
                              &writer->nodes, &writer->step,           &writer->steps,
                              &writer->type,  &writer->table_creation, &writer->like_tables};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        handle_close(handles[i]);
    file_close(&writer->file);
    name_list_free(&writer->fields);
}
