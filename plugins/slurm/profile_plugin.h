/* What Slurm looks up in a profile plugin. */
#ifndef PLUGINS_SLURM_PROFILE_PLUGIN_H
#define PLUGINS_SLURM_PROFILE_PLUGIN_H

#include "plugins/slurm/host.h"

EXPORTED extern const char plugin_name[], plugin_type[];
EXPORTED extern uint32_t plugin_version;

EXPORTED int init(void);
EXPORTED int fini(void);
EXPORTED void acct_gather_profile_p_conf_options(void **options, int *count);
EXPORTED void acct_gather_profile_p_conf_set(void *table);
EXPORTED void acct_gather_profile_p_conf_values(void *list);
EXPORTED void acct_gather_profile_p_get(int item, void *value);
EXPORTED bool acct_gather_profile_p_is_active(uint32_t series);
EXPORTED int acct_gather_profile_p_node_step_start(void *step);
EXPORTED int acct_gather_profile_p_task_start(uint32_t task);
EXPORTED void acct_gather_profile_p_child_forked(void);
EXPORTED int64_t acct_gather_profile_p_create_group(const char *name);
EXPORTED int acct_gather_profile_p_create_dataset(const char *name, int64_t parent, void *fields);
EXPORTED int acct_gather_profile_p_add_sample_data(int table, void *row, time_t time);
EXPORTED int acct_gather_profile_p_task_end(pid_t task);
EXPORTED int acct_gather_profile_p_node_step_end(void);

#endif
