#include "h5tools/record/launch.h"

#include "h5tools/base/parse.h"
#include "h5tools/job/layout.h"
#include "h5tools/record/process.h"
#include "h5tools/slurm/names.h"
#include "plugins/slurm/measurements.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define MOST_TEXT 4096
#define MEGABYTE_SHIFT 20

static const char *text_of(const char *variable)
{
    const char *const text = getenv(variable);
    return text ? text : "";
}

/* -1 unless the variable holds a whole number. */
static int64_t count_of(const char *variable)
{
    struct error ignored;
    uint64_t count;
    return parse_unsigned(text_of(variable), 0, UINT32_MAX, &count, &ignored) ? (int64_t)count : -1;
}

/* The entry for one node in a list such as "4(x2),1". With a negative index, the one for all. */
static int64_t count_on_node(const char *variable, int64_t index)
{
    char *rest;
    for (const char *text = text_of(variable); *text; text = rest + (*rest == ',')) {
        const int64_t count = strtoll(text, &rest, 10);
        int64_t repeats = 1;
        if (rest == text || count < 1 || count > UINT16_MAX)
            break;
        if (strncmp(rest, "(x", 2) == 0) {
            repeats = MAX(strtoll(rest + 2, &rest, 10), 1);
            rest += *rest == ')';
        }
        if (index < repeats)
            return index >= 0 || !*rest ? count : -1;
        index -= repeats;
    }
    return -1;
}

/* Ranks that give the same texts get the same number. */
static uint32_t make_up_number(const char *first, const char *second, int64_t third)
{
    const uint64_t hash =
        XXH64(first, strlen(first), XXH64(second, strlen(second), (uint64_t)third));
    return FIRST_MADE_UP_NUMBER + (uint32_t)(hash % FIRST_MADE_UP_NUMBER);
}

static bool take_ranks(struct launch *launch, int64_t rank, int64_t ranks, int64_t on_node)
{
    if (rank < 0 || ranks <= rank)
        return false;
    launch->rank = (uint32_t)rank;
    launch->ranks = (uint32_t)ranks;
    launch->ranks_on_node = (uint32_t)MIN(MAX(on_node, 1), ranks);
    return true;
}

/* A shell in a step of one task, as under `srun --pty`, may record any number of commands. */
static bool is_sruns_task(void)
{
    struct process_state parent;
    const int64_t step = count_of("SLURM_STEP_ID");
    return step >= 0 && step < FIRST_MADE_UP_NUMBER &&
           (count_of("SLURM_STEP_NUM_TASKS") > 1 ||
            (process_read_identity(getppid(), &parent) && strcmp(parent.name, "slurmstepd") == 0));
}

/* mpirun comes first: under Slurm, its ranks inherit the variables of the step of its daemons. */
static void find_step(struct launch *launch)
{
    const int64_t slurms_step = count_of("SLURM_STEP_ID");
    if (take_ranks(launch, count_of("OMPI_COMM_WORLD_RANK"), count_of("OMPI_COMM_WORLD_SIZE"),
                   count_of("OMPI_COMM_WORLD_LOCAL_SIZE")) &&
        launch->ranks > 1) {
        launch->step = make_up_number(text_of("PMIX_NAMESPACE"),
                                      text_of("OMPI_MCA_orte_precondition_transports"), 0);
    } else if (getenv("MPI_LOCALNRANKS") &&
               take_ranks(launch, count_of("PMI_RANK"), count_of("PMI_SIZE"),
                          count_of("MPI_LOCALNRANKS")) &&
               launch->ranks > 1) {
        /* MPICH gives a launch no name, so Slurm's step or the node's daemon identifies it. */
        launch->step = slurms_step >= 0 ? make_up_number("", "", slurms_step)
                                        : make_up_number(launch->node, "", getppid());
    } else if (launch->is_slurms_job && is_sruns_task() &&
               take_ranks(launch, count_of("SLURM_PROCID"), count_of("SLURM_STEP_NUM_TASKS"),
                          count_on_node("SLURM_STEP_TASKS_PER_NODE", count_of("SLURM_NODEID")))) {
        launch->step = (uint32_t)slurms_step;
    } else {
        take_ranks(launch, 0, 1, 1);
        launch->step = make_up_number(launch->node, "",
                                      microseconds_on(CLOCK_REALTIME) ^ (int64_t)getpid() << 40);
    }
}

static void add_number(struct launch *launch, const char *name, enum journal_type type,
                       int64_t number)
{
    if (number >= 0)
        launch->attributes[launch->attribute_count++] =
            (struct journal_attribute){name, type, number, NULL};
}

static void add_text(struct launch *launch, const char *name, const char *text)
{
    if (*text && strlen(text) < MOST_TEXT)
        launch->attributes[launch->attribute_count++] =
            (struct journal_attribute){name, JOURNAL_TEXT, 0, text};
}

static void add_memory(struct launch *launch, bool is_script)
{
    const int64_t by_node = count_of("SLURM_MEM_PER_NODE"), by_cpu = count_of("SLURM_MEM_PER_CPU");
    const int64_t cpus =
        is_script ? count_of("SLURM_CPUS_ON_NODE") : count_on_node("SLURM_JOB_CPUS_PER_NODE", -1);
    /* If both are set, one of them was inherited from the job that submitted this one. */
    if (by_node > 0 && by_cpu < 0)
        add_number(launch, "Job Memory Bytes", JOURNAL_INT64, by_node << MEGABYTE_SHIFT);
    if (by_cpu > 0 && by_node < 0) {
        add_number(launch, "Job Memory Bytes per CPU", JOURNAL_INT64, by_cpu << MEGABYTE_SHIFT);
        if (cpus > 0 && cpus <= UINT16_MAX && by_cpu < INT64_C(1) << 27)
            add_number(launch, "Job Memory Bytes", JOURNAL_INT64, by_cpu * cpus << MEGABYTE_SHIFT);
    }
}

static void add_slurms_facts(struct launch *launch, bool is_script)
{
    add_text(launch, "Job Name", text_of("SLURM_JOB_NAME"));
    add_text(launch, "Job Account", text_of("SLURM_JOB_ACCOUNT"));
    add_number(launch, "Step GPUs", JOURNAL_INT64, count_of("SLURM_GPUS_ON_NODE"));
    add_number(launch, "Array Job", JOURNAL_INT64, count_of("SLURM_ARRAY_JOB_ID"));
    add_number(launch, "Array Task", JOURNAL_INT64, count_of("SLURM_ARRAY_TASK_ID"));
    add_number(launch, "Job Start Time", JOURNAL_INT64, count_of("SLURM_JOB_START_TIME"));
    add_number(launch, "Job End Time", JOURNAL_INT64, count_of("SLURM_JOB_END_TIME"));
    launch->job_end = MAX(count_of("SLURM_JOB_END_TIME"), 0);
    launch->restarts = MAX(count_of("SLURM_RESTART_COUNT"), 0);
    if (launch->restarts > 0)
        add_number(launch, "Restart Count", JOURNAL_INT64, launch->restarts);
    /* In a heterogeneous job, the rest may be of another component, or of them all. */
    if (getenv("SLURM_HET_SIZE"))
        return;
    add_text(launch, "Job Partition", text_of("SLURM_JOB_PARTITION"));
    add_text(launch, "Job Node List", text_of("SLURM_JOB_NODELIST"));
    add_text(launch, "Job CPUs per Node", text_of("SLURM_JOB_CPUS_PER_NODE"));
    if (is_script)
        add_number(launch, "Job CPUs per Task", JOURNAL_INT64,
                   MAX(count_of("SLURM_CPUS_PER_TASK"), 1));
    add_memory(launch, is_script);
}

static void find_node(struct launch *launch)
{
    /* MPICH 4.0 gives all ranks the SLURMD_NODENAME of mpirun, but also names each rank's node. */
    const char *const mpichs_name = text_of("MPIR_CVAR_CH3_INTERFACE_HOSTNAME");
    const char *const slurms_name = *mpichs_name ? mpichs_name : text_of("SLURMD_NODENAME");
    if (launch->is_slurms_job && *slurms_name)
        snprintf(launch->node, sizeof launch->node, "%s", slurms_name);
    else if (gethostname(launch->node, sizeof launch->node - 1) == 0)
        launch->node[strcspn(launch->node, ".")] = '\0';
    if (!*launch->node || strchr(launch->node, '/'))
        snprintf(launch->node, sizeof launch->node, "localhost");
}

void launch_describe(struct launch *launch, const char *program)
{
    const int64_t job = count_of("SLURM_JOB_ID");
    const int64_t now = microseconds_on(CLOCK_REALTIME);
    *launch = (struct launch){
        .is_slurms_job = job > 0, .start = now / 1000000, .start_microseconds = now};
    snprintf(launch->command, sizeof launch->command, "%s", basename(program));
    launch->cluster = launch->is_slurms_job ? text_of("SLURM_CLUSTER_NAME") : "";
    find_node(launch);
    find_step(launch);
    launch->job = launch->is_slurms_job ? (uint32_t)job : launch->step;
    if (!launch->is_slurms_job)
        launch->step = 0;

    const bool is_sruns = launch->is_slurms_job && launch->step < FIRST_MADE_UP_NUMBER;
    const bool is_script = !is_sruns && launch->ranks == 1;
    const int64_t cpus = count_of(is_script ? "SLURM_CPUS_ON_NODE" : "SLURM_CPUS_PER_TASK");
    struct tm local;
    strftime(launch->start_text, sizeof launch->start_text, "%a %b %d %T %Y",
             localtime_r(&(time_t){launch->start}, &local));
    add_number(launch, "Node Index", JOURNAL_INT32,
               is_sruns ? MIN(MAX(count_of("SLURM_NODEID"), 0), INT32_MAX) : 0);
    add_text(launch, NODE_NAME_ATTRIBUTE, launch->node);
    add_number(launch, "Number of Tasks", JOURNAL_INT32, MIN(launch->ranks_on_node, INT32_MAX));
    add_number(launch, "CPUs per Task", JOURNAL_INT32,
               launch->is_slurms_job ? MIN(MAX(cpus, 1), UINT16_MAX) : 1);
    add_text(launch, START_TIME_ATTRIBUTE, launch->start_text);
    add_number(launch, STEP_START_ATTRIBUTE, JOURNAL_INT64, launch->start);
    add_text(launch, COMMAND_ATTRIBUTE, *launch->command ? launch->command : "?");
    if (launch->is_slurms_job)
        add_slurms_facts(launch, is_script);
    else
        add_text(launch, "Job Name", launch->command);
}
