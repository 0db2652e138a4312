/* The text of sacct, and what is made of each run in it. */
#include "h5tools/slurm/ending.h"
#include "h5tools/slurm/sacct.h"
#include "test/fuzz/fuzz_lines.h"

static void check_run(const struct accounting *accounting, const struct accounted_run *run)
{
    const struct job_facts *const facts = &run->facts;
    for (const struct fact *fact = known_facts; fact->attribute; fact++)
        require(fact->text_size ? strnlen(fact_text(facts, fact), fact->text_size) < fact->text_size
                                : fact_number(facts, fact) >= -1);
    require(!facts->memory || facts->node_memory <= facts->memory);

    struct job_facts found;
    const struct run_clues clues = {facts->start, true, 3600, 0};
    require(accounting_find(accounting, run->id, &clues, &found) || run->has_not_started ||
            !facts->start || (facts->end && facts->end < facts->start));

    struct ending_evidence evidence = {.now = (double)INFINITY};
    evidence.runs = accounting_runs(accounting, run->id, &evidence.run_count);
    const struct step_trace step = {.started = UNKNOWN_TIME, .written = (double)facts->start};
    require(step_ending_of(&evidence, &step) == STEP_MAY_RUN || state_is_final(facts->state));
}

static void check_text(struct line_reader *lines)
{
    struct error error = {0};
    struct accounting accounting = {0};
    require(sacct_read(lines, "|", (struct wanted_jobs){0}, &accounting, &error) ||
            error.message[0]);
    for (size_t i = 0; i < accounting.runs.count; i++)
        check_run(&accounting, &accounting.runs.items[i]);
    accounting_free(&accounting);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_text, data, size);
    return 0;
}
