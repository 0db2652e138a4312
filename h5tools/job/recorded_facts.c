#include "h5tools/job/recorded_facts.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/node_groups.h"
#include "h5tools/slurm/node_list.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* Slurm ends a job without a limit after a year. */
#define YEAR_SECONDS (INT64_C(365) * 86400)
#define MOST_CPUS_ON_NODE 65535

/* NULL if it is absent. The caller frees it. */
static char *text_of(hid_t node, const char *name)
{
    struct error ignored;
    char *text = NULL;
    return attribute_read_text(node, name, &text, &ignored) ? text : NULL;
}

static void copy_text_of(hid_t node, const char *name, char *room, size_t size)
{
    char *const text = text_of(node, name);
    fact_copy_text(room, size, text ? text : "");
    free(text);
}

/* Moves past a number from 1 to `most`, or gives 0. */
static int64_t take_count(char **text, int64_t most)
{
    const long long count = isdigit((unsigned char)**text) ? strtoll(*text, text, 10) : 0;
    return count <= most ? count : 0;
}

/* "4(x2),1" is 9 CPUs on 3 nodes. It gives 0 unless the text is of this many nodes. */
static int64_t sum_cpus(char *text, int64_t nodes)
{
    for (int64_t sum = 0;; text++) {
        const int64_t cpus = take_count(&text, MOST_CPUS_ON_NODE);
        int64_t repeats = 1;
        if (strncmp(text, "(x", 2) == 0) {
            text += 2;
            repeats = take_count(&text, nodes);
            if (*text++ != ')')
                return 0;
        }
        if (cpus == 0 || repeats == 0)
            return 0;
        sum += cpus * repeats;
        nodes -= repeats;
        if (*text != ',')
            return !*text && nodes == 0 ? sum : 0;
    }
}

static void read_allocation(hid_t node, const char *name, struct job_facts *facts)
{
    struct error ignored;
    uint64_t nodes = 0;
    char *const list = text_of(node, "Job Node List"), *const cpus =
                                                           text_of(node, "Job CPUs per Node");
    if (list && node_list_check(list, &nodes, &ignored) && nodes <= MAX_GROUP_MEMBERS &&
        node_list_contains(list, name)) {
        facts->nodes = (int64_t)nodes;
        facts->cpus = cpus ? sum_cpus(cpus, facts->nodes) : 0;
    }
    free(list);
    free(cpus);
}

void recorded_facts_read(struct job *job, const struct node_step *node, struct job_facts *facts)
{
    *facts = (struct job_facts){0};
    struct error ignored;
    hid_t file;
    SCOPED hid_t group = H5I_INVALID_HID;
    if (!job_open_node(job, node, &file, &group, &ignored))
        return;
    copy_text_of(group, "Job Name", facts->name, sizeof facts->name);
    copy_text_of(group, "Job Account", facts->account, sizeof facts->account);
    copy_text_of(group, "Job Partition", facts->partition, sizeof facts->partition);
    read_allocation(group, node->name, facts);

    const int64_t cpus_per_task = node_read_fact(group, "Job CPUs per Task");
    const int64_t cpu_memory = node_read_fact(group, "Job Memory Bytes per CPU");
    facts->requested_cpus_per_task = cpus_per_task <= MOST_CPUS_ON_NODE ? MAX(cpus_per_task, 0) : 0;
    facts->requested_cpu_memory = MAX(cpu_memory, 0);

    facts->earlier_runs = MAX(node_read_fact(group, "Restart Count"), 0);

    const int64_t array_job = node_read_fact(group, "Array Job");
    const int64_t array_task = node_read_fact(group, "Array Task");
    if (array_job > 0 && array_task >= 0) {
        facts->array_job = array_job;
        facts->array_task = array_task;
    }
    const int64_t start = node_read_fact(group, "Job Start Time");
    const int64_t end = node_read_fact(group, "Job End Time");
    /*
     * The recorder of release 1.1.0, which wrote no step's start, read these two too early. For the
     * batch step, it got those of the job from within which this one was submitted.
     */
    const bool is_own =
        step_is_numbered(node->step) || node_read_fact(group, STEP_START_ATTRIBUTE) > 0;
    if (is_own && start > 0 && end > start)
        facts->time_limit = end - start < YEAR_SECONDS ? end - start : NO_TIME_LIMIT;
}
