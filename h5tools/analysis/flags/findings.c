#include "h5tools/analysis/flags/judges.h"
#include "h5tools/slurm/step_names.h"

#include <math.h>
#include <string.h>

void finding_free(struct finding *finding)
{
    free(finding->evidence);
    free(finding->step);
    array_free(&finding->tasks);
}

bool findings_add(struct findings *findings, struct finding *finding, struct error *error)
{
    if (finding->evidence && array_push(findings, *finding, error))
        return true;
    finding_free(finding);
    return false;
}

double findings_cpu_seconds_at_stake(const struct findings *findings)
{
    double largest = 0;
    for (size_t i = 0; i < findings->count; i++)
        largest = fmax(largest, findings->items[i].cpu_seconds_at_stake);
    return largest;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        finding_free(&findings->items[i]);
    array_free(findings);
}

static int compare_ids(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

struct task_list finding_list_tasks(struct finding *finding)
{
    enum {
        MOST_ENTRIES = 7
    };
    uint32_t *const ids = finding->tasks.items;
    const size_t count = finding->tasks.count;
    qsort(ids, count, sizeof *ids, compare_ids);

    struct task_list list;
    char *end = stpcpy(list.text, count == 1 ? "Task" : "Tasks");
    size_t next = 0;
    for (int entry = 0; entry < MOST_ENTRIES && next < count; entry++) {
        const size_t first = next++;
        while (count > MOST_ENTRIES && next < count && ids[next] == ids[next - 1] + 1)
            next++;
        end += sprintf(end, "%s%u", first == 0 ? " " : next == count ? " and " : ", ", ids[first]);
        if (next - first > 1)
            end += sprintf(end, "-%u", ids[next - 1]);
    }
    if (next < count)
        sprintf(end, " and %u more", (unsigned)(count - next));
    return list;
}

struct human human_step(const char *step)
{
    struct human result;
    snprintf(result.text, sizeof result.text,
             step_is_numbered(step) ? "step %.20s" : "the %.20s step", step_title(step));
    return result;
}

struct human human_share(double share)
{
    const double percent = 100 * share;
    struct human result;
    snprintf(result.text, sizeof result.text, "%.*f%%",
             percent >= 9.95 || percent == 0 ? 0 : 1 + (percent < 0.995), percent);
    return result;
}

struct human human_load(double count)
{
    struct human result;
    snprintf(result.text, sizeof result.text, "%.*f", (count < 99.95) + (count < 0.995), count);
    return result;
}

struct human human_seconds(double seconds)
{
    if (!(seconds < 600))
        return human_duration(seconds);
    struct human result;
    snprintf(result.text, sizeof result.text, "%.*f s", (seconds < 99.95) + (seconds < 9.995),
             seconds);
    return result;
}

struct human human_cpu_time(double seconds)
{
    const double minutes = round(seconds / 60);
    if (!(minutes >= 24 * 60))
        return human_seconds(seconds);
    struct human result;
    snprintf(result.text, sizeof result.text, "%.0fh %02.0fm", floor(minutes / 60),
             fmod(minutes, 60));
    return result;
}
