/*
 * Nothing of Slurm's is linked. Every symbol is looked up in the running process, so one binary
 * serves any release, and loads outside Slurm too.
 */
#include "plugins/slurm/host.h"

#include "plugins/slurm/site.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool find_symbol(void *library, const char *name, void *pointer)
{
    void *const symbol = dlsym(library, name);
    memcpy(pointer, &symbol, sizeof symbol);
    return symbol != NULL;
}

static bool plugin_lies_beside(const char *library, char path[PATH_MAX])
{
    const char *const slash = strrchr(library, '/');
    return slash &&
           snprintf(path, PATH_MAX, "%.*s/" SLURM_PLUGIN_FILE, (int)(slash - library), library) <
               PATH_MAX &&
           access(path, F_OK) == 0;
}

static int try_loaded_library(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    return plugin_lies_beside(library->dlpi_name, path);
}

/*
 * PluginDir is in a structure that changes with each release, so we cannot read it. But Slurm has
 * loaded its own library and other plugins by now, and its HDF5 plugin lies beside them, unless a
 * site has put it beside the recorder.
 */
static bool locate_plugin(char path[PATH_MAX])
{
    static const char within_us;
    Dl_info us;
    return (dladdr(&within_us, &us) && plugin_lies_beside(us.dli_fname, path)) ||
           dl_iterate_phdr(try_loaded_library, path);
}

bool slurm_plugin_load(struct slurm_plugin *plugin)
{
    char path[PATH_MAX];
    /* Lazily, as Slurm does: no one program has all the functions that its plugins name. */
    void *const library = locate_plugin(path) ? dlopen(path, RTLD_LAZY) : NULL;
    const uint32_t *version;
#define FIND(name) find_symbol(library, "acct_gather_profile_p_" #name, &plugin->name)
    if (!library || !find_symbol(library, "plugin_version", &version) ||
        !find_symbol(library, "init", &plugin->init) ||
        !find_symbol(library, "fini", &plugin->fini) || !FIND(conf_options) || !FIND(conf_set) ||
        !FIND(conf_values) || !FIND(get) || !FIND(node_step_start) || !FIND(task_start) ||
        !FIND(child_forked) || !FIND(create_group) || !FIND(create_dataset) ||
        !FIND(add_sample_data) || !FIND(task_end) || !FIND(node_step_end) || !FIND(is_active))
        return false;
#undef FIND
    plugin->library = library;
    plugin->version = *version;
    return true;
}

void host_log(enum log_level level, const char *text, int cause)
{
    void (*log)(const char *format, ...);
    char buffer[128];
    if (find_symbol(RTLD_DEFAULT, level == LOG_AS_ERROR ? "slurm_error" : "slurm_info", &log))
        log("h5prof: %s%s%s", text, cause ? ": " : "",
            cause ? strerror_r(cause, buffer, sizeof buffer) : "");
}
