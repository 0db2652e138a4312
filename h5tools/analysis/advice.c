#include "h5tools/analysis/advice.h"

#include "h5tools/analysis/commands.h"
#include "h5tools/analysis/memory_peak.h"

/* Margins over what the run used, and the factor on a limit that it hit. See output/sbatch.c. */
#define MEMORY_MARGIN 0.25
#define TIME_MARGIN 0.5
#define LIMIT_FACTOR 2

#define MEBIBYTE (1024.0 * 1024.0)
/* Small jobs need room for Slurm's own daemon, which no task's peak includes. */
#define LEAST_MEMORY_MARGIN (64 * MEBIBYTE)
#define LEAST_TIME_MARGIN 60.0
/* Slurm may send the signal of --signal this much earlier than it was asked to. */
#define SIGNAL_LEAD_SECONDS 60.0
/* A request stays unless the advice is this fraction of it or less, or the run used this much. */
#define WORTH_LOWERING 0.8
#define WORTH_RAISING 0.9
#define LOW_EFFICIENCY 0.4

static double round_up(double value, double step)
{
    return ceil(value / step) * step;
}

/* To a figure that a person would type, at most a quarter more. */
static double round_memory(double bytes)
{
    const double step = exp2(floor(log2(bytes)) - (bytes < 1024 * MEBIBYTE ? 2 : 3));
    return round_up(bytes, fmax(step, MEBIBYTE));
}

static double memory_for(double peak)
{
    return round_memory(peak + fmax(MEMORY_MARGIN * peak, LEAST_MEMORY_MARGIN));
}

static double round_time(double seconds)
{
    return round_up(seconds, seconds > 36000  ? 3600
                             : seconds > 7200 ? 900
                             : seconds > 1800 ? 300
                                              : 60);
}

static double time_for(double elapsed, double notice)
{
    return round_time(elapsed + fmax(TIME_MARGIN * elapsed, LEAST_TIME_MARGIN) + notice);
}

static enum restraint find_restraint(const struct usage *usage, bool is_complete)
{
    static const enum restraint by_outcome[] = {
        [OUTCOME_FAILED] = RESTRAINT_FAILED,
        [OUTCOME_KILLED] = RESTRAINT_FAILED,
        [OUTCOME_TIMEOUT] = RESTRAINT_TIMEOUT,
        [OUTCOME_PROBABLY_OUT_OF_MEMORY] = RESTRAINT_PROBABLY_OUT_OF_MEMORY,
        [OUTCOME_OUT_OF_MEMORY] = RESTRAINT_OUT_OF_MEMORY,
    };
    const enum run_outcome outcome = usage->summary.outcome;
    if (outcome > OUTCOME_COMPLETED)
        return by_outcome[outcome];
    if (usage->summary.is_profiled ? !is_complete : usage_is_running(usage))
        return RESTRAINT_INCOMPLETE;
    if (usage_was_requeued(usage))
        return RESTRAINT_REQUEUED;
    /* A run that crashed early looks like one that needed little. */
    return outcome == OUTCOME_COMPLETED ? RESTRAINT_NONE : RESTRAINT_UNKNOWN_END;
}

/* `held` is 0 if unknown. */
static double choose(double used, double needed, double held, bool may_lower)
{
    if (held > 0 && used >= WORTH_RAISING * held)
        return needed;
    return may_lower && used > 0 && (held == 0 || needed <= WORTH_LOWERING * held) ? needed : 0;
}

/* With memory by the CPU, each node has a limit of its own. */
static bool knows_each_limit(const struct usage *usage)
{
    bool knows = true;
    for (size_t i = 0; i < usage->nodes.count; i++)
        knows &= usage->nodes.items[i].memory_held > 0;
    return knows;
}

static double memory_for_node(const struct usage *usage, struct node_use node, bool may_lower)
{
    const double peak = node.peak_memory, held = node.memory_held;
    /* The kernel stops a job at its limit. Slurm's own check comes late, and so shows more. */
    if (usage->summary.outcome == OUTCOME_OUT_OF_MEMORY)
        return LIMIT_FACTOR * held;
    if (usage->summary.outcome == OUTCOME_PROBABLY_OUT_OF_MEMORY)
        return round_memory(LIMIT_FACTOR * peak);
    /* The page cache fills whatever it is given, so it is no reason to ask for more. */
    if (memory_is_doubtful(usage) ||
        (held > 0 && peak >= WORTH_RAISING * held && memory_is_cache(usage)))
        return 0;
    const double counted =
        fmax(peak + memory_beyond_peak(&usage->outline), commands_earlier_memory(&usage->outline));
    /* A job whose samples passed its limit has shown that the site does not kill by them. */
    const bool was_spared = held > 0 && counted > held && !usage->outline.is_of_commands;
    return or_zero(choose(peak, memory_for(was_spared ? peak : counted), held, may_lower));
}

static void suggest_memory(const struct usage *usage, struct suggestion *suggestion)
{
    const struct node_use node = memory_tightest_node(usage);
    const double per_cpu = facts_memory_per_cpu(&usage->facts);
    bool may_lower = suggestion->restraint == RESTRAINT_NONE &&
                     usage->summary.memory_basis == BASIS_MEASURED &&
                     !usage->facts.steps_set_layout && (per_cpu == 0 || knows_each_limit(usage));
    /* Less memory on each node is enough only if no node gets more tasks than it had. */
    const bool needs_layout =
        per_cpu == 0 && usage->allocation.nodes > 1 && suggestion->layout.tasks_per_node == 0;
    const struct layout before = may_lower && needs_layout && suggestion->layout.nodes == 0
                                     ? layout_as_it_was(usage)
                                     : (struct layout){0};
    may_lower &= !needs_layout || before.nodes > 0;
    const double memory = memory_for_node(usage, node, may_lower);
    if (before.nodes > 0 && memory > 0 && (memory < node.memory_held || node.memory_held == 0))
        suggestion->layout = before;
    suggestion->leaves_spare |= memory == 0 && memory_for_node(usage, node, true) > 0;
    if (per_cpu == 0)
        suggestion->memory = memory;
    else if (usage->summary.outcome == OUTCOME_OUT_OF_MEMORY)
        suggestion->cpu_memory = LIMIT_FACTOR * per_cpu;
    else if (memory > 0 && node.memory_held > 0)
        suggestion->cpu_memory = round_memory(per_cpu * memory / node.memory_held);
}

static double suggest_time(const struct usage *usage, const struct suggestion *suggestion)
{
    const double elapsed = usage->summary.elapsed, limit = facts_time_limit(&usage->facts);
    if (facts_show_timeout(&usage->facts))
        return round_up(LIMIT_FACTOR * (isnan(limit) ? elapsed : limit), 60);
    /* Without a batch step, the samples may cover only part of the job's time. */
    const bool is_whole_time = usage->facts.elapsed > 0 || usage->outline.batch ||
                               (usage->outline.is_of_commands && !suggestion->is_of_commands);
    /* A job that asked for a signal before its limit may stop at that signal. */
    const double notice = (double)usage->facts.signal_seconds +
                          (usage->facts.signal_seconds > 0 ? SIGNAL_LEAD_SECONDS : 0);
    const double needed = time_for(elapsed, notice);
    const double time = choose(elapsed, needed, (double)usage->facts.time_limit,
                               suggestion->restraint == RESTRAINT_NONE && is_whole_time);
    const double slowest = (elapsed + suggestion->layout.extra_seconds) / WORTH_RAISING + notice;
    return suggestion->layout.extra_seconds > 0 && slowest > (time > 0 ? time : limit)
               ? fmax(round_time(slowest), needed)
               : time;
}

struct suggestion suggest(const struct usage *usage, bool is_complete)
{
    struct suggestion suggestion = {
        .restraint = find_restraint(usage, is_complete),
        .doubles_memory = outcome_is_lack_of_memory(usage->summary.outcome),
        .is_of_element = usage->facts.array_job > 0,
        .is_of_commands = commands_are_in_script(&usage->outline, &usage->facts),
        .doubles_time = facts_show_timeout(&usage->facts),
    };
    if (suggestion.restraint == RESTRAINT_NONE)
        suggestion.layout = layout_smaller(usage);
    suggestion.leaves_spare =
        suggestion.layout.cpus_per_task == 0 && usage_efficiency_of_request(usage) < LOW_EFFICIENCY;
    suggest_memory(usage, &suggestion);
    suggestion_keep_memory(&suggestion, &usage->facts, usage->allocation.node_memory);
    suggestion.time = or_zero(suggest_time(usage, &suggestion));
    return suggestion;
}

void suggestion_keep_memory(struct suggestion *suggestion, const struct job_facts *facts,
                            double node_memory)
{
    suggestion->keeps_memory = suggestion->layout.cpus_per_task > 0 && suggestion->memory == 0 &&
                               suggestion->cpu_memory == 0;
    if (suggestion->keeps_memory) {
        suggestion->cpu_memory = facts_memory_per_cpu(facts);
        suggestion->memory = suggestion->cpu_memory > 0 ? 0 : node_memory;
    }
}

double suggestion_memory_per_cpu(const struct suggestion *suggestion)
{
    const struct layout *const layout = &suggestion->layout;
    const double shrink = layout->cpus_before > 0 ? layout->cpus_before / layout->cpus_per_task : 1;
    return round_up(suggestion->cpu_memory * shrink, MEBIBYTE);
}
