/*
 * The recorder as Slurm sees it: a profile plugin that passes each call on to Slurm's own HDF5
 * plugin. It claims that plugin's version as its own, so it needs no rebuild when Slurm is
 * upgraded, and it leaves the options and Slurm's private structures to that plugin, unread.
 */
#include "plugins/slurm/profile_plugin.h"

#include "plugins/slurm/recording.h"
#include "plugins/slurm/site.h"
#include "plugins/slurm/step_meter.h"

#include <stdatomic.h>

const char plugin_name[] = "h5prof recorder";
const char plugin_type[] = RECORDER_TYPE;
/* This stays 0 if Slurm's HDF5 plugin cannot be loaded, so that Slurm refuses the recorder too. */
uint32_t plugin_version;

static struct slurm_plugin slurm;
/* If plugstack.conf names the recorder too, Slurm starts and stops it twice. */
static atomic_int start_count;
static atomic_bool has_started_task;

/* Slurm reads the version before it calls anything. */
__attribute__((constructor)) static void load(void)
{
    if (slurm_plugin_load(&slurm))
        plugin_version = slurm.version;
    else
        host_log(LOG_AS_NOTICE, "cannot load Slurm's " SLURM_PLUGIN_FILE, 0);
}

int init(void)
{
    if (!slurm.library)
        return -1;
    return start_count++ == 0 ? slurm.init() : 0;
}

int fini(void)
{
    if (slurm.library && --start_count == 0) {
        recording_end_if_open(&slurm);
        slurm.fini();
    }
    return 0;
}

void acct_gather_profile_p_conf_options(void **options, int *count)
{
    slurm.conf_options(options, count);
}

void acct_gather_profile_p_conf_set(void *table)
{
    slurm.conf_set(table);
}

void acct_gather_profile_p_conf_values(void *list)
{
    slurm.conf_values(list);
}

void acct_gather_profile_p_get(int item, void *value)
{
    slurm.get(item, value);
}

bool acct_gather_profile_p_is_active(uint32_t series)
{
    return slurm.is_active(series);
}

/*
 * After the earliest failures of a launch, slurmstepd exits without even calling fini(). An exit
 * once tasks have started is another matter: the step is cut short, and its journal must show that.
 */
static void end_failed_launch(void)
{
    if (!has_started_task)
        recording_end_if_open(&slurm);
}

int acct_gather_profile_p_node_step_start(void *step)
{
    const int answer = recording_start(&slurm, step);
    /* HDF5 has registered its own handler by now, so this one runs while HDF5 still works. */
    atexit(end_failed_launch);
    return answer;
}

int acct_gather_profile_p_task_start(uint32_t task)
{
    has_started_task = true;
    return slurm.task_start(task);
}

void acct_gather_profile_p_child_forked(void)
{
    slurm.child_forked();
}

int64_t acct_gather_profile_p_create_group(const char *name)
{
    return recording_add_group(&slurm, name);
}

int acct_gather_profile_p_create_dataset(const char *name, int64_t parent, void *fields)
{
    return recording_add_table(&slurm, name, parent, fields);
}

int acct_gather_profile_p_add_sample_data(int table, void *row, time_t time)
{
    return recording_add_row(&slurm, table, row, time);
}

int acct_gather_profile_p_task_end(pid_t task)
{
    step_meter_look();
    return slurm.task_end(task);
}

int acct_gather_profile_p_node_step_end(void)
{
    return recording_end(&slurm);
}
