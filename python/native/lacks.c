#include "python/native/lacks.h"

#include "h5tools/analysis/job_record.h"
#include "h5tools/base/interrupt.h"

void warn_of_lacks(struct call *call, struct job *job)
{
    struct error cause;
    size_t gaps;
    /*
     * Making a job's record reads the whole job, so avoid it if call_warn_unread() already names
     * every gap.
     */
    if (gaps_count_possible(job, &gaps, &cause) && gaps <= call_warn_unread(NULL, job))
        return;
    const struct thresholds thresholds = thresholds_default();
    struct job_record record = {0};
    struct usage usage = {0};
    if (record_make(NULL, job, &(struct record_options){.thresholds = &thresholds}, &usage, &record,
                    &cause) != READ_OK &&
        interrupt_check(&cause))
        call_warn(call, "%s; so it is unknown whether the profile is complete", cause.message);
    for (size_t i = 0; i < record.notes.count; i++) {
        const struct note *const note = &record.notes.items[i];
        if (note->kind == NOTE_RUNNING || note->kind == NOTE_MISSING)
            call_warn(call, "%s: %s", job_name(job), note->text);
    }
    usage_free(&usage);
    record_free(&record);
}
