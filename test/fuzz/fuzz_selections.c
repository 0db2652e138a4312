/* Each line is the value of -j, --step, -s and -d. */
#include "h5tools/slurm/names.h"
#include "h5tools/slurm/series.h"
#include "test/fuzz/fuzz_lines.h"

static void check_jobs(const char *text)
{
    struct error error;
    struct job_selection jobs;
    if (!job_selection_parse(text, &jobs, &error))
        return;
    require(jobs.count > 0);
    const struct job_choice *const last = &jobs.choices[jobs.count - 1];
    require(last->job > 0 && job_selection_contains(&jobs, last->job, last->step.text));
    require(!last->step.text[0] || step_list_contains(strrchr(text, '.') + 1, last->step.text));
    job_selection_free(&jobs);
}

static void check_steps(const char *text)
{
    struct error error;
    struct step_name first;
    if (step_list_check(text, &error))
        require(step_name_parse(text, strcspn(text, ","), &first) &&
                step_list_contains(text, first.text));
}

static void check_series(const char *text)
{
    const struct series_choice choice = series_choose(text);
    require(choice.series[0] && series_choice_matches(&choice, choice.series, choice.task));
    require(!choice.task[0] || strcmp(choice.series, SERIES_TASKS) == 0);
    require(item_match(text, text) >= item_match(text, "NodePower"));
}

static void check_selections(struct line_reader *lines)
{
    struct error error;
    for (const char *text; (text = line_reader_next(lines, &error));) {
        check_jobs(text);
        check_steps(text);
        check_series(text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_selections, data, size);
    return 0;
}
