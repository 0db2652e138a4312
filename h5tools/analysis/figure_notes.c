/* The notes that say why a job's time, CPUs or memory are not what its user would expect. */
#include "h5tools/analysis/notes.h"

#include "h5tools/analysis/commands.h"
#include "h5tools/analysis/flags/wording.h"
#include "h5tools/analysis/memory_peak.h"

#include <inttypes.h>

static bool note_unprofiled(const struct usage *usage, struct notes *notes, struct error *error)
{
    return usage->summary.is_profiled ||
           notes_add(
               notes, NOTE_UNPROFILED,
               format_text(error,
                           "The job was not profiled%s. For a profile, submit it with "
                           "--profile=task; 'h5prof doctor' says whether this site allows that.",
                           *usage->facts.state
                               ? ", or its profile is elsewhere, so these are accounting's figures"
                               : ""),
               error);
}

/* The summary at the end of a command cannot know what its script does next. */
static bool note_commands(const struct usage *usage, struct notes *notes, struct error *error)
{
    const size_t count = usage->outline.steps.count;
    return !commands_are_in_script(&usage->outline, &usage->facts) || usage->gaps.has_loss ||
           notes_add(
               notes, NOTE_COMMANDS,
               format_text(error,
                           "This profile has %zu recorded command%s. The figures and advice leave "
                           "out whatever the script runs later, or records into another file.",
                           count, count == 1 ? "" : "s"),
               error);
}

static bool note_suspension(const struct job_summary *job, struct notes *notes, struct error *error)
{
    return !(job->suspended > 0) ||
           notes_add(notes, NOTE_SUSPENDED,
                     format_text(error,
                                 "The job was suspended for %s. No figure or curve includes that "
                                 "time.",
                                 human_duration(job->suspended).text),
                     error);
}

/* The note explains a low efficiency. A job that used what it was given needs none. */
static bool note_added_cpus(const struct usage *usage, const struct thresholds *thresholds,
                            struct notes *notes, struct error *error)
{
    const struct job_facts *const facts = &usage->facts;
    return !usage_got_more_cpus(usage) ||
           !(usage->summary.cpu_efficiency < thresholds->of[FLAG_LOW_CPU]) ||
           notes_add(notes, NOTE_ADDED_CPUS,
                     format_text(error,
                                 "The job asked for %" PRId64 " CPU%s and was given %" PRId64
                                 ", because %s. It used %s of what it asked for.",
                                 facts->requested_cpus, facts->requested_cpus == 1 ? "" : "s",
                                 facts->cpus,
                                 facts->is_exclusive
                                     ? "--exclusive takes whole nodes"
                                     : "Slurm hands out whole cores with all their threads, or "
                                       "whole nodes as under --exclusive",
                                 human_share(usage_efficiency_of_request(usage)).text),
                     error);
}

static bool note_cpu_total(const struct usage *usage, struct notes *notes, struct error *error)
{
    const struct job_facts *const facts = &usage->facts;
    return !usage->is_cpu_total_impossible ||
           notes_add(notes, NOTE_CPU_TOTAL,
                     format_text(error,
                                 "Accounting's TotalCPU of %s is more than the job's CPUs could do "
                                 "in %s, so %s.",
                                 human_seconds((double)facts->cpu_microseconds / 1e6).text,
                                 human_duration((double)facts->elapsed).text,
                                 isnan(usage->summary.cpu_seconds_used)
                                     ? "the CPU time is unknown"
                                     : "the CPU time is that of the samples"),
                     error);
}

static bool note_doubtful_memory(const struct usage *usage, struct notes *notes,
                                 struct error *error)
{
    if (!memory_is_doubtful(usage) || usage->summary.outcome == OUTCOME_PROBABLY_OUT_OF_MEMORY)
        return true;
    if (memory_is_spike(usage))
        return notes_add(notes, NOTE_DOUBTFUL_MEMORY,
                         format_text(error,
                                     "One sample of memory, %s, is over ten times any other of its "
                                     "task, and may be wrong. The peak includes it.",
                                     human_size(usage->memory_spike).text),
                         error);
    const struct node_use node = memory_tightest_node(usage);
    return outcome_is_lack_of_memory(usage->summary.outcome) ||
           notes_add(notes, NOTE_DOUBTFUL_MEMORY,
                     format_text(error,
                                 "Memory adds up to %s on a node that had %s. Slurm counts shared "
                                 "pages once for each process, so the job may need far less.",
                                 human_size(node.peak_memory).text,
                                 human_size(node.memory_held).text),
                     error);
}

bool notes_explain_figures(const struct usage *usage, const struct thresholds *thresholds,
                           struct notes *notes, struct error *error)
{
    return note_unprofiled(usage, notes, error) && note_commands(usage, notes, error) &&
           note_suspension(&usage->summary, notes, error) &&
           note_added_cpus(usage, thresholds, notes, error) &&
           note_cpu_total(usage, notes, error) && note_doubtful_memory(usage, notes, error);
}
