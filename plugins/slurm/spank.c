/*
 * The recorder as a SPANK plugin, which learns what the job is and what it holds on this node. It
 * asks only what slurmstepd already knows, and leaves out whatever it cannot find for sure.
 */
#include "plugins/slurm/profile_plugin.h"
#include "plugins/slurm/recording.h"
#include "plugins/slurm/site.h"

#include <errno.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
#pragma GCC visibility pop

#define MOST_TEXT 4096
#define BYTES_PER_MEGABYTE (1 << 20)

/* The release whose spank.h numbered the items that we ask for. */
EXPORTED extern const uint32_t h5prof_spank_version;
const uint32_t h5prof_spank_version = SLURM_VERSION_NUMBER;

static void add_number(const char *name, int64_t number)
{
    recording_add_fact(&(struct journal_attribute){name, JOURNAL_INT64, number, NULL});
}

/* Fails for a value that is too long, too. */
static bool get_variable(spank_t spank, const char *variable, char text[MOST_TEXT])
{
    return spank_getenv(spank, variable, text, MOST_TEXT) == ESPANK_SUCCESS && *text;
}

static void add_text_variable(spank_t spank, const char *name, const char *variable)
{
    char text[MOST_TEXT];
    if (get_variable(spank, variable, text))
        recording_add_fact(&(struct journal_attribute){name, JOURNAL_TEXT, 0, text});
}

/* Moves `*text` past a number. Returns -1 if there is none. */
static int64_t take_count(char **text)
{
    if (**text < '0' || **text > '9')
        return -1;
    errno = 0;
    const long long count = strtoll(*text, text, 10);
    return errno ? -1 : count;
}

static void add_number_variable(spank_t spank, const char *name, const char *variable)
{
    char text[MOST_TEXT], *rest = text;
    const int64_t number = get_variable(spank, variable, text) ? take_count(&rest) : -1;
    if (number >= 0 && !*rest)
        add_number(name, number);
}

static void add_memory(spank_t spank, const char *name, spank_item_t item)
{
    uint64_t megabytes = 0; /* Also where the site does not allocate memory. */
    if (spank_get_item(spank, item, &megabytes) == ESPANK_SUCCESS && megabytes > 0 &&
        megabytes <= INT64_MAX / BYTES_PER_MEGABYTE)
        add_number(name, (int64_t)megabytes * BYTES_PER_MEGABYTE);
}

static void add_array_facts(spank_t spank)
{
    uint32_t job = 0, task = 0;
    if (spank_get_item(spank, S_JOB_ARRAY_ID, &job) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_ARRAY_TASK_ID, &task) == ESPANK_SUCCESS && job > 0 &&
        task < UINT32_MAX - 1) {
        add_number("Array Job", job);
        add_number("Array Task", task);
    }
}

static void add_facts(spank_t spank)
{
    add_text_variable(spank, "Job Name", "SLURM_JOB_NAME");
    add_text_variable(spank, "Job Account", "SLURM_JOB_ACCOUNT");
    /* In a heterogeneous job these may be of another component, or of them all. */
    char components[MOST_TEXT];
    if (!get_variable(spank, "SLURM_HET_SIZE", components)) {
        add_text_variable(spank, "Job Partition", "SLURM_JOB_PARTITION");
        add_text_variable(spank, "Job Node List", "SLURM_JOB_NODELIST");
        add_text_variable(spank, "Job CPUs per Node", "SLURM_JOB_CPUS_PER_NODE");
    }
    add_number_variable(spank, "Job Start Time", "SLURM_JOB_START_TIME");
    add_number_variable(spank, "Job End Time", "SLURM_JOB_END_TIME");
    add_number_variable(spank, "Step GPUs", "SLURM_GPUS_ON_NODE");
    add_memory(spank, "Job Memory Bytes", S_JOB_ALLOC_MEM);
    add_memory(spank, "Step Memory Bytes", S_STEP_ALLOC_MEM);
    add_array_facts(spank);

    char *text = NULL;
    if (spank_get_item(spank, S_SLURM_VERSION, &text) == ESPANK_SUCCESS && text)
        recording_add_fact(&(struct journal_attribute){"Slurm Version", JOURNAL_TEXT, 0, text});
}

int slurm_spank_init(spank_t spank, int argc, char *argv[])
{
    if (!h5prof_knows_slurm || spank_remote(spank) != 1)
        return 0;
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], SYNC_ARGUMENT, strlen(SYNC_ARGUMENT)) == 0)
            recording_set_interval(argv[i] + strlen(SYNC_ARGUMENT));
        else
            host_log(LOG_AS_NOTICE, "ignoring an unknown argument in plugstack.conf", 0);
    }
    if (SLURM_RELEASE(plugin_version) == SLURM_RELEASE(h5prof_spank_version))
        add_facts(spank);
    else
        host_log(LOG_AS_NOTICE, "not recording the job's facts: built for another Slurm", 0);
    return 0;
}
