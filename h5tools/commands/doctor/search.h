/* Where HDF5 looks for plugins, and what it finds there. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_SEARCH_H
#define H5TOOLS_COMMANDS_DOCTOR_SEARCH_H

#include "h5tools/base/memory.h"

enum folder_state {
    FOLDER_UNREADABLE,
    FOLDER_LACKS_PLUGIN,
    FOLDER_PLUGIN_BROKEN,
    FOLDER_PLUGIN_LOADS,
};

struct plugin_folder {
    char *path;
    enum folder_state state;
    struct error cause; /* If it is unreadable or its plugin is broken. */
};

struct plugin_search {
    ARRAY(struct plugin_folder) folders; /* In HDF5's order. */
    bool from_variable;                  /* HDF5_PLUGIN_PATH has replaced HDF5's default. */
    bool disabled;                       /* By HDF5_PLUGIN_PRELOAD. */
    bool found;                          /* HDF5 itself has loaded the filter. */
    struct plugin_folder own;            /* Where the plugin that came with this program belongs. */
};

/* Unregisters the built-in filter. Free `search` whether or not this succeeds. */
bool plugin_search_run(struct plugin_search *search, struct error *error);
void plugin_search_free(struct plugin_search *search);

/* A folder whose plugin loads, or NULL. */
const struct plugin_folder *plugin_search_best(const struct plugin_search *search);

/* An HDF5_PLUGIN_PATH with `best` first, which keeps the folders that other filters may be in. */
char *plugin_search_mended_path(const struct plugin_search *search,
                                const struct plugin_folder *best, struct error *error);

#endif
