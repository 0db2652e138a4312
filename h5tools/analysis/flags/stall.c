/* stall: from some moment to the end, no task computed, moved data or kept a GPU busy. */
#include "h5tools/analysis/flags/judges.h"

#include <math.h>

/* A task is working if it is above either this load, or this share of the job's usual load. */
#define WORKING_LOAD 0.05
#define SHARE_OF_WORKING_LOAD 0.1
#define WORKING_IO_RATE (100.0 * 1024.0)
/* Less CPU time than this is start-up, so the work never began. */
#define LEAST_CPU_SECONDS 5.0
#define SHORTEST_STALL 60.0
/*
 * Brief activity, as from a watchdog or from the job's clean-up, does not end a stall if it stays
 * within these shares of the stall's time and of the job's work.
 */
#define BLIP_SHARE_OF_STALL 0.05
#define BLIP_SHARE_OF_WORK 0.02

/* The first bin of the quiet end, or ACTIVITY_BINS if there is none. */
static size_t find_quiet_end(const struct activity *activity)
{
    double cpu = 0, squares = 0, io = 0, gpu = 0;
    for (size_t bin = 0; bin < ACTIVITY_BINS; bin++) {
        cpu += activity->cpu_seconds[bin];
        squares += activity->cpu_seconds[bin] * activity->cpu_seconds[bin];
        io += activity->io_bytes[bin];
        gpu += activity->gpu_seconds[bin];
    }
    if (cpu + gpu < LEAST_CPU_SECONDS)
        return ACTIVITY_BINS;
    /* Weighting each bin by its own work gives the job's usual load, leaving out the quiet bins. */
    const double working_cpu =
        fmin(WORKING_LOAD * activity->bins.width, SHARE_OF_WORKING_LOAD * squares / cpu);

    size_t start = ACTIVITY_BINS;
    double blips = 0, blip_cpu = 0, blip_io = 0;
    for (size_t bin = ACTIVITY_BINS; bin-- > 0;) {
        if (activity->gpu_seconds[bin] >= WORKING_LOAD * activity->bins.width)
            return start;
        const bool computes = activity->cpu_seconds[bin] >= working_cpu;
        const bool moves_data = activity->io_bytes[bin] >= WORKING_IO_RATE * activity->bins.width;
        if (!computes && !moves_data) {
            if (blips <= BLIP_SHARE_OF_STALL * (double)(ACTIVITY_BINS - bin))
                start = bin;
            continue;
        }
        blips++;
        blip_cpu += computes ? activity->cpu_seconds[bin] : 0;
        blip_io += moves_data ? activity->io_bytes[bin] : 0;
        if (blip_cpu > BLIP_SHARE_OF_WORK * cpu || blip_io > BLIP_SHARE_OF_WORK * io)
            return start;
    }
    return ACTIVITY_BINS;
}

bool judge_stall(const struct usage *usage, const struct thresholds *thresholds,
                 struct findings *findings, struct error *error)
{
    const struct activity *const activity = &usage->activity;
    const struct job_summary *const job = &usage->summary;
    const size_t start = find_quiet_end(activity);
    const double quiet = round((double)(ACTIVITY_BINS - start) * activity->bins.width);
    const double share = quiet / job->duration;
    if (start == ACTIVITY_BINS || job->gpu_coverage == GPU_MEMORY_ONLY ||
        quiet < fmin(SHORTEST_STALL, thresholds->of[MIN_DURATION]) ||
        !(share >= thresholds->of[FLAG_STALL]) ||
        accounting_refutes_waste(usage, share * job->cpu_seconds_held))
        return true;
    const double stopped =
        round((double)activity->bins.start - job->start + (double)start * activity->bins.width);
    struct finding finding = {
        .flag = FLAG_STALL,
        .evidence = format_text(
            error, "Work stopped after %s, and no task worked for the last %s (%s of the run).",
            human_seconds(stopped).text, human_seconds(quiet).text, human_share(share).text),
        .numbers = {{"stopped_after_seconds", stopped},
                    {"stalled_seconds", quiet},
                    {"stalled_fraction", share}},
        .cpu_seconds_at_stake = share * job->cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}
