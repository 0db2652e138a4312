#include "h5tools/analysis/notes.h"

#include "h5tools/analysis/flags/wording.h"
#include "h5tools/slurm/node_ranges.h"
#include "h5tools/slurm/step_names.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* A job of a thousand short steps gets no thousand notes. */
#define MOST_NOTES_OF_A_KIND 8U
/* A smaller estimate changes no decision. */
#define LEAST_ESTIMATED_SHARE 0.1
#define LEAST_ESTIMATED_SECONDS 1.0

static const struct {
    const char *name, *title;
} kinds[NOTE_KIND_COUNT] = {
    [NOTE_RUNNING] = {"running", "The job is running"},
    [NOTE_MISSING] = {"missing", "Part of the job is missing"},
    [NOTE_REQUEUED] = {"requeued", "The job ran more than once"},
    [NOTE_SUSPENDED] = {"suspended", "The job was suspended"},
    [NOTE_ADDED_CPUS] = {"added-cpus", "Slurm gave the job more CPUs than it asked for"},
    [NOTE_CPU_TOTAL] = {"cpu-total", "Accounting's CPU time is impossible"},
    [NOTE_UNPROFILED] = {"unprofiled", "The job was not profiled"},
    [NOTE_COMMANDS] = {"commands", "Only commands under h5prof record are counted"},
    [NOTE_PAGE_CACHE] = {"page-cache", "Memory includes the page cache"},
    [NOTE_DOUBTFUL_MEMORY] = {"doubtful-memory", "The peak of memory is in doubt"},
    [NOTE_ZERO_GPU] = {"zero-gpu", "A GPU may have been idle"},
    [NOTE_OUTLIER] = {"outlier", "Some jobs stand out"},
    [NOTE_UNSAMPLED] = {"unsampled", "A step has no task samples"},
    [NOTE_ESTIMATE] = {"estimate", "CPU time is not fully measured"},
    [NOTE_ALLOCATION] = {"allocation", "CPU efficiency is unknown"},
    [NOTE_GPU] = {"gpu", "GPU use is not fully recorded"},
    [NOTE_ENERGY] = {"energy", "The energy figure does not cover whole nodes"},
    [NOTE_GARBAGE] = {"garbage", "Some values were left out"},
};

static const char *const causes[GAP_CAUSE_COUNT] = {
    [GAP_UNREADABLE] = "the file is unreadable, as when a step is running or its node died",
    [GAP_UNFINISHED] =
        ("no samples have been written; the step is running, or died, or ended before "
         "its first sample"),
    [GAP_DIED] =
        "the file has no samples; the node died, or its tasks ended before their first sample",
    [GAP_ABSENT] = "the file is missing",
    [GAP_ABSENT_STEP] = "all its files are missing, or it was not profiled",
    [GAP_ONLY_WAITED] =
        ("the samples show almost no work, and there is no other step. The script may have slept, "
         "run short processes, or started steps whose files are missing; add --sacct to find out"),
    [GAP_UNPROFILED] = "the file has no samples of its tasks",
    [GAP_CUT_SHORT] = "the profile was cut short, as when a node dies",
    [GAP_SILENT] = "the journal has fallen behind, so the node has died or its writes are late",
    [GAP_LOST_ROWS] = "some samples were dropped, since the file system did not take them in time",
    [GAP_TOO_SHORT] = "the step ended before its tasks' first sample",
};

const char *note_name(enum note_kind kind)
{
    return kinds[kind].name;
}

const char *note_title(enum note_kind kind)
{
    return kinds[kind].title;
}

bool notes_add(struct notes *notes, enum note_kind kind, char *text, struct error *error)
{
    if (text && array_push(notes, ((struct note){kind, text}), error))
        return true;
    free(text);
    return false;
}

bool notes_have(const struct notes *notes, enum note_kind kind)
{
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].kind == kind)
            return true;
    return false;
}

void notes_free(struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->items[i].text);
    array_free(notes);
}

/* How many gaps from `first` on make one sentence. */
static size_t count_alike(const struct gaps *gaps, size_t first)
{
    const struct gap *const gap = &gaps->all.items[first];
    size_t count = 1;
    while (gap->is_node_named && first + count < gaps->all.count && gap[count].is_node_named &&
           gap[count].cause == gap->cause && strcmp(gap[count].step, gap->step) == 0)
        count++;
    return count;
}

static char *describe_gaps(const struct gap *gaps, size_t count, const struct usage *usage,
                           struct error *error)
{
    if (gaps->cause == GAP_UNRECORDED)
        return copy_text("The job ran more than was recorded here: on other nodes, through srun, "
                         "elsewhere in its "
                         "script, or in a process that outlived its command. Put 'h5prof record "
                         "--' before each command, and after srun or mpirun.",
                         error);
    const int64_t start = usage->outline.span.start;
    int64_t until = 0;
    for (size_t i = 0; i < count; i++)
        until = MAX(until, gaps[i].until);
    char end[160] = "";
    if (until && start)
        snprintf(end, sizeof end, " Its samples end %s into the job, at %s.",
                 human_duration((double)MAX(until - start, 0)).text,
                 human_date(clock_time(&usage->pauses, until)).text);
    const char **const names = allocate(count, sizeof *names, error);
    for (size_t i = 0; names && i < count; i++)
        names[i] = gaps[i].node;
    char *const ranges = names && count > 1 ? node_ranges(names, count) : NULL;
    const char *const nodes = count > 1 ? ranges : gaps->node;
    char *const text =
        format_text(error, "Step %s%s%s: %s.%s", step_title(gaps->step), nodes ? " on " : "",
                    nodes ? nodes : "", causes[gaps->cause], end);
    free(ranges);
    free(names);
    return text;
}

static bool note_gaps(const struct usage *usage, enum note_kind kind, struct notes *notes,
                      struct error *error)
{
    const struct gaps *const gaps = &usage->gaps;
    size_t sentences = 0;
    for (size_t first = 0, count; first < gaps->all.count; first += count) {
        const struct gap *const gap = &gaps->all.items[first];
        count = count_alike(gaps, first);
        if (gap->cause != GAP_RUNNING &&
            (gap->cause == GAP_TOO_SHORT) == (kind == NOTE_UNSAMPLED) &&
            ++sentences <= MOST_NOTES_OF_A_KIND &&
            !notes_add(notes, kind, describe_gaps(gap, count, usage, error), error))
            return false;
    }
    return sentences <= MOST_NOTES_OF_A_KIND ||
           notes_add(notes, kind,
                     format_text(error, "Further notes of this kind, not shown: %zu.",
                                 sentences - MOST_NOTES_OF_A_KIND),
                     error);
}

static bool note_running(const struct usage *usage, struct notes *notes, struct error *error)
{
    const int64_t until = clock_time(&usage->pauses, usage->outline.span.end);
    return !usage_is_running(usage) ||
           notes_add(notes, NOTE_RUNNING,
                     format_text(error,
                                 "The job is still running, unless its nodes have died. %s%s.",
                                 until ? "The figures go up to its last sample, at "
                                       : "It has no samples yet",
                                 until ? human_date(until).text : ""),
                     error);
}

static bool note_earlier_run(const struct usage *usage, struct notes *notes, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    const char *const backup = outline->earlier_run_file;
    const bool is_dated = outline->earlier_span.end != 0;
    char steps[sizeof(struct phrase) + 128] = "";
    if (outline->earlier_steps.count > 0)
        snprintf(steps, sizeof steps, " The profile also holds %s of an earlier run%s%s.",
                 name_list_phrase(&outline->earlier_steps, "step", "steps").text,
                 is_dated ? ", up to " : "",
                 is_dated ? human_date(outline->earlier_span.end).text : "");
    return !usage_was_requeued(usage) ||
           notes_add(
               notes, NOTE_REQUEUED,
               format_text(
                   error,
                   "The job was requeued, and the figures leave out its earlier runs.%s%s%s%s",
                   steps, backup ? " " : "", backup ? backup : "",
                   backup ? " holds an earlier one." : ""),
               error);
}

static bool note_page_cache(const struct outline *outline, const struct thresholds *thresholds,
                            struct notes *notes, struct error *error)
{
    bool matters = false;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        matters |= task->counts_page_cache &&
                   task->rise.to - task->rise.from >= thresholds->of[MIN_GROWTH] &&
                   task->io_bytes >= thresholds->of[MIN_GROWTH];
    }
    return !matters ||
           notes_add(
               notes, NOTE_PAGE_CACHE,
               copy_text("This site counts the page cache as a task's memory, so memory rises as "
                         "files are read and written. A rise of that size is not a leak.",
                         error),
               error);
}

static bool note_nodes_left_out(const struct usage *usage, struct notes *notes, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    return usage->gaps.doubtful_nodes.count == 0 || job->is_held_exact ||
           isnan(job->cpu_seconds_used) ||
           notes_add(notes, NOTE_ESTIMATE,
                     copy_text("The CPU time, mean and efficiency leave out each node that lacks "
                               "samples. Curves show all the samples that there are.",
                               error),
                     error);
}

static bool note_estimate(const struct usage *usage, struct notes *notes, struct error *error)
{
    const double used = usage->summary.cpu_seconds_used, sampled = usage->cpu_seconds_sampled;
    if (isnan(used) && usage->outline.has_series[SERIES_KIND_TASKS] && usage->gaps.all.count == 0)
        return notes_add(
            notes, NOTE_ESTIMATE,
            copy_text("CPU use is unknown: Slurm measures neither a task's first nor its "
                      "last interval, and too little of this job lies between them.",
                      error),
            error);
    return !(used - sampled > fmax(LEAST_ESTIMATED_SHARE * used, LEAST_ESTIMATED_SECONDS)) ||
           notes_add(
               notes, NOTE_ESTIMATE,
               format_text(error,
                           "The samples hold %s of CPU time. With the intervals that Slurm did not "
                           "measure estimated from their neighbours, the total is %s.",
                           human_seconds(sampled).text, human_seconds(used).text),
               error);
}

static bool note_allocation(const struct usage *usage, struct notes *notes, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    return !job->outran_steps || usage->outline.is_of_commands ||
           notes_add(notes, NOTE_ALLOCATION,
                     format_text(
                         error,
                         "The job kept %.1f CPUs busy, though its steps list only %.1f, as happens "
                         "under mpirun. Only accounting (--sacct) tells how many it held.",
                         job->cpu_seconds_used / job->duration,
                         job->cpu_seconds_held / job->duration),
                     error);
}

static bool note_gpus(const struct usage *usage, struct notes *notes, struct error *error)
{
    const char *const texts[] = {
        [GPU_NOT_RECORDED] = usage->facts.gpus > 0
                                 ? "The job held GPUs, but their use was not recorded. They may "
                                   "have been busy while its CPUs waited."
                                 : NULL,
        [GPU_MEMORY_ONLY] = "GPU memory was in use while GPU use read 0. Either the GPU was idle, "
                            "or it is a MIG device, whose use Slurm does not measure.",
        [GPU_PARTLY_RECORDED] = "Some tasks' GPU use was not recorded, so the GPU figures are "
                                "lower bounds.",
        [GPU_RECORDED] = NULL,
    };
    const char *const text = texts[usage->summary.gpu_coverage];
    const bool reads_zero = usage->summary.gpu_coverage == GPU_MEMORY_ONLY;
    return !text ||
           notes_add(notes, reads_zero ? NOTE_ZERO_GPU : NOTE_GPU, copy_text(text, error), error);
}

static bool note_energy(enum power_scope scope, struct notes *notes, struct error *error)
{
    return scope < POWER_GPU ||
           notes_add(
               notes, NOTE_ENERGY,
               copy_text(scope == POWER_GPU
                             ? "The energy is that of the nodes' GPUs, other jobs' GPUs included."
                             : "The energy is that of each node's first sensor, since none is "
                               "labelled as the whole node's.",
                         error),
               error);
}

bool notes_write(const struct usage *usage, const struct thresholds *thresholds,
                 struct notes *notes, struct error *error)
{
    return note_running(usage, notes, error) && note_gaps(usage, NOTE_MISSING, notes, error) &&
           note_earlier_run(usage, notes, error) &&
           notes_explain_figures(usage, thresholds, notes, error) &&
           note_page_cache(&usage->outline, thresholds, notes, error) &&
           note_gaps(usage, NOTE_UNSAMPLED, notes, error) && note_estimate(usage, notes, error) &&
           note_nodes_left_out(usage, notes, error) && note_allocation(usage, notes, error) &&
           note_gpus(usage, notes, error) &&
           note_energy(usage->summary.energy_scope, notes, error) &&
           (usage->garbage == 0 ||
            notes_add(notes, NOTE_GARBAGE,
                      format_text(error, "The figures leave out %" PRIu64 " impossible value%s.",
                                  usage->garbage, usage->garbage == 1 ? "" : "s"),
                      error));
}
