#include "h5tools/commands/doctor/search.h"

#include "h5tools/hdf5/error.h"

#include "h5prof.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PLUGIN_NAME "libh5z_prof.so"

/* HDF5 hides why a plugin does not load, so we load it too. */
static bool load_plugin(const char *file, struct error *cause)
{
    void *const plugin = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!plugin)
        return fail(cause, "%s", dlerror());
    const void *(*get_info)(void);
    *(void **)&get_info = dlsym(plugin, "H5PLget_plugin_info");
    const H5Z_class2_t *const filter = get_info ? get_info() : NULL;
    const bool is_ours = filter && filter->id == H5PROF_FILTER_ID;
    dlclose(plugin);
    return is_ours || fail(cause, "%s is not the h5prof filter", file);
}

static enum folder_state inspect_folder(const char *path, struct error *cause)
{
    DIR *const listing = opendir(path);
    if (!listing) {
        error_set(cause, "%s", strerror(errno));
        return FOLDER_UNREADABLE;
    }
    struct stat status;
    const bool present = fstatat(dirfd(listing), PLUGIN_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0;
    closedir(listing);
    if (!present)
        return FOLDER_LACKS_PLUGIN;
    char file[PATH_MAX + sizeof PLUGIN_NAME];
    snprintf(file, sizeof file, "%s/" PLUGIN_NAME, path);
    return load_plugin(file, cause) ? FOLDER_PLUGIN_LOADS : FOLDER_PLUGIN_BROKEN;
}

static bool add_folder(struct plugin_search *search, unsigned index, struct error *error)
{
    const ssize_t length = H5PLget(index, NULL, 0);
    if (length < 0)
        return fail_hdf5(error, "cannot list HDF5's plugin folders");
    if (!array_push(&search->folders, (struct plugin_folder){0}, error))
        return false;
    struct plugin_folder *const folder = &search->folders.items[index];
    folder->path = allocate((size_t)length + 1, 1, error);
    if (!folder->path)
        return false;
    H5PLget(index, folder->path, (size_t)length + 1);
    folder->state = inspect_folder(folder->path, &folder->cause);
    return true;
}

/* Relative to the program, so that a build folder or an installation can be moved. */
static bool find_own_folder(struct plugin_folder *own, struct error *error)
{
    char program[PATH_MAX], built[2 * PATH_MAX], installed[2 * PATH_MAX], resolved[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return fail_errno(error, "cannot find this program's folder");
    const char *const bin = dirname(program);
    snprintf(built, sizeof built, "%s/../plugins", bin);
    snprintf(installed, sizeof installed, "%s/" H5PROF_PLUGINS_FROM_BIN, bin);
    const bool exists = realpath(installed, resolved) || realpath(built, resolved);
    own->path = copy_text(exists ? resolved : installed, error);
    if (own->path)
        own->state = inspect_folder(own->path, &own->cause);
    return own->path != NULL;
}

bool plugin_search_run(struct plugin_search *search, struct error *error)
{
    unsigned count, enabled;
    *search = (struct plugin_search){.from_variable = getenv("HDF5_PLUGIN_PATH") != NULL};
    if (H5PLsize(&count) < 0 || H5PLget_loading_state(&enabled) < 0)
        return fail_hdf5(error, "cannot list HDF5's plugin folders");
    search->disabled = !(enabled & H5PL_FILTER_PLUGIN);
    /* This program has the filter built in, which others do not. */
    H5Zunregister(H5PROF_FILTER_ID);
    search->found = H5Zfilter_avail(H5PROF_FILTER_ID) > 0;
    for (unsigned i = 0; i < count; i++)
        if (!add_folder(search, i, error))
            return false;
    return find_own_folder(&search->own, error);
}

void plugin_search_free(struct plugin_search *search)
{
    for (size_t i = 0; i < search->folders.count; i++)
        free(search->folders.items[i].path);
    array_free(&search->folders);
    free(search->own.path);
}

const struct plugin_folder *plugin_search_best(const struct plugin_search *search)
{
    if (search->own.state == FOLDER_PLUGIN_LOADS)
        return &search->own;
    for (size_t i = 0; i < search->folders.count; i++)
        if (search->folders.items[i].state == FOLDER_PLUGIN_LOADS)
            return &search->folders.items[i];
    return NULL;
}

char *plugin_search_mended_path(const struct plugin_search *search,
                                const struct plugin_folder *best, struct error *error)
{
    if (strchr(best->path, ':')) {
        error_set(error, "%s: HDF5 cannot search a folder with ':' in its name; move it",
                  best->path);
        return NULL;
    }
    char *path = copy_text(best->path, error);
    for (size_t i = 0; path && i < search->folders.count; i++) {
        const struct plugin_folder *const folder = &search->folders.items[i];
        /* A missing folder ends HDF5 1.10's search, for every filter. */
        if (folder->state == FOLDER_UNREADABLE || strcmp(folder->path, best->path) == 0)
            continue;
        char *const longer = format_text(error, "%s:%s", path, folder->path);
        free(path);
        path = longer;
    }
    return path;
}
