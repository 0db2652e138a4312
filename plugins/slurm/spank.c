/*
 * The recorder as a SPANK plugin, which learns what the job is and what it holds on this node. It
 * asks only what slurmstepd already knows, and leaves out whatever it cannot find for sure.
 *
 * It serves any release of Slurm that numbers its items as the spank.h that it was built with.
 */
#include "plugins/slurm/profile_plugin.h"
#include "plugins/slurm/recording.h"
#include "plugins/slurm/requeue.h"
#include "plugins/slurm/site.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
#pragma GCC visibility pop

#define MOST_TEXT 4096
#define BYTES_PER_MEGABYTE (1 << 20)
#define BATCH_STEP 0xfffffffbU
#define FIRST_VERSION_WITH_JOB_TIMES (23U << 16 | 2U << 8)

/* What SLURM_RESTART_COUNT was before Slurm prepared the tasks' environment. */
static int64_t inherited_restart_count;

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

/* Returns -1 unless the variable holds a whole number. */
static int64_t get_count(spank_t spank, const char *variable)
{
    char text[MOST_TEXT], *rest;
    if (!get_variable(spank, variable, text) || *text < '0' || *text > '9')
        return -1;
    errno = 0;
    const long long count = strtoll(text, &rest, 10);
    return errno || *rest ? -1 : count;
}

/* How many bytes Slurm writes in answer to an item: 4, 8, or 0 if it refuses. */
static size_t size_of_item(spank_t spank, spank_item_t item)
{
    const uint32_t untouched = 0xa5a5a5a5;
    _Alignas(uint64_t) uint32_t answer[2] = {untouched, untouched};
    uint64_t second_answer; /* Some of the items that may have taken its number give two. */
    if (spank_get_item(spank, item, answer, &second_answer) != ESPANK_SUCCESS)
        return 0;
    return answer[1] == untouched ? sizeof *answer : sizeof answer;
}

/*
 * The SPANK items that we use come at the end of a list in which numbers and pointers alternate. If
 * a release adds or removes an item before them, the sizes of the answers no longer form this
 * pattern.
 */
static bool items_are_as_built(spank_t spank)
{
    static const struct {
        spank_item_t item;
        size_t size;
    } pattern[] = {
        {S_SLURM_VERSION_MICRO, sizeof(char *)},   {S_STEP_CPUS_PER_TASK, sizeof(uint32_t)},
        {S_JOB_ALLOC_CORES, sizeof(char *)},       {S_JOB_ALLOC_MEM, sizeof(uint64_t)},
        {S_STEP_ALLOC_CORES, sizeof(char *)},      {S_STEP_ALLOC_MEM, sizeof(uint64_t)},
        {S_SLURM_RESTART_COUNT, sizeof(uint32_t)}, {S_JOB_ARRAY_ID, sizeof(uint32_t)},
        {S_JOB_ARRAY_TASK_ID, sizeof(uint32_t)},
    };
    for (size_t i = 0; i < sizeof pattern / sizeof *pattern; i++)
        if (size_of_item(spank, pattern[i].item) != pattern[i].size)
            return false;
    return true;
}

static void add_megabytes(const char *name, int64_t megabytes)
{
    if (megabytes > 0 && megabytes <= INT64_MAX / BYTES_PER_MEGABYTE)
        add_number(name, megabytes * BYTES_PER_MEGABYTE);
}

static void add_memory(spank_t spank, const char *name, spank_item_t item)
{
    uint64_t megabytes = 0; /* Also where the site does not allocate memory. */
    if (spank_get_item(spank, item, &megabytes) == ESPANK_SUCCESS)
        add_megabytes(name, (int64_t)megabytes);
}

/* Only in the batch step do these variables describe the job, and not a step of it. */
static void add_request(spank_t spank)
{
    uint32_t step = 0;
    if (spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step != BATCH_STEP)
        return;
    const int64_t cpus = get_count(spank, "SLURM_CPUS_PER_TASK");
    add_number("Job CPUs per Task", cpus > 0 ? cpus : 1);
    /* If both are set, one of them was inherited from the job that submitted this one. */
    if (get_count(spank, "SLURM_MEM_PER_NODE") < 0)
        add_megabytes("Job Memory Bytes per CPU", get_count(spank, "SLURM_MEM_PER_CPU"));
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
    const bool is_heterogeneous = get_variable(spank, "SLURM_HET_SIZE", components);
    if (!is_heterogeneous) {
        add_text_variable(spank, "Job Partition", "SLURM_JOB_PARTITION");
        add_text_variable(spank, "Job Node List", "SLURM_JOB_NODELIST");
        add_text_variable(spank, "Job CPUs per Node", "SLURM_JOB_CPUS_PER_NODE");
    }
    const int64_t gpus = get_count(spank, "SLURM_GPUS_ON_NODE");
    if (gpus >= 0)
        add_number("Step GPUs", gpus);

    char version[32];
    snprintf(version, sizeof version, "%u.%02u.%u", plugin_version >> 16,
             plugin_version >> 8 & 0xff, plugin_version & 0xff);
    recording_add_fact(&(struct journal_attribute){"Slurm Version", JOURNAL_TEXT, 0, version});

    if (!items_are_as_built(spank)) {
        host_log(LOG_AS_NOTICE, "not recording the job's memory and array: build h5prof again", 0);
        return;
    }
    add_memory(spank, "Job Memory Bytes", S_JOB_ALLOC_MEM);
    add_memory(spank, "Step Memory Bytes", S_STEP_ALLOC_MEM);
    add_array_facts(spank);
    if (!is_heterogeneous)
        add_request(spank);
}

int slurm_spank_init(spank_t spank, int argc, char *argv[])
{
    if (spank_remote(spank) != 1)
        return 0;
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], SYNC_ARGUMENT, strlen(SYNC_ARGUMENT)) == 0)
            recording_set_interval(argv[i] + strlen(SYNC_ARGUMENT));
        else
            host_log(LOG_AS_NOTICE, "ignoring an unknown argument in plugstack.conf", 0);
    }
    add_facts(spank);
    inherited_restart_count = get_count(spank, "SLURM_RESTART_COUNT");
    return 0;
}

/*
 * This runs in each task's process, and only here has Slurm set these variables. Until then they
 * are absent, or are those of the job that submitted this one.
 */
int slurm_spank_task_init(spank_t spank, int argc, char *argv[])
{
    (void)argc;
    (void)argv;
    if (plugin_version >= FIRST_VERSION_WITH_JOB_TIMES) {
        recording_send_fact(FACT_JOB_START_TIME, get_count(spank, "SLURM_JOB_START_TIME"));
        recording_send_fact(FACT_JOB_END_TIME, get_count(spank, "SLURM_JOB_END_TIME"));
    }
    /* Slurm sets it only in a restarted batch step. The item S_SLURM_RESTART_COUNT is always 0. */
    const int64_t restart_count = get_count(spank, "SLURM_RESTART_COUNT");
    if (restart_count != inherited_restart_count)
        recording_send_fact(FACT_RESTART_COUNT, restart_count);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char *argv[])
{
    (void)argc;
    (void)argv;
    int status = 0;
    if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS)
        recording_add_task_exit(status);
    return 0;
}

/* Slurm drains a node whose prolog fails, so this never does. */
int slurm_spank_job_prolog(spank_t spank, int argc, char *argv[])
{
    (void)spank;
    (void)argc;
    (void)argv;
    requeue_save_earlier_run();
    return 0;
}
