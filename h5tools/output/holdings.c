/* A function for each resource, which picks its figures from the record and words them. */
#include "h5tools/output/holdings.h"

#include "h5tools/analysis/flags/wording.h"

#include <stdarg.h>

PRINTF_LIKE(1)
static struct holding_text text_of(const char *format, ...)
{
    struct holding_text entry;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry.text, sizeof entry.text, format, arguments);
    va_end(arguments);
    return entry;
}

/* " (12%)", or nothing. */
static struct holding_text share_of(double used, double held)
{
    return held > 0 && !isnan(used) ? text_of(" (%s)", human_share(used / held).text)
                                    : text_of("%s", "");
}

static const char *at_least(bool is_lower_bound)
{
    return is_lower_bound ? "at least " : "";
}

static struct holding_text count_held(double count, bool is_known)
{
    return count > 0 ? text_of("%s%.0f", at_least(!is_known), count) : text_of("unknown");
}

/* The fewest CPUs or GPUs that could give this mean load, allowing for a small error in it. */
static double fewest_for(double mean)
{
    return fmax(ceil(mean - fmin(0.05 * mean, 0.5)), 1);
}

static struct holding of_nodes(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    const struct allocation *const held = &record->allocation;
    const bool sees_nodes = record->completeness == JOB_COMPLETE &&
                            !isnan(used->cpu_seconds_used) && !isnan(used->duration) &&
                            !used->misses_work;
    return (struct holding){
        .label = "Nodes",
        .held = count_held(held->nodes, held->knows_nodes),
        .used = !used->is_profiled ? text_of("unknown")
                : sees_nodes       ? text_of("%zu did work", used->working_nodes)
                                   : text_of("%zu in the profile", used->nodes),
        .amount = held->nodes,
        .is_lower_bound = !held->knows_nodes,
        .share = sees_nodes && held->knows_nodes ? (double)used->working_nodes / held->nodes
                                                 : (double)NAN,
    };
}

struct holding_text cpu_efficiency_text(const struct job_record *record)
{
    const double efficiency = record->summary.cpu_efficiency;
    if (isnan(efficiency))
        return text_of("%s", "");
    if (!record->summary.is_held_exact && record->completeness == JOB_INCOMPLETE)
        return text_of("%s where seen", human_share(efficiency).text);
    /* Sampled CPU time is a lower bound, so the efficiency from it cannot be called "at most". */
    if (record->summary.cpu_basis != BASIS_MEASURED)
        return text_of("%s seen", human_share(efficiency).text);
    if (record->summary.is_held_exact)
        return text_of("%s", human_share(efficiency).text);
    return text_of("at most %s", human_share(fmin(efficiency, 1)).text);
}

static struct holding of_cpus(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    const struct allocation *const held = &record->allocation;
    const double mean = record_mean_cpus(record);
    const double cpus = used->outran_steps && !held->knows_cpus ? fewest_for(mean) : held->cpus;
    const double asked = (double)record->facts.requested_cpus;
    const struct holding_text efficiency = cpu_efficiency_text(record);
    return (struct holding){
        .label = "CPUs",
        .held = held->knows_cpus && asked > 0 && asked < cpus
                    ? text_of("%.0f, asked %.0f", cpus, asked)
                    : count_held(cpus, held->knows_cpus),
        .used = isnan(mean)        ? text_of("unknown")
                : *efficiency.text ? text_of("mean %s (%s)", human_load(mean).text, efficiency.text)
                                   : text_of("mean %s", human_load(mean).text),
        .amount = cpus,
        .is_lower_bound = !held->knows_cpus,
        .share = used->is_held_exact ? used->cpu_efficiency : (double)NAN,
        .sketch = isnan(mean) || !used->is_profiled || isnan(record->sketch.cpus[0])
                      ? NULL
                      : record->sketch.cpus,
    };
}

static struct holding of_memory(const struct job_record *record)
{
    const double peak = record->summary.peak_node_memory, held = record->allocation.node_memory;
    const bool has_many = record->allocation.nodes > 1;
    const double whole = (double)record->facts.memory;
    return (struct holding){
        .label = "Memory",
        .held = held > 0    ? text_of("%s%s", human_size(held).text,
                                   has_many && !record->facts.cpu_memory ? " a node" : "")
                : whole > 0 ? text_of("%s in all", human_size(whole).text)
                            : text_of("unknown"),
        .used = isnan(peak) ? text_of("unknown")
                            : text_of("%speak %s%s%s", has_many ? "node " : "",
                                      record->summary.memory_basis == BASIS_MEASURED ? "" : "seen ",
                                      human_size(peak).text, share_of(peak, held).text),
        .amount = held,
        .share = held > 0 ? peak / held : (double)NAN,
        .sketch = isnan(peak) || !record->summary.is_profiled ? NULL : record->sketch.memory,
    };
}

static struct holding of_gpus(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    const double held = (double)record->facts.gpus, mean = used->gpu_utilization;
    const bool is_recorded = used->gpu_coverage != GPU_NOT_RECORDED;
    if (record->facts.knows_gpus && held == 0 && !is_recorded)
        return (struct holding){.share = NAN};
    const double amount = held == 0 && is_recorded ? fewest_for(or_zero(mean)) : held;
    return (struct holding){
        .label = "GPUs",
        .held = count_held(amount, held > 0),
        .used = isnan(mean)
                    ? text_of("not recorded")
                    : text_of("mean %s%s%s", at_least(used->gpu_coverage == GPU_PARTLY_RECORDED),
                              human_load(mean).text, share_of(mean, held).text),
        .amount = amount,
        .is_lower_bound = held == 0,
        .share = held > 0 ? mean / held : (double)NAN,
        .sketch = isnan(mean) ? NULL : record->sketch.gpus,
    };
}

static struct holding of_gpu_memory(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    return (struct holding){
        .label = isnan(used->peak_gpu_memory) ? NULL : "GPU memory",
        .used = text_of("peak %s%s", at_least(used->gpu_coverage == GPU_PARTLY_RECORDED),
                        human_size(used->peak_gpu_memory).text),
        .share = NAN,
    };
}

static struct holding of_time(const struct job_record *record)
{
    const double limit = facts_time_limit(&record->facts), elapsed = record->summary.elapsed;
    return (struct holding){
        .label = "Time",
        .held =
            text_of("%s", record->facts.time_limit == NO_TIME_LIMIT ? "no limit"
                                                                    : human_duration(limit).text),
        .used = text_of("%s%s", human_duration(elapsed).text, share_of(elapsed, limit).text),
        .amount = or_zero(limit),
        .share = elapsed / limit,
    };
}

struct holding holding_of(const struct job_record *record, enum resource resource)
{
    static struct holding (*const makers[RESOURCE_COUNT])(const struct job_record *) = {
        [RESOURCE_NODES] = of_nodes,           [RESOURCE_CPUS] = of_cpus,
        [RESOURCE_MEMORY] = of_memory,         [RESOURCE_GPUS] = of_gpus,
        [RESOURCE_GPU_MEMORY] = of_gpu_memory, [RESOURCE_TIME] = of_time,
    };
    return makers[resource](record);
}

struct sentence basis_sentence(const struct job_record *record)
{
    const struct job_summary *const used = &record->summary;
    const bool is_memory = used->memory_basis == BASIS_SAMPLED;
    const bool is_cpu = used->cpu_basis == BASIS_SAMPLED;
    struct sentence sentence = {""};
    if (!is_memory && !is_cpu)
        return sentence;
    const struct holding_text apart = isnan(used->sampling_interval)
                                          ? text_of("%s", "")
                                          : text_of(" %.0f s apart", used->sampling_interval);
    snprintf(sentence.text, sizeof sentence.text,
             "Seen in samples%s, which miss %s%s%s. Measure with 'h5prof record -- COMMAND' "
             "before you ask for less.",
             apart.text, is_memory ? "short peaks" : "", is_memory && is_cpu ? " and " : "",
             is_cpu ? "short processes" : "");
    return sentence;
}
