/* The declarations here are those of HDF5 1.10 and later, where a handle has 64 bits. */
#include "plugins/slurm/slurm_file.h"

#include "plugins/slurm/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_PROPERTIES 0
#define OPEN_FILES 0x1U
#define OPEN_GROUPS 0x4U
#define IN_ALL_FILES 0x1f
#define THIS_FILE_ONLY 0
#define WHOLE_SPACE 0

typedef int64_t handle;

static struct {
    int (*H5get_libversion)(unsigned *major, unsigned *minor, unsigned *release);
    ssize_t (*H5Fget_obj_ids)(handle file, unsigned kinds, size_t most, handle *found);
    ssize_t (*H5Fget_name)(handle file, char *name, size_t size);
    int (*H5Fget_vfd_handle)(handle file, handle properties, void **descriptor);
    int (*H5Fflush)(handle file, int scope);
    handle (*H5Aopen)(handle group, const char *name, handle properties);
    handle (*H5Acreate2)(handle group, const char *name, handle type, handle space, handle creation,
                         handle access);
    handle (*H5Aget_type)(handle attribute);
    uint64_t (*H5Aget_storage_size)(handle attribute);
    int (*H5Aread)(handle attribute, handle type, void *value);
    int (*H5Awrite)(handle attribute, handle type, const void *value);
    int (*H5Aclose)(handle attribute);
    handle (*H5Dopen2)(handle group, const char *name, handle properties);
    handle (*H5Dget_type)(handle table);
    handle (*H5Dget_space)(handle table);
    int (*H5Dread)(handle table, handle type, handle memory_space, handle file_space,
                   handle properties, void *rows);
    int (*H5Dclose)(handle table);
    ssize_t (*H5Iget_name)(handle object, char *path, size_t size);
    int (*H5Tget_nmembers)(handle type);
    char *(*H5Tget_member_name)(handle type, unsigned member);
    handle (*H5Tget_member_type)(handle type, unsigned member);
    size_t (*H5Tget_member_offset)(handle type, unsigned member);
    size_t (*H5Tget_size)(handle type);
    int (*H5Tequal)(handle first, handle second);
    handle (*H5Tcopy)(handle type);
    int (*H5Tset_size)(handle type, size_t size);
    int (*H5Tclose)(handle type);
    handle (*H5Screate_simple)(int rank, const uint64_t *sizes, const uint64_t *limits);
    int64_t (*H5Sget_simple_extent_npoints)(handle space);
    int (*H5Sclose)(handle space);
    int (*H5Eget_auto2)(handle stack, void **printer, void **data);
    int (*H5Eset_auto2)(handle stack, void *printer, void *data);
    int (*H5free_memory)(void *memory);
    const handle *H5T_NATIVE_INT64_g, *H5T_NATIVE_UINT64_g, *H5T_NATIVE_DOUBLE_g, *H5T_C_S1_g;
} hdf5;

static bool find_hdf5(void *library)
{
    unsigned major, minor, release;
#define FIND(name) find_symbol(library, #name, &hdf5.name)
    return FIND(H5get_libversion) && FIND(H5Fget_obj_ids) && FIND(H5Fget_name) &&
           FIND(H5Fget_vfd_handle) && FIND(H5Fflush) && FIND(H5Aopen) && FIND(H5Acreate2) &&
           FIND(H5Aget_type) && FIND(H5Aget_storage_size) && FIND(H5Aread) && FIND(H5Awrite) &&
           FIND(H5Aclose) && FIND(H5Tcopy) && FIND(H5Tset_size) && FIND(H5Tclose) &&
           FIND(H5Screate_simple) && FIND(H5Sclose) && FIND(H5Eget_auto2) && FIND(H5Eset_auto2) &&
           FIND(H5Dopen2) && FIND(H5Dget_type) && FIND(H5Dget_space) && FIND(H5Dread) &&
           FIND(H5Dclose) && FIND(H5Iget_name) && FIND(H5Tget_nmembers) &&
           FIND(H5Tget_member_name) && FIND(H5Tget_member_type) && FIND(H5Tget_member_offset) &&
           FIND(H5Tget_size) && FIND(H5Tequal) && FIND(H5Sget_simple_extent_npoints) &&
           FIND(H5free_memory) && FIND(H5T_NATIVE_UINT64_g) && FIND(H5T_NATIVE_DOUBLE_g) &&
           FIND(H5T_NATIVE_INT64_g) && FIND(H5T_C_S1_g) &&
           hdf5.H5get_libversion(&major, &minor, &release) >= 0 && (major > 1 || minor >= 10);
#undef FIND
}

/* Slurm has HDF5 print its error stack into the log. Our failures get one line of our own. */
struct error_printer {
    void *function, *data;
};

static struct error_printer silence_errors(void)
{
    struct error_printer printer = {0};
    hdf5.H5Eget_auto2(DEFAULT_PROPERTIES, &printer.function, &printer.data);
    hdf5.H5Eset_auto2(DEFAULT_PROPERTIES, NULL, NULL);
    return printer;
}

static void restore_errors(struct error_printer printer)
{
    hdf5.H5Eset_auto2(DEFAULT_PROPERTIES, printer.function, printer.data);
}

/* Copies the attribute's bytes as stored, and returns their number: 0 unless they fit. */
static size_t read_bytes(handle group, const char *name, void *bytes, size_t capacity)
{
    const handle attribute = hdf5.H5Aopen(group, name, DEFAULT_PROPERTIES);
    const handle type = hdf5.H5Aget_type(attribute);
    const uint64_t size = hdf5.H5Aget_storage_size(attribute);
    const bool is_read = size <= capacity && hdf5.H5Aread(attribute, type, bytes) >= 0;
    hdf5.H5Tclose(type);
    hdf5.H5Aclose(attribute);
    return is_read ? (size_t)size : 0;
}

static bool read_number(handle group, const char *name, struct journal_attribute *attribute)
{
    int32_t number = 0;
    const bool is_read = read_bytes(group, name, &number, sizeof number) == sizeof number;
    *attribute = (struct journal_attribute){name, JOURNAL_INT32, number, NULL};
    return is_read;
}

static bool read_text(handle group, const char *name, char *text, size_t capacity,
                      struct journal_attribute *attribute)
{
    text[read_bytes(group, name, text, capacity - 1)] = '\0';
    *attribute = (struct journal_attribute){name, JOURNAL_TEXT, 0, text};
    return *text;
}

static bool read_attributes(struct slurm_file *file)
{
    struct journal_attribute *const into = file->attributes;
    return read_number(file->group, "Node Index", &into[0]) &&
           read_text(file->group, "Node Name", file->node_name, sizeof file->node_name, &into[1]) &&
           read_number(file->group, "Number of Tasks", &into[2]) &&
           read_number(file->group, "CPUs per Task", &into[3]) &&
           read_text(file->group, "Start Time", file->start_time, sizeof file->start_time,
                     &into[4]);
}

static enum slurm_file_status examine(struct slurm_file *file)
{
    handle found[2];
    const ssize_t file_count = hdf5.H5Fget_obj_ids(IN_ALL_FILES, OPEN_FILES, 2, found);
    if (file_count != 1)
        return file_count == 0 ? SLURM_FILE_NONE : SLURM_FILE_STRANGE;
    file->file = found[0];
    if (hdf5.H5Fget_obj_ids(file->file, OPEN_GROUPS, 2, found) != 1)
        return SLURM_FILE_STRANGE;
    file->group = found[0];

    void *descriptor = NULL;
    const ssize_t length = hdf5.H5Fget_name(file->file, file->path, sizeof file->path);
    if (length <= 0 || length >= (ssize_t)sizeof file->path || !read_attributes(file) ||
        hdf5.H5Fget_vfd_handle(file->file, DEFAULT_PROPERTIES, &descriptor) < 0 || !descriptor)
        return SLURM_FILE_STRANGE;
    file->descriptor = *(const int *)descriptor;
    return SLURM_FILE_FOUND;
}

enum slurm_file_status slurm_file_find(void *library, struct slurm_file *file)
{
    if (!find_hdf5(library))
        return SLURM_FILE_STRANGE;
    const struct error_printer printer = silence_errors();
    const enum slurm_file_status status = examine(file);
    restore_errors(printer);
    return status;
}

/* HDF5 calls a table "/NODE/PATH". */
static bool find_path(handle dataset, struct slurm_table *table)
{
    char whole[2 * sizeof table->path];
    const ssize_t length = hdf5.H5Iget_name(dataset, whole, sizeof whole);
    const char *const slash =
        length > 0 && length < (ssize_t)sizeof whole ? strchr(whole + 1, '/') : NULL;
    return slash &&
           snprintf(table->path, sizeof table->path, "%s", slash + 1) < (int)sizeof table->path;
}

static bool find_field_type(handle row_type, unsigned index, enum journal_type *found)
{
    const handle type = hdf5.H5Tget_member_type(row_type, index);
    const bool is_double = hdf5.H5Tequal(type, *hdf5.H5T_NATIVE_DOUBLE_g) > 0;
    const bool is_known = is_double || hdf5.H5Tequal(type, *hdf5.H5T_NATIVE_UINT64_g) > 0;
    hdf5.H5Tclose(type);
    *found = is_double ? JOURNAL_DOUBLE : JOURNAL_UINT64;
    return is_known && hdf5.H5Tget_member_offset(row_type, index) == index * sizeof(uint64_t);
}

static bool list_fields(handle row_type, struct slurm_table *table)
{
    const int count = hdf5.H5Tget_nmembers(row_type);
    if (count <= 0 || count > SLURM_MOST_FIELDS ||
        hdf5.H5Tget_size(row_type) != (size_t)count * sizeof(uint64_t))
        return false;
    table->field_count = (size_t)count;
    char *room = table->names;
    for (unsigned i = 0; i < table->field_count; i++) {
        char *const name = hdf5.H5Tget_member_name(row_type, i);
        const size_t space = (size_t)(table->names + sizeof table->names - room);
        table->fields[i].name = room;
        room = name ? memccpy(room, name, '\0', space) : NULL;
        hdf5.H5free_memory(name);
        if (!room || !find_field_type(row_type, i, &table->fields[i].type))
            return false;
    }
    return true;
}

bool slurm_file_describe_table(const struct slurm_file *file, int64_t parent, const char *name,
                               struct slurm_table *table)
{
    const struct error_printer printer = silence_errors();
    const handle dataset =
        hdf5.H5Dopen2(parent < 0 ? file->group : parent, name, DEFAULT_PROPERTIES);
    const handle row_type = hdf5.H5Dget_type(dataset);
    const bool is_described = find_path(dataset, table) && list_fields(row_type, table);
    hdf5.H5Tclose(row_type);
    hdf5.H5Dclose(dataset);
    restore_errors(printer);
    return is_described;
}

/* Slurm has the table open, so the row comes from HDF5's cache and not from the disk. */
bool slurm_file_has_only_row(const struct slurm_file *file, const char *path, const uint64_t *row,
                             size_t field_count)
{
    static uint64_t stored[SLURM_MOST_FIELDS];
    const size_t size = field_count * sizeof *row;
    const struct error_printer printer = silence_errors();
    const handle dataset = hdf5.H5Dopen2(file->group, path, DEFAULT_PROPERTIES);
    const handle row_type = hdf5.H5Dget_type(dataset), space = hdf5.H5Dget_space(dataset);
    const bool is_read =
        hdf5.H5Sget_simple_extent_npoints(space) == 1 && hdf5.H5Tget_size(row_type) == size &&
        hdf5.H5Dread(dataset, row_type, WHOLE_SPACE, WHOLE_SPACE, DEFAULT_PROPERTIES, stored) >= 0;
    hdf5.H5Sclose(space);
    hdf5.H5Tclose(row_type);
    hdf5.H5Dclose(dataset);
    restore_errors(printer);
    return is_read && memcmp(stored, row, size) == 0;
}

bool slurm_file_add_attribute(const struct slurm_file *file,
                              const struct journal_attribute *attribute)
{
    const struct error_printer printer = silence_errors();
    const char *const text = attribute->text;
    const uint64_t one = 1;
    const handle type = hdf5.H5Tcopy(text ? *hdf5.H5T_C_S1_g : *hdf5.H5T_NATIVE_INT64_g);
    const handle space = hdf5.H5Screate_simple(1, &one, NULL);
    const handle created = text && hdf5.H5Tset_size(type, strlen(text) + 1) < 0
                               ? -1
                               : hdf5.H5Acreate2(file->group, attribute->name, type, space,
                                                 DEFAULT_PROPERTIES, DEFAULT_PROPERTIES);
    const bool is_written =
        hdf5.H5Awrite(created, type, text ? (const void *)text : &attribute->number) >= 0;
    const bool is_closed = hdf5.H5Aclose(created) >= 0;
    hdf5.H5Sclose(space);
    hdf5.H5Tclose(type);
    restore_errors(printer);
    return is_written && is_closed;
}

/*
 * A network file system may report a failed write only to the next close(), and not again to
 * fsync(). That close() would be Slurm's, so we first close a duplicate of the descriptor.
 */
static bool survives_closing(int descriptor)
{
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) == 0;
}

bool slurm_file_flush(const struct slurm_file *file)
{
    const struct error_printer printer = silence_errors();
    const bool is_flushed = hdf5.H5Fflush(file->file, THIS_FILE_ONLY) >= 0;
    restore_errors(printer);
    return is_flushed && survives_closing(file->descriptor);
}

void slurm_file_abandon(const struct slurm_file *file)
{
    const int sink = memfd_create("abandoned profile", MFD_CLOEXEC);
    if (sink < 0)
        return;
    dup3(sink, file->descriptor, O_CLOEXEC);
    close(sink);
}
