/*
 * The step that this process records. A slurmstepd serves one step, so there is one recording.
 *
 * The functions that take `slurm` pass the call on to that plugin and return its answer, whatever
 * becomes of the journal. Of all that goes wrong in a step, the first is logged.
 */
#ifndef PLUGINS_SLURM_RECORDING_H
#define PLUGINS_SLURM_RECORDING_H

#include "plugins/slurm/host.h"
#include "plugins/slurm/journal.h"

int recording_start(const struct slurm_plugin *slurm, void *step);
int64_t recording_add_group(const struct slurm_plugin *slurm, const char *name);
int recording_add_table(const struct slurm_plugin *slurm, const char *name, int64_t parent,
                        struct slurm_field *fields);
int recording_add_row(const struct slurm_plugin *slurm, int table, void *row, time_t time);
int recording_end(const struct slurm_plugin *slurm);

/* These two may come before the start. A fact's name must last; its text is copied. */
void recording_add_fact(const struct journal_attribute *fact);
void recording_set_interval(const char *seconds);

/* Logs a failure, unless one has been logged. `cause` is an errno, or 0. */
void recording_complain(const char *what, int cause);

#endif
