/*
 * The names of a job's numbered steps, as one short text among its facts. Each line has a step's
 * number, or a range of steps with one name, and that name: "0-11 solver\n12 gzip".
 */
#ifndef H5TOOLS_SLURM_STEP_NAMES_H
#define H5TOOLS_SLURM_STEP_NAMES_H

#include "h5tools/slurm/facts.h"

/* Add the steps in order. A long name is cut, and a step for which there is no room gets none. */
void step_names_add(struct job_facts *facts, const char *step, const char *name);

struct step_label {
    char text[48];
};

/* Empty if it is unknown. */
struct step_label step_name_of(const struct job_facts *facts, const char *step);
/* What sacct calls a step that a job file knows by a number: "extern" for "-4". Else `step`. */
const char *step_title(const char *step);
/* Whether a step of this name runs an MPI library's daemon, which starts the ranks of its node. */
bool step_name_is_launcher(const char *name);

#endif
