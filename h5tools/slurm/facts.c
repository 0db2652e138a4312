#include "h5tools/slurm/facts.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define AT(member) offsetof(struct job_facts, member)
#define TEXT(member) AT(member), sizeof(((struct job_facts *)NULL)->member)

/* A stored format: docs/formats/attributes.md lists these names. */
const struct fact known_facts[] = {
    {"Job Name", TEXT(name)},
    {"Job User", TEXT(user)},
    {"Job Account", TEXT(account)},
    {"Job Partition", TEXT(partition)},
    {"Job State", TEXT(state)},
    {"Failed Step State", TEXT(step_state)},
    {"Array Task", AT(array_task), 0},
    {"Array Job", AT(array_job), 0},
    {"Het Offset", AT(het_offset), 0},
    {"Het Job", AT(het_job), 0},
    {"Run Start Time", AT(start), 0},
    {"Run End Time", AT(end), 0},
    {EARLIER_RUNS_ATTRIBUTE, AT(earlier_runs), 0},
    {"Elapsed Seconds", AT(elapsed), 0},
    {"Suspended Seconds", AT(suspended), 0},
    {"CPU Microseconds", AT(cpu_microseconds), 0},
    {"Allocated Nodes", AT(nodes), 0},
    {"Allocated CPUs", AT(cpus), 0},
    {"Allocated GPUs", AT(gpus), 0},
    {"GPU Type", TEXT(gpu_type)},
    {"Time Limit Seconds", AT(time_limit), 0},
    {"Memory Bytes", AT(memory), 0},
    {"Memory Bytes per Node", AT(node_memory), 0},
    {"Memory Bytes per CPU", AT(cpu_memory), 0},
    {"Requested CPUs", AT(requested_cpus), 0},
    {"Requested CPUs per Task", AT(requested_cpus_per_task), 0},
    {"Requested Bytes per CPU", AT(requested_cpu_memory), 0},
    {"Requested Whole Nodes", AT(is_exclusive), 0},
    {"Requested Signal Seconds", AT(signal_seconds), 0},
    {"Step Names", TEXT(step_names)},
    {"Numbered Steps", AT(numbered_steps), 0},
    {"Steps Set Layout", AT(steps_set_layout), 0},
    {"Batch Peak Bytes", AT(batch_peak), 0},
    {"Extern Peak Bytes", AT(extern_peak), 0},
    {"Task Peak Bytes", AT(task_peak), 0},
    {"Step Peak Bytes", AT(step_peak), 0},
    {0},
};

int64_t fact_number(const struct job_facts *facts, const struct fact *fact)
{
    int64_t number;
    memcpy(&number, (const char *)facts + fact->offset, sizeof number);
    return number;
}

const char *fact_text(const struct job_facts *facts, const struct fact *fact)
{
    return (const char *)facts + fact->offset;
}

bool fact_is_known(const struct job_facts *facts, const struct fact *fact)
{
    switch (fact->offset) {
    case AT(array_task):
        return facts->array_job > 0;
    case AT(het_offset):
        return facts->het_job > 0;
    case AT(numbered_steps):
        return facts->knows_steps;
    case AT(gpus):
        return facts->knows_gpus;
    default:
        return fact->text_size ? *fact_text(facts, fact) != '\0' : fact_number(facts, fact) > 0;
    }
}

void fact_set_number(struct job_facts *facts, const struct fact *fact, int64_t number)
{
    memcpy((char *)facts + fact->offset, &number, sizeof number);
    facts->knows_gpus |= fact->offset == AT(gpus);
    facts->knows_steps |= fact->offset == AT(numbered_steps);
}

void fact_copy_text(char *room, size_t size, const char *text)
{
    const size_t length = utf8_prefix(text, size - 1, SIZE_MAX);
    memset(mempcpy(room, text, length), 0, size - length);
}

void fact_set_text(struct job_facts *facts, const struct fact *fact, const char *text)
{
    fact_copy_text((char *)facts + fact->offset, fact->text_size, text);
}

bool facts_are_empty(const struct job_facts *facts)
{
    const struct fact *fact = known_facts;
    while (fact->attribute && !fact_is_known(facts, fact))
        fact++;
    return !fact->attribute;
}

void facts_fill(struct job_facts *facts, const struct job_facts *other)
{
    const struct job_facts before = *facts;
    for (const struct fact *fact = known_facts; fact->attribute; fact++) {
        if (fact_is_known(&before, fact) || !fact_is_known(other, fact))
            continue;
        if (fact->text_size)
            fact_set_text(facts, fact, fact_text(other, fact));
        else
            fact_set_number(facts, fact, fact_number(other, fact));
    }
}

bool state_is_final(const char *state)
{
    /* A run that was REQUEUED is over, though its job is not. One that was RESIZED goes on. */
    static const char *const states[] = {"COMPLETED",     "FAILED",    "CANCELLED", "TIMEOUT",
                                         "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL",
                                         "DEADLINE",      "REQUEUED"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (strcmp(state, states[i]) == 0)
            return true;
    return false;
}

double facts_time_limit(const struct job_facts *facts)
{
    const int64_t limit = facts->time_limit;
    return limit > 0 && limit < NO_TIME_LIMIT ? (double)limit : (double)NAN;
}

double facts_suspended(const struct job_facts *facts)
{
    if (facts->suspended > 0)
        return (double)facts->suspended;
    if (!facts->start || !facts->end || !facts->elapsed)
        return NAN;
    const double rest = (double)facts->end - (double)facts->start - (double)facts->elapsed;
    /* Saved text has local times, so a rest of exactly an hour may be the start of summer time. */
    return rest == 3600 ? (double)NAN : rest > 1 ? rest : 0;
}

double facts_memory_per_cpu(const struct job_facts *facts)
{
    return (double)(facts->requested_cpu_memory ? facts->requested_cpu_memory : facts->cpu_memory);
}

void facts_forget_use(struct job_facts *facts)
{
    facts->elapsed = facts->suspended = facts->cpu_microseconds = 0;
    facts->batch_peak = facts->extern_peak = facts->task_peak = facts->step_peak = 0;
    facts->numbered_steps = 0;
    facts->knows_steps = false;
}

bool facts_show_timeout(const struct job_facts *facts)
{
    return strcmp(facts->state, "TIMEOUT") == 0;
}

bool facts_show_out_of_memory(const struct job_facts *facts)
{
    return strcmp(facts->state, "OUT_OF_MEMORY") == 0 ||
           strcmp(facts->step_state, "OUT_OF_MEMORY") == 0;
}

struct job_label job_label(uint32_t id, const struct job_facts *facts)
{
    struct job_label label;
    if (facts->array_job)
        snprintf(label.text, sizeof label.text, "%" PRId64 "_%" PRId64, facts->array_job,
                 facts->array_task);
    else if (facts->het_job)
        snprintf(label.text, sizeof label.text, "%" PRId64 "+%" PRId64, facts->het_job,
                 facts->het_offset);
    else
        snprintf(label.text, sizeof label.text, "%" PRIu32, id);
    return label;
}
