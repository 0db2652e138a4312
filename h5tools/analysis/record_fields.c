#include "h5tools/analysis/record_fields.h"

const struct record_field_info record_fields[RECORD_FIELD_COUNT] = {
    [RECORD_JOB] = {"job", RECORD_INTEGER},
    [RECORD_USER] = {"user", RECORD_TEXT},
    [RECORD_START] = {"start", RECORD_TIME},
    [RECORD_DURATION] = {"duration_seconds", RECORD_REAL},
    [RECORD_NODES] = {"nodes", RECORD_INTEGER},
    [RECORD_TASKS] = {"tasks", RECORD_INTEGER},
    [RECORD_CPU_EFFICIENCY] = {"cpu_efficiency", RECORD_REAL},
    [RECORD_PEAK_MEMORY] = {"peak_memory_bytes", RECORD_INTEGER},
    [RECORD_ENERGY] = {"energy_joules", RECORD_INTEGER},
    [RECORD_TOTAL_BYTES] = {"total_bytes", RECORD_INTEGER},
    [RECORD_READ_BYTES] = {"read_bytes", RECORD_INTEGER},
    [RECORD_WRITE_BYTES] = {"write_bytes", RECORD_INTEGER},
    [RECORD_IO_FRACTION] = {"io_fraction", RECORD_REAL},
    [RECORD_STAKE] = {"cpu_hours_at_stake", RECORD_REAL},
    [RECORD_PATH] = {"path", RECORD_TEXT},
    [RECORD_FLAGS] = {"flags", RECORD_NESTED},
    [RECORD_NAME] = {"name", RECORD_TEXT},
    [RECORD_ACCOUNT] = {"account", RECORD_TEXT},
    [RECORD_PARTITION] = {"partition", RECORD_TEXT},
    [RECORD_STATE] = {"state", RECORD_TEXT},
    [RECORD_ARRAY_JOB] = {"array_job", RECORD_INTEGER},
    [RECORD_ARRAY_TASK] = {"array_task", RECORD_INTEGER},
    [RECORD_COMPLETE] = {"complete", RECORD_TRUTH},
    [RECORD_NODES_HELD] = {"nodes_held", RECORD_INTEGER},
    [RECORD_CPUS_HELD] = {"cpus_held", RECORD_INTEGER},
    [RECORD_GPUS_HELD] = {"gpus_held", RECORD_INTEGER},
    [RECORD_TIME_LIMIT] = {"time_limit_seconds", RECORD_INTEGER},
    [RECORD_REQUESTED_NODE_MEMORY] = {"requested_node_memory_bytes", RECORD_INTEGER},
    [RECORD_CPU_SECONDS_USED] = {"cpu_seconds_used", RECORD_REAL},
    [RECORD_CPU_SECONDS_HELD] = {"cpu_seconds_held", RECORD_REAL},
    [RECORD_PEAK_NODE_MEMORY] = {"peak_node_memory_bytes", RECORD_INTEGER},
    [RECORD_GPU_UTILIZATION] = {"gpu_utilization", RECORD_REAL},
    [RECORD_PEAK_GPU_MEMORY] = {"peak_gpu_memory_bytes", RECORD_INTEGER},
    [RECORD_SUGGESTION] = {"suggestion", RECORD_NESTED},
    [RECORD_ENERGY_SCOPE] = {"energy_scope", RECORD_TEXT},
    [RECORD_NOTES] = {"notes", RECORD_NESTED},
    [RECORD_CLUSTER] = {"cluster", RECORD_TEXT},
    [RECORD_MEMORY_BASIS] = {"memory_basis", RECORD_TEXT},
    [RECORD_CPU_BASIS] = {"cpu_basis", RECORD_TEXT},
    [RECORD_PROFILED] = {"profiled", RECORD_TRUTH},
    [RECORD_CPUS_REQUESTED] = {"cpus_requested", RECORD_INTEGER},
    [RECORD_SUSPENDED] = {"suspended_seconds", RECORD_INTEGER},
    [RECORD_PROGRAMS] = {"programs", RECORD_NESTED},
};

static double known_if(bool is_known, double value)
{
    return is_known ? value : (double)NAN;
}

static double number_of(const struct job_record *record, enum record_field field)
{
    const struct job_summary *const used = &record->summary;
    const struct allocation *const held = &record->allocation;
    const struct job_facts *const facts = &record->facts;
    /* clang-format off */
    switch (field) {
    case RECORD_JOB: return record->id;
    case RECORD_START: return record_start(record);
    case RECORD_DURATION: return used->duration;
    case RECORD_NODES: return known_if(used->nodes > 0, (double)used->nodes);
    case RECORD_TASKS: return known_if(used->tasks > 0, (double)used->tasks);
    case RECORD_CPU_EFFICIENCY: return used->cpu_efficiency;
    case RECORD_PEAK_MEMORY: return used->peak_memory;
    case RECORD_ENERGY: return used->energy;
    case RECORD_TOTAL_BYTES: return record->total_bytes;
    case RECORD_READ_BYTES: return used->read_bytes;
    case RECORD_WRITE_BYTES: return used->write_bytes;
    case RECORD_IO_FRACTION: return record->io_fraction;
    case RECORD_STAKE: return findings_cpu_seconds_at_stake(&record->findings) / SECONDS_PER_HOUR;
    case RECORD_ARRAY_JOB: return known_if(facts->array_job, (double)facts->array_job);
    case RECORD_ARRAY_TASK:
        return known_if(facts->array_job && facts->array_task >= 0, (double)facts->array_task);
    case RECORD_COMPLETE:
        return known_if(record->completeness != COMPLETENESS_UNKNOWN,
                        record->completeness == JOB_COMPLETE);
    case RECORD_NODES_HELD: return known_if(held->knows_nodes, held->nodes);
    case RECORD_CPUS_HELD: return known_if(held->knows_cpus, held->cpus);
    case RECORD_GPUS_HELD: return known_if(facts->knows_gpus, (double)facts->gpus);
    case RECORD_TIME_LIMIT: return facts_time_limit(facts);
    case RECORD_REQUESTED_NODE_MEMORY: return known_if(held->node_memory > 0, held->node_memory);
    case RECORD_CPU_SECONDS_USED: return used->cpu_seconds_used;
    case RECORD_CPU_SECONDS_HELD: return known_if(!used->outran_steps, used->cpu_seconds_held);
    case RECORD_PEAK_NODE_MEMORY: return used->peak_node_memory;
    case RECORD_GPU_UTILIZATION: return used->gpu_utilization;
    case RECORD_PEAK_GPU_MEMORY: return used->peak_gpu_memory;
    case RECORD_PROFILED: return used->is_profiled;
    case RECORD_CPUS_REQUESTED:
        return known_if(facts->requested_cpus > 0, (double)facts->requested_cpus);
    case RECORD_SUSPENDED: return used->suspended;
    default: return NAN;
    }
    /* clang-format on */
}

static const char *text_of(const struct job_record *record, enum record_field field)
{
    static const char *const scopes[] = {[POWER_NONE] = NULL,
                                         [POWER_NODE] = "nodes",
                                         [POWER_UNLABELLED] = "nodes or processors",
                                         [POWER_GPU] = "gpus",
                                         [POWER_PART] = "one sensor"};
    static const char *const bases[] = {
        [BASIS_NONE] = NULL, [BASIS_SAMPLED] = "sampled", [BASIS_MEASURED] = "measured"};
    /* clang-format off */
    switch (field) {
    case RECORD_USER: return record->user;
    case RECORD_CLUSTER: return record->cluster;
    case RECORD_PATH: return record->path;
    case RECORD_NAME: return record->facts.name;
    case RECORD_ACCOUNT: return record->facts.account;
    case RECORD_PARTITION: return record->facts.partition;
    case RECORD_STATE: return record->facts.state;
    case RECORD_ENERGY_SCOPE: return scopes[record->summary.energy_scope];
    case RECORD_MEMORY_BASIS: return bases[record->summary.memory_basis];
    case RECORD_CPU_BASIS: return bases[record->summary.cpu_basis];
    default: return NULL;
    }
    /* clang-format on */
}

struct record_value record_get(const struct job_record *record, enum record_field field)
{
    const double scale = record_fields[field].type == RECORD_REAL ? 1e4 : 1;
    const double number = round(number_of(record, field) * scale) / scale;
    const char *const text = text_of(record, field);
    return (struct record_value){known_if(isfinite(number), number), text && *text ? text : NULL};
}
