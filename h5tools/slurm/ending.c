/*
 * A job's batch or extern step closes its file when the job ends, and Slurm then kills the other
 * steps. The difficulty is a requeue: the job runs again under the same id, and the closed file of
 * one run says nothing about the next. So a closed file proves the end only of steps that began
 * while it was open, and of none while a later run's batch or extern file is open.
 */
#include "h5tools/slurm/ending.h"

#include "h5tools/slurm/names.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define EXTERN_STEP "-4"
#define OLD_EXTERN_STEP "-1"

bool step_spans_job(const char *step)
{
    return step_is_batch(step) || strcmp(step, EXTERN_STEP) == 0 ||
           strcmp(step, OLD_EXTERN_STEP) == 0;
}

void ending_note_change(struct ending_evidence *evidence, double written)
{
    evidence->last_change = fmax(evidence->last_change, written);
}

void ending_note_trace(struct ending_evidence *evidence, const char *step,
                       const struct step_trace *trace)
{
    struct job_witness *const witness =
        step_is_batch(step) ? &evidence->batch : &evidence->external;
    if (trace->is_closed) {
        const struct step_trace *const known = &witness->closed;
        if (!known->is_closed || trace->started > known->started ||
            (!(trace->started < known->started) && trace->closed_by > known->closed_by))
            witness->closed = *trace;
    } else if (isnan(trace->started)) {
        witness->has_undated_open = true;
        witness->undated_open_written = fmax(witness->undated_open_written, trace->written);
    } else {
        witness->has_open = true;
        witness->open_started = fmax(witness->open_started, trace->started);
    }
}

/* Whether the witness has an open file that began at least `offset` seconds after `closed` did. */
static bool is_open_since(const struct job_witness *witness, const struct step_trace *closed,
                          double offset)
{
    return (witness->has_open && !(witness->open_started < closed->started + offset)) ||
           (witness->has_undated_open &&
            !(witness->undated_open_written < closed->began_at + offset));
}

static bool began_before_end(const struct step_trace *step, const struct step_trace *closed)
{
    if (isnan(step->started) || isnan(closed->started))
        return step->written <= closed->closed_by + KILLING_SECONDS;
    /* The files' times catch what the wall clock hides when it is set back in autumn. */
    return step->started <= closed->started + closed->lasted &&
           !(step->written > closed->written + KILLING_SECONDS);
}

static bool vouches_for(const struct ending_evidence *evidence, const struct job_witness *witness,
                        const struct job_witness *other, const struct step_trace *step)
{
    const struct step_trace *const closed = &witness->closed;
    return closed->is_closed && !is_open_since(witness, closed, -SAME_RUN_SECONDS) &&
           !is_open_since(other, closed, closed->lasted) && began_before_end(step, closed) &&
           evidence->now - fmax(evidence->last_change, closed->closed_by) > KILLING_SECONDS;
}

/* A step creates its file as it starts, so it cannot have started after the file's last change. */
static bool has_outlived_any_job(const struct ending_evidence *evidence,
                                 const struct step_trace *step)
{
    return evidence->max_job_seconds > 0 &&
           evidence->now - step->written > evidence->max_job_seconds + KILLING_SECONDS;
}

double epoch_of_wall_clock(double started)
{
    struct tm clock;
    if (!(fabs(started) < 1e11) || !gmtime_r(&(time_t){(time_t)started}, &clock))
        return UNKNOWN_TIME;
    clock.tm_isdst = -1;
    return (double)mktime(&clock);
}

/*
 * Three cases do not count as ended. A requeued job will write the same files again. A failed node
 * may only be cut off, with its steps still running. And Slurm lists a job as killed before the
 * nodes have carried that out.
 */
static bool job_has_ended(const struct ending_evidence *evidence)
{
    for (size_t i = 0; i < evidence->run_count; i++)
        if (!state_is_final(evidence->runs[i].facts.state) || !evidence->runs[i].facts.start)
            return false;
    const struct accounted_run *const last = &evidence->runs[evidence->run_count - 1];
    const char *const state = last->facts.state;
    const double end = (double)last->facts.end;
    const bool has_exited = last->steps_end == STEPS_EXITED &&
                            (strcmp(state, "COMPLETED") == 0 || strcmp(state, "FAILED") == 0);
    return end > 0 && strcmp(state, "REQUEUED") != 0 && strcmp(state, "NODE_FAIL") != 0 &&
           last->steps_end != STEPS_MAY_RUN && evidence->last_change <= end + KILLING_SECONDS &&
           evidence->now >= end + (has_exited ? 0 : KILLING_SECONDS);
}

/*
 * sacct's text may be old, or about another job with this id, so the step must lie within a listed
 * run.
 */
static bool accounting_vouches_for(const struct ending_evidence *evidence,
                                   const struct step_trace *step)
{
    if (evidence->run_count == 0 || !job_has_ended(evidence))
        return false;
    const double began = isnan(step->started) ? step->written : epoch_of_wall_clock(step->started);
    for (size_t i = 0; i < evidence->run_count; i++) {
        const struct accounted_run *const run = &evidence->runs[i];
        if (began >= (double)run->facts.start - SAME_RUN_SECONDS &&
            began <= (double)run->facts.end && strcmp(run->facts.state, "NODE_FAIL") != 0 &&
            run->steps_end != STEPS_MAY_RUN)
            return true;
    }
    return false;
}

static bool is_over(const struct ending_evidence *evidence, const struct step_trace *step)
{
    return evidence->caller_says_ended || step->recorder_has_ended ||
           (evidence->run_ended_at > 0 &&
            evidence->now > evidence->run_ended_at + KILLING_SECONDS) ||
           has_outlived_any_job(evidence, step) || accounting_vouches_for(evidence, step) ||
           vouches_for(evidence, &evidence->batch, &evidence->external, step) ||
           vouches_for(evidence, &evidence->external, &evidence->batch, step);
}

enum step_ending step_ending_of(const struct ending_evidence *evidence,
                                const struct step_trace *step)
{
    if (is_over(evidence, step))
        return STEP_IS_OVER;
    struct ending_evidence in_time = *evidence;
    in_time.now = (double)INFINITY;
    in_time.max_job_seconds = 0;
    return is_over(&in_time, step) ? STEP_IS_ENDING : STEP_MAY_RUN;
}
