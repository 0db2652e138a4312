/* The Slurm process that has loaded us: its own HDF5 plugin, and its log. */
#ifndef PLUGINS_SLURM_HOST_H
#define PLUGINS_SLURM_HOST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

/* Slurm's acct_gather_profile_hdf5.so. Its functions have these names after a prefix. */
struct slurm_plugin {
    void *library;
    uint32_t version;
    int (*init)(void);
    void (*fini)(void); /* Before 25.11 it returns an int, which is always 0. */
    void (*conf_options)(void **options, int *count);
    void (*conf_set)(void *table);
    void (*conf_values)(void *list);
    void (*get)(int item, void *value);
    int (*node_step_start)(void *step);
    int (*task_start)(uint32_t task);
    void (*child_forked)(void);
    int64_t (*create_group)(const char *name);
    int (*create_dataset)(const char *name, int64_t parent, void *fields);
    int (*add_sample_data)(int table, void *row, time_t time);
    int (*task_end)(pid_t task);
    int (*node_step_end)(void);
    bool (*is_active)(uint32_t series);
};

bool slurm_plugin_load(struct slurm_plugin *plugin);

/* Sets the pointer at `pointer` to a library's function or variable. Returns false if it is NULL.
 */
bool find_symbol(void *library, const char *name, void *pointer);

enum log_level {
    LOG_AS_NOTICE, /* To the node's log. */
    LOG_AS_ERROR,  /* Slurm copies it to the step's standard error. */
};

/* `cause` is an errno, or 0. */
void host_log(enum log_level level, const char *text, int cause);

#endif
