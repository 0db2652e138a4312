#include "h5tools/slurm/step_names.h"

#include "h5tools/base/memory.h"
#include "h5tools/slurm/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct named_steps {
    unsigned long first, last;
    struct step_label name;
};

/* The text may come from a file, so a line that makes no sense has no name. */
static struct named_steps read_line(const char *line)
{
    struct named_steps steps = {0};
    char *rest;
    if (!isdigit((unsigned char)*line))
        return steps;
    steps.first = steps.last = strtoul(line, &rest, 10);
    if (*rest == '-')
        steps.last = strtoul(rest + 1, &rest, 10);
    if (*rest == ' ')
        fact_copy_text(steps.name.text, sizeof steps.name.text, rest + 1);
    *strchrnul(steps.name.text, '\n') = '\0';
    return steps;
}

void step_names_add(struct job_facts *facts, const char *step, const char *name)
{
    if (!isdigit((unsigned char)*step) || !*name)
        return;
    const unsigned long number = strtoul(step, NULL, 10);
    struct step_label label;
    fact_copy_text(label.text, sizeof label.text, name);

    char *const text = facts->step_names, *const last_break = strrchr(text, '\n');
    char *place = last_break ? last_break + 1 : text;
    const struct named_steps before = read_line(place);
    char line[sizeof label.text + 48];
    if (before.last + 1 == number && strcmp(before.name.text, label.text) == 0) {
        snprintf(line, sizeof line, "%lu-%lu %s", before.first, number, label.text);
    } else {
        snprintf(line, sizeof line, "%s%lu %s", *text ? "\n" : "", number, label.text);
        place += strlen(place);
    }
    if (strlen(line) < sizeof facts->step_names - (size_t)(place - text))
        memcpy(place, line, strlen(line) + 1);
}

struct step_label step_name_of(const struct job_facts *facts, const char *step)
{
    const unsigned long number = strtoul(step, NULL, 10);
    for (const char *line = facts->step_names; *line && isdigit((unsigned char)*step);) {
        const struct named_steps steps = read_line(line);
        if (steps.first <= number && number <= steps.last)
            return steps.name;
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    return (struct step_label){""};
}

const char *step_title(const char *step)
{
    return step_is_extern(step)      ? "extern"
           : step_is_batch(step)     ? "batch"
           : strcmp(step, "-6") == 0 ? "interactive"
                                     : step;
}

bool step_name_is_launcher(const char *name)
{
    /* Those of Open MPI 4 and 5, of MPICH and its relatives, and of Intel MPI. */
    static const char *const daemons[] = {"orted", "prted", "hydra_pmi_proxy", "pmi_proxy",
                                          "hydra_bstrap_proxy"};
    for (size_t i = 0; i < COUNT_OF(daemons); i++)
        if (strcmp(name, daemons[i]) == 0)
            return true;
    return false;
}
