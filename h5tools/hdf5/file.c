#include "h5tools/hdf5/file.h"

#include "h5tools/base/descriptor_path.h"
#include "h5tools/base/mandate.h"
#include "h5tools/hdf5/handles.h"

#include <h5prof.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The cache counts bytes as they lie on disk, and holds about ten times as many in memory. We visit
 * each object once, so it only grows to take one large entry, such as a wide group's names.
 */
#define CACHE_BYTES (64U << 10)
#define LARGEST_CACHE_BYTES (16U << 20)

bool file_limit_caches(hid_t access)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0)
        return false;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = CACHE_BYTES;
    cache.max_size = LARGEST_CACHE_BYTES;
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    cache.flash_incr_mode = H5C_flash_incr__add_space;
    /* Each chunk is read once, so a chunk cache would only cost time. */
    return H5Pset_mdc_config(access, &cache) >= 0 && H5Pset_cache(access, 0, 1, 0, 0) >= 0;
}

static bool keeps_apart;

void file_keep_apart(void)
{
    keeps_apart = true;
}

static bool configure_access(hid_t access)
{
#if H5_VERSION_GE(1, 10, 7)
    /* A reader's lock would make a requeued job fail to create its files. */
    if (H5Pset_file_locking(access, false, true) < 0)
        return false;
#endif
    /*
     * With nothing to log, the log driver acts like the usual one, but counts as a different
     * driver.
     */
    return (keeps_apart ? H5Pset_fapl_log(access, NULL, 0, 0) : H5Pset_fapl_sec2(access)) >= 0 &&
           file_limit_caches(access);
}

static bool explain_open_failure(const char *path, const char *hint, struct error *error)
{
    error_set_hdf5(error, "%s: unreadable (%s)", path, hint ? hint : "damaged or incomplete");
    if (euidaccess(path, R_OK) != 0)
        error_set_errno(error, "%s", path);
    else if (H5Fis_hdf5(path) == 0)
        error_set(error, "%s: not an HDF5 file", path);
    return false;
}

static bool open_by_name(const char *path, const char *hint, hid_t *file, struct error *error)
{
    *file = H5I_INVALID_HID;
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, "%s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s: %s", path,
                    S_ISDIR(status.st_mode) ? "is a folder, not a file" : "not a regular file");
    if (status.st_size == 0)
        return fail(error, "%s: the file is empty", path);
    if (h5prof_register() < 0)
        return fail_hdf5(error, "cannot register the h5prof filter");
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (configure_access(access))
        *file = H5Fopen(path, H5F_ACC_RDONLY, access);
    const bool opened = *file >= 0 || explain_open_failure(path, hint, error);
    H5Pclose(access);
    return opened;
}

bool file_open_with_hint(const char *path, bool follows_links, const char *hint, hid_t *file,
                         struct error *error)
{
    if (follows_links && !mandate_is_guarding())
        return open_by_name(path, hint, file, error);
    *file = H5I_INVALID_HID;
    const int descriptor = mandate_reach(path, follows_links, error);
    const bool opened =
        descriptor >= 0 && file_open_descriptor(descriptor, path, hint, file, error);
    if (descriptor >= 0)
        close(descriptor);
    return opened;
}

bool file_open(const char *path, hid_t *file, struct error *error)
{
    return file_open_with_hint(path, true, NULL, file, error);
}

static bool lies_in_memory(hid_t file)
{
    /* Asking for the driver is slow, and a file that was opened for reading is never such. */
    unsigned intent = 0;
    if (H5Fget_intent(file, &intent) < 0 || intent == H5F_ACC_RDONLY)
        return false;
    SCOPED hid_t access = H5Fget_access_plist(file);
    return H5Pget_driver(access) == H5FD_CORE;
}

bool file_open_descriptor(int descriptor, const char *path, const char *hint, hid_t *file,
                          struct error *error)
{
    const struct descriptor_path alias = descriptor_path(descriptor);
    const size_t length = strlen(alias.text);
    if (open_by_name(alias.text, hint, file, error))
        return true;
    return strncmp(error->message, alias.text, length) == 0 &&
           fail_as(error->kind, error, "%s%s", path, error->message + length);
}

int file_descriptor(hid_t file)
{
    void *handle = NULL;
    return lies_in_memory(file) || H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0
               ? -1
               : *(const int *)handle;
}

hsize_t file_user_block_size(hid_t file)
{
    hsize_t size = 0;
    SCOPED hid_t creation = H5Fget_create_plist(file);
    H5Pget_userblock(creation, &size);
    return size;
}
