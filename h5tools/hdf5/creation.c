#include "h5tools/hdf5/creation.h"

#include <sys/param.h>

#define MEMORY_STEP_BYTES (1U << 20)

/* An index of links costs over a kilobyte; without one, each look-up reads through them all. */
#define MOST_UNINDEXED_LINKS 128U
/* An index of attributes costs more still: a heap and a tree, of about 2 kB. */
#define MOST_UNINDEXED_ATTRIBUTES 128U
/*
 * About what eight short attributes take. By default HDF5 indexes only more than eight, and storing
 * another limit costs bytes.
 */
#define FEW_ATTRIBUTES_BYTES 350U
#define MOST_HEADER_BYTES 16384U

static herr_t bound_metadata_cache(hid_t access, size_t bytes)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0)
        return -1;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = bytes;
    return H5Pset_mdc_config(access, &cache);
}

hid_t file_create(const char *path, hid_t creation, const struct group_size *root,
                  size_t cache_bytes)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /*
     * The 1.10 format, unless an input brings a type that needs a later one. Blocks set aside for
     * metadata or small chunks leave unused ends in the file.
     */
    const bool is_set = minimize_group_header(creation, root) >= 0 &&
                        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_LATEST) >= 0 &&
                        H5Pset_meta_block_size(access, 0) >= 0 &&
                        H5Pset_small_data_block_size(access, 0) >= 0 &&
                        H5Pset_file_locking(access, false, true) >= 0 &&
                        bound_metadata_cache(access, cache_bytes) >= 0 &&
                        (path || H5Pset_fapl_core(access, MEMORY_STEP_BYTES, false) >= 0);
    /*
     * HDF5 would load an existing file of the in-memory file's name. None can exist under
     * /dev/null.
     */
    const char *const name = path ? path : "/dev/null/trial";
    const hid_t file = is_set ? H5Fcreate(name, H5F_ACC_TRUNC, creation, access) : H5I_INVALID_HID;
    const hid_t causes = H5Eget_current_stack();
    H5Pclose(access);
    H5Eset_current_stack(causes);
    return file;
}

herr_t file_close(hid_t *file)
{
    const hid_t open = *file;
    *file = H5I_INVALID_HID;
    return open > 0 ? H5Fclose(open) : 0;
}

herr_t file_use_tree_indexes(hid_t file, bool use_trees)
{
    return H5Fset_libver_bounds(file, use_trees ? H5F_LIBVER_V18 : H5F_LIBVER_V110,
                                H5F_LIBVER_LATEST);
}

herr_t minimize_group_header(hid_t creation, const struct group_size *size)
{
    const bool is_indexed = size->links > MOST_UNINDEXED_LINKS;
    /*
     * HDF5 sizes a header by its links alone, so ask for the attributes' room as if for longer
     * names.
     */
    const size_t links = is_indexed ? 1 : MAX(size->links, 1);
    const size_t bytes =
        MIN((is_indexed ? 0 : size->name_bytes) + size->attribute_bytes, MOST_HEADER_BYTES);
    unsigned most_compact = 8, least_dense = 6;
    if (is_indexed)
        most_compact = least_dense = 0;
    else if (size->links > most_compact)
        most_compact = MOST_UNINDEXED_LINKS;
    if (H5Pset_obj_track_times(creation, false) < 0 ||
        H5Pset_link_phase_change(creation, most_compact, least_dense) < 0)
        return -1;
    if (size->attribute_bytes > FEW_ATTRIBUTES_BYTES &&
        H5Pset_attr_phase_change(creation, MOST_UNINDEXED_ATTRIBUTES, MOST_UNINDEXED_ATTRIBUTES) <
            0)
        return -1;
    return H5Pset_est_link_info(creation, (unsigned)links, (unsigned)howmany(bytes, links));
}

herr_t minimize_dataset_header(hid_t creation)
{
    if (H5Pset_obj_track_times(creation, false) < 0)
        return -1;
    return H5Pset_dset_no_attrs_hint(creation, true);
}
