#include "python/native/lacks.h"

#include "h5tools/analysis/record.h"
#include "h5tools/base/interrupt.h"

#include <string.h>
#include <sys/param.h>

static int64_t count_unread(const struct job *job, const char *step)
{
    int64_t count = 0;
    for (size_t i = 0; i < job_unread_count(job); i++)
        count += strcmp(job_unread(job, i)->step, step) == 0;
    return count;
}

static bool has_a_task(struct table *table, const struct node_step *node)
{
    struct error ignored;
    const struct series_choice tasks = series_choose("Tasks");
    table_select(table, node, &tasks);
    return table_next(table, &ignored) == READ_OK;
}

/* A file that fails to open now is no reason, since call_warn_unread() names it. */
static bool is_in_doubt(struct job *job, struct table *table)
{
    if (job_unread_count(job) > call_warn_unread(NULL, job))
        return true;
    int64_t numbered_steps = 0, last_step = -1;
    for (size_t first = 0, end = 0; first < job_node_count(job); first = end) {
        const char *const step = job_node(job, first)->step;
        int64_t last_index = -1;
        for (; end < job_node_count(job) && strcmp(job_node(job, end)->step, step) == 0; end++) {
            struct node_attributes node;
            struct error ignored;
            if (job_node(job, end)->state != NODE_COMPLETE ||
                !job_node_attributes(job, job_node(job, end), &node, &ignored) ||
                node.is_cut_short || node.lost_rows > 0 || !has_a_task(table, job_node(job, end)))
                return true;
            last_index = MAX(last_index, node.index);
        }
        if (!step_is_numbered(step))
            continue;
        if (last_index >= (int64_t)(end - first) + count_unread(job, step))
            return true;
        numbered_steps++;
        last_step = MAX(last_step, strtoll(step, NULL, 10));
    }
    return last_step >= numbered_steps;
}

void warn_of_lacks(struct call *call, struct job *job)
{
    struct error cause;
    struct table *const table = table_create(job, &cause);
    const bool seems_whole = table && !is_in_doubt(job, table);
    table_destroy(table);
    /* A record takes as long as reading the whole job. */
    if (seems_whole)
        return;
    const struct thresholds thresholds = thresholds_default();
    struct job_record record = {0};
    if (!record_from_job(job, NULL, &thresholds, &record, &cause) && interrupt_check(&cause))
        call_warn(call, "%s; so it is unknown whether the job is whole", cause.message);
    for (size_t i = 0; i < record.notes.count; i++) {
        const struct note *const note = &record.notes.items[i];
        if (note->kind == NOTE_RUNNING || note->kind == NOTE_MISSING)
            call_warn(call, "%s: %s", job_name(job), note->text);
    }
    record_free(&record);
}
