#include "h5tools/job/snapshot.h"

#include "h5tools/base/descriptor_path.h"
#include "h5tools/base/mandate.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/walk.h"
#include "plugins/slurm/journal.h"
#include "plugins/slurm/journal_format.h"

#include <errno.h>
#include <h5prof.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CHUNK_BYTES (256U << 10)
/*
 * A journal interleaves its tables, so each table gathers rows until it has a chunk. This is the
 * memory for all of them together.
 */
#define GATHERED_BYTES (8U << 20)
#define MEMORY_STEP_BYTES (16U << 10)

/* Slurm's form: an array of one value, and for a text no room for a closing zero. */
static bool write_attribute(hid_t node, const struct journal_attribute *attribute,
                            struct error *error)
{
    const char *const text = attribute->text;
    SCOPED hid_t space = H5Screate_simple(1, &(hsize_t){1}, NULL);
    SCOPED hid_t type = H5Tcopy(text                               ? H5T_C_S1
                                : attribute->type == JOURNAL_INT32 ? H5T_NATIVE_INT32
                                                                   : H5T_NATIVE_INT64);
    if (text)
        H5Tset_size(type, MAX(strlen(text), 1));
    SCOPED hid_t created = H5Acreate2(node, attribute->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return (created >= 0 &&
            (text ? H5Awrite(created, type, text)
                  : H5Awrite(created, H5T_NATIVE_INT64, &attribute->number)) >= 0) ||
           fail_hdf5(error, "the attribute '%s'", attribute->name);
}

static bool write_attributes(hid_t node, const struct journal_contents *contents,
                             struct error *error)
{
    for (size_t i = 0; i < contents->attribute_count; i++)
        if (!write_attribute(node, &contents->attributes[i], error))
            return false;
    const struct journal_attribute cut = {CUT_SHORT_ATTRIBUTE, JOURNAL_INT32, 1, NULL};
    const struct journal_attribute lost = {LOST_ROWS_ATTRIBUTE, JOURNAL_INT64,
                                           (int64_t)MIN(contents->lost_rows, INT64_MAX), NULL};
    return (contents->has_ended || write_attribute(node, &cut, error)) &&
           (lost.number == 0 || write_attribute(node, &lost, error));
}

static bool describe_rows(const struct journal_table *table, hid_t *type, struct error *error)
{
    *type = H5Tcreate(H5T_COMPOUND, table->field_count * sizeof(union cell));
    for (size_t i = 0; i < table->field_count; i++) {
        const struct journal_field *const field = &table->fields[i];
        if (H5Tinsert(*type, field->name, i * sizeof(union cell),
                      field->type == JOURNAL_DOUBLE ? H5T_NATIVE_DOUBLE : H5T_NATIVE_UINT64) < 0)
            return fail_hdf5(error, "the field '%s'", field->name);
    }
    return true;
}

static bool create_table(hid_t node, const struct journal_table *table, hsize_t chunk_rows,
                         struct error *error)
{
    SCOPED hid_t type = H5I_INVALID_HID;
    if (!describe_rows(table, &type, error))
        return false;
    SCOPED hid_t space = H5Screate_simple(1, &(hsize_t){table->row_count}, NULL);
    SCOPED hid_t link = H5Pcreate(H5P_LINK_CREATE);
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_create_intermediate_group(link, 1) < 0 ||
        (chunk_rows > 0 &&
         (H5Pset_chunk(creation, 1, &chunk_rows) < 0 || h5prof_set_lossless(creation) < 0)))
        return fail_hdf5(error, "cannot compress it");
    SCOPED hid_t dataset = H5Dcreate2(node, table->path, type, space, link, creation, H5P_DEFAULT);
    return dataset >= 0 || fail_hdf5(error, "cannot hold it");
}

struct gathering {
    uint64_t *rows;
    size_t count, capacity;
    uint64_t written;
};

static bool write_gathered(hid_t node, const struct journal_table *table,
                           struct gathering *gathering, struct error *error)
{
    const hsize_t first = gathering->written, count = gathering->count;
    gathering->written += count;
    gathering->count = 0;
    SCOPED hid_t dataset = H5Dopen2(node, table->path, H5P_DEFAULT);
    SCOPED hid_t type = H5Dget_type(dataset);
    SCOPED hid_t space = H5Dget_space(dataset);
    SCOPED hid_t memory = H5Screate_simple(1, &count, NULL);
    return (H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
            H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, gathering->rows) >= 0) ||
           fail_hdf5(error, "%s: cannot load its rows into memory", table->path);
}

static bool create_tables(hid_t node, const struct journal_contents *contents,
                          struct gathering *gatherings, struct error *error)
{
    for (size_t i = 0; i < contents->table_count; i++) {
        const struct journal_table *const table = &contents->tables[i];
        const size_t row_size = table->field_count * sizeof(union cell);
        const size_t most_rows =
            MIN(CHUNK_BYTES, GATHERED_BYTES / contents->table_count) / row_size;
        const size_t chunk_rows = gatherings[i].capacity = MIN(table->row_count, MAX(most_rows, 1));
        if (!(gatherings[i].rows = allocate(chunk_rows, row_size, error)) ||
            !create_table(node, table, chunk_rows, error))
            return fail_within(error, "%s", table->path);
    }
    return true;
}

static bool copy_rows(struct journal *journal, hid_t node, struct gathering *gatherings,
                      struct error *error)
{
    size_t index;
    const uint64_t *row;
    enum journal_status status;
    while ((status = journal_next_row(journal, &index, &row)) == JOURNAL_OK) {
        const struct journal_table *const table = &journal_contents(journal)->tables[index];
        struct gathering *const gathering = &gatherings[index];
        memcpy(gathering->rows + gathering->count++ * table->field_count, row,
               table->field_count * sizeof *row);
        if ((gathering->count == gathering->capacity ||
             gathering->written + gathering->count == table->row_count) &&
            !write_gathered(node, table, gathering, error))
            return false;
    }
    return status == JOURNAL_END || fail(error, "%s", journal_status_text(status));
}

static bool create_in_memory(hid_t *file, struct error *error)
{
    /*
     * HDF5 tells open files apart by name, and would load an existing file of this name. No file
     * can exist under /dev/null.
     */
    static unsigned long count;
    char name[48];
    snprintf(name, sizeof name, "/dev/null/snapshot %lu", ++count);
    SCOPED hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* Without a chunk cache, a chunk that cannot be stored fails its own write. */
    return (H5Pset_fapl_core(access, MEMORY_STEP_BYTES, false) >= 0 &&
            H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0 &&
            file_limit_caches(access) &&
            (*file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access)) >= 0) ||
           fail_hdf5(error, "cannot hold it in memory");
}

static bool copy_journal(struct journal *journal, const char *path, struct snapshot *snapshot,
                         struct error *error)
{
    const struct journal_contents *const contents = journal_contents(journal);
    struct node_step_name name;
    if (!node_step_name_parse(path, &name))
        return fail(error, "its name does not tell its step");
    char node_name[JOURNAL_NAME_SIZE];
    snprintf(node_name, sizeof node_name, "%.*s", (int)name.node_length, name.node);
    if (!create_in_memory(&snapshot->file, error))
        return false;
    SCOPED hid_t node =
        H5Gcreate2(snapshot->file, node_name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (node < 0)
        return fail_hdf5(error, "the node '%s'", node_name);
    struct gathering *const gatherings = allocate(contents->table_count, sizeof *gatherings, error);
    if (!gatherings)
        return false;
    const bool copied = write_attributes(node, contents, error) &&
                        create_tables(node, contents, gatherings, error) &&
                        copy_rows(journal, node, gatherings, error);
    for (size_t i = 0; i < contents->table_count; i++) {
        snapshot->rows += gatherings[i].written;
        free(gatherings[i].rows);
    }
    free(gatherings);
    return copied;
}

/* The recorder writes all of Slurm's attributes together, with the start time last. */
static bool stops_too_soon(const struct journal *journal)
{
    const struct journal_contents *const contents = journal_contents(journal);
    return !journal_attribute(journal, START_TIME_ATTRIBUTE) && contents->table_count == 0 &&
           contents->tail != JOURNAL_TAIL_DAMAGED;
}

enum snapshot_status snapshot_take(const char *path, bool follows_links, struct snapshot *snapshot,
                                   struct error *error)
{
    *snapshot = (struct snapshot){.file = H5I_INVALID_HID};
    const int file = mandate_reach(path, follows_links, error);
    if (file < 0)
        return error->kind == ERROR_ABSENT ? SNAPSHOT_GONE : SNAPSHOT_FAILED;
    struct journal *journal;
    enum journal_status status = journal_open(descriptor_path(file).text, &journal);
    const int cause = errno;
    close(file);
    errno = cause;
    if (status == JOURNAL_OK && stops_too_soon(journal))
        status = JOURNAL_ERROR_EMPTY;
    if (status != JOURNAL_OK) {
        error_set_as(status == JOURNAL_ERROR_SYSTEM ? error_kind_of_errno(errno) : ERROR_DAMAGED,
                     error, "%s: %s", path, journal_status_text(status));
        journal_close(journal);
        return status == JOURNAL_ERROR_EMPTY ? SNAPSHOT_EMPTY : SNAPSHOT_FAILED;
    }
    const struct journal_contents *const contents = journal_contents(journal);
    snapshot->is_final = journal_is_final(journal);
    snapshot->has_end = contents->has_ended;
    snapshot->is_damaged = contents->tail == JOURNAL_TAIL_DAMAGED;
    snapshot->lost_rows = contents->lost_rows;
    const bool copied = copy_journal(journal, path, snapshot, error);
    journal_close(journal);
    if (copied)
        return SNAPSHOT_TAKEN;
    error_add_context(error, "%s", path);
    handle_close(&snapshot->file);
    return SNAPSHOT_FAILED;
}

bool snapshot_open(const char *path, bool follows_links, hid_t *file, struct error *error)
{
    struct snapshot snapshot;
    const bool is_taken = snapshot_take(path, follows_links, &snapshot, error) == SNAPSHOT_TAKEN;
    *file = snapshot.file;
    return is_taken;
}

uint64_t journal_bytes_of(uint64_t rows, size_t field_count)
{
    return rows * (RECORD_OVERHEAD + ROW_HEAD_SIZE + field_count * sizeof(union cell));
}
