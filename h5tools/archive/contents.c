#include "h5tools/archive/contents.h"

#include "h5tools/base/human.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/loss.h"
#include "h5tools/hdf5/objects.h"
#include "h5tools/hdf5/shape.h"
#include "h5tools/output/sink.h"

#include <h5prof.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

/* The text of one cell. What does not fit is cut off, and "..." shows that. */
struct cell {
    char text[400];
    size_t length;
};

static bool is_full(const struct cell *cell)
{
    return cell->length >= sizeof cell->text;
}

PRINTF_LIKE(2) static void add(struct cell *cell, const char *format, ...)
{
    if (is_full(cell))
        return;
    va_list arguments;
    va_start(arguments, format);
    cell->length += (size_t)vsnprintf(cell->text + cell->length, sizeof cell->text - cell->length,
                                      format, arguments);
    va_end(arguments);
    if (is_full(cell))
        memcpy(cell->text + sizeof cell->text - sizeof "...", "...", sizeof "...");
}

static void add_dimensions(struct cell *cell, int rank, const hsize_t *dims)
{
    for (int i = 0; i < rank; i++)
        add(cell, "%s%ju", i ? "x" : "", (uintmax_t)dims[i]);
}

static void add_type(struct cell *cell, hid_t type);

static void add_members(struct cell *cell, hid_t type)
{
    add(cell, "{");
    const int count = H5Tget_nmembers(type);
    for (unsigned i = 0; (int)i < count && !is_full(cell); i++) {
        char *const name = H5Tget_member_name(type, i);
        SCOPED hid_t member = H5Tget_member_type(type, i);
        add(cell, "%s%s: ", i ? ", " : "", name ? name : "?");
        H5free_memory(name);
        add_type(cell, member);
    }
    add(cell, "}");
}

static void add_base_type(struct cell *cell, hid_t type)
{
    SCOPED hid_t base = H5Tget_super(type);
    add(cell, " of ");
    if (!is_full(cell))
        add_type(cell, base);
}

/* In NumPy's words, where it has them. */
static void add_type(struct cell *cell, hid_t type)
{
    const H5T_class_t class = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    hsize_t dims[H5S_MAX_RANK];
    if (class == H5T_INTEGER || class == H5T_FLOAT) {
        const bool is_big = size > 1 && H5Tget_order(type) == H5T_ORDER_BE;
        const char *const sign =
            class == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "";
        add(cell, "%s%s%s%zu", is_big ? "big-endian " : "", sign,
            class == H5T_FLOAT ? "float" : "int", 8 * size);
    } else if (class == H5T_STRING) {
        add(cell, "string");
        if (H5Tis_variable_str(type) <= 0)
            add(cell, "[%zu]", size);
    } else if (class == H5T_COMPOUND) {
        add_members(cell, type);
    } else if (class == H5T_ARRAY) {
        add_dimensions(cell, H5Tget_array_dims2(type, dims), dims);
        add_base_type(cell, type);
    } else if (class == H5T_ENUM || class == H5T_VLEN) {
        add(cell, "%s", class == H5T_ENUM ? "enum" : "list");
        add_base_type(cell, type);
    } else if (class == H5T_REFERENCE) {
        add(cell, "reference");
    } else {
        add(cell, "bytes[%zu]", size);
    }
}

/* Another's filter is known by its id and the first word of its name, which may be a sentence. */
static void add_filter(struct cell *cell, hid_t creation, unsigned index)
{
    char name[64] = "";
    const H5Z_filter_t id =
        H5Pget_filter2(creation, index, NULL, NULL, NULL, sizeof name, name, NULL);
    add(cell, "%s", index ? "," : "");
    if (id == H5PROF_FILTER_ID || id == H5Z_FILTER_DEFLATE)
        add(cell, "%s", id == H5PROF_FILTER_ID ? "h5prof" : "gzip");
    else
        add(cell, "%.*s", (int)strcspn(name, " ;:,"), name);
    if (id >= H5Z_FILTER_RESERVED && id != H5PROF_FILTER_ID)
        add(cell, "(%d)", id);
}

struct description {
    struct cell shape, filters, type;
    double raw_bytes, stored_bytes; /* NaN where the values lie outside the dataset's storage. */
    double bound;                   /* The largest that h5prof gave any field, or 0. */
};

/* Chunks that were never written would pass for compression, so they do not count. */
static double written_elements(hid_t dataset, hid_t space, hid_t creation,
                               const struct shape *shape)
{
    struct shape chunk;
    hsize_t chunks;
    if (!shape_of_chunks(creation, &chunk) || H5Dget_num_chunks(dataset, space, &chunks) < 0)
        return (double)shape->count;
    return fmin((double)shape->count, (double)chunks * (double)chunk.count);
}

static bool describe_values(hid_t dataset, const char *path, struct description *description,
                            bool *is_plain, struct error *error)
{
    SCOPED hid_t type = H5Dget_type(dataset);
    struct element element;
    struct loss loss = {0};
    const bool described = element_describe(type, &element, error) &&
                           loss_plan(dataset, path, &element, NULL, &loss, error);
    for (size_t i = 0; described && i < element.leaves.count; i++)
        description->bound = fmax(description->bound, element.leaves.items[i].past_bound);
    *is_plain = !element.has_pointers;
    description->raw_bytes = (double)element.size;
    free(loss.bounds_text);
    element_free(&element);
    add_type(&description->type, type);
    return described;
}

static bool describe(hid_t file, const struct object *object, struct description *description,
                     struct error *error)
{
    SCOPED hid_t dataset = object_open(file, object);
    if (dataset < 0)
        return fail_hdf5(error, "cannot open it");
    SCOPED hid_t creation = H5Dget_create_plist(dataset);
    SCOPED hid_t space = H5Dget_space(dataset);
    struct shape shape;
    bool is_plain;
    if (!shape_read(space, &shape, error) ||
        !describe_values(dataset, object->path, description, &is_plain, error))
        return false;
    add_dimensions(&description->shape, shape.rank, shape.dims);
    if (shape.rank == 0)
        add(&description->shape, "%s", shape.count ? "scalar" : "null");
    for (int i = 0, count = H5Pget_nfilters(creation); i < count; i++)
        add_filter(&description->filters, creation, (unsigned)i);

    description->stored_bytes = (double)H5Dget_storage_size(dataset);
    description->raw_bytes *=
        description->stored_bytes > 0 ? written_elements(dataset, space, creation, &shape) : 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) {
        add(&description->filters, "(stored elsewhere)");
        is_plain = false;
    }
    if (!is_plain)
        description->raw_bytes = description->stored_bytes = NAN;
    return true;
}

static void add_size(struct sink *sink, double bytes)
{
    const struct human size = human_size(isnan(bytes) ? 0 : bytes);
    sink_text(sink, isnan(bytes) ? NULL : size.text);
}

static void add_row(struct sink *sink, const char *path, const struct description *description)
{
    char bound[32];
    snprintf(bound, sizeof bound, "%.15g", description->bound);
    sink_text(sink, path);
    sink_text(sink, description->shape.text);
    add_size(sink, description->raw_bytes);
    add_size(sink, description->stored_bytes);
    sink_rounded(sink,
                 description->stored_bytes > 0 ? description->raw_bytes / description->stored_bytes
                                               : (double)NAN,
                 1);
    sink_text(sink, description->filters.length ? description->filters.text : "none");
    sink_text(sink, description->bound > 0 ? bound : NULL);
    sink_text(sink, description->type.text);
}

bool contents_write(hid_t file, const char *name, const struct output *output, struct error *error)
{
    static const struct sink_column columns[] = {
        {"Dataset", SINK_TEXT},   {"Shape", SINK_TEXT}, {"Raw", SINK_TEXT},
        {"Stored", SINK_TEXT},    {"Ratio", SINK_REAL}, {"Filters", SINK_TEXT},
        {"Tolerance", SINK_TEXT}, {"Type", SINK_TEXT},  {0}};
    hsize_t file_size;
    if (H5Fget_filesize(file, &file_size) < 0)
        return fail_hdf5(error, "%s", name);
    struct objects objects = {0};
    struct sink *const sink = sink_open(SINK_TABLE, columns, output, error);
    bool described = sink && objects_list(&objects, file, error);
    size_t count = 0;
    for (size_t i = 0; described && i < objects.met.count; i++) {
        const struct object *const object = objects.met.items[i];
        struct description description = {0};
        if (object->type != H5O_TYPE_DATASET)
            continue;
        described =
            describe(file, object, &description, error) || fail_within(error, "%s", object->path);
        add_row(sink, object->path, &description);
        count++;
    }
    objects_free(&objects);
    if (described)
        fprintf(output->stream, "%zu %s in a file of %s\n\n", count,
                count == 1 ? "dataset" : "datasets", human_size((double)file_size).text);
    return sink_close(sink, described, error) || fail_within(error, "%s", name);
}
