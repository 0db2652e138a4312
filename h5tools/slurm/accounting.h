/*
 * Slurm's accounting: the runs that sacct lists, and which of them a profile belongs to.
 *
 * The id alone does not tell, since sacct lists each run of a requeued job, and Slurm reuses ids.
 * So a profile is matched with the run during which it began, and with none if there is no such
 * run. sacct.h fills an accounting by running sacct or from its saved text.
 */
#ifndef H5TOOLS_SLURM_ACCOUNTING_H
#define H5TOOLS_SLURM_ACCOUNTING_H

#include "h5tools/base/packet.h"
#include "h5tools/slurm/facts.h"

/* How a run's steps ended, taken together. A value further down this list overrides those above. */
enum steps_end {
    STEPS_UNLISTED,
    STEPS_EXITED, /* Each ended by itself, and so has closed its files. */
    STEPS_KILLED, /* Slurm lists a step as killed at once, but its nodes may take minutes. */
    STEPS_MAY_RUN,
};

struct accounted_run {
    uint32_t id; /* JobIDRaw, as in the names of files. */
    struct job_facts facts;
    bool has_not_started;
    enum steps_end steps_end;
    /*
     * sacct's saved text has local times with no zone. If `is_zone_assumed`, the times in `facts`
     * were read in our own zone, which is `zone` seconds ahead of UTC.
     */
    bool is_zone_assumed;
    int64_t zone;
};

/* Start from {0}. The functions that only read one accept NULL, for no accounting. */
struct accounting {
    ARRAY(struct accounted_run) runs; /* By id, then by start. */
};

/* For qsort() and bsearch() on uint32_t. */
int compare_job_ids(const void *left, const void *right);

/* Also drops repeats, and joins the several lines that sacct has for a resized job. */
void accounting_sort(struct accounting *accounting);
void accounting_free(struct accounting *accounting);

/* The runs of one id, oldest first. */
const struct accounted_run *accounting_runs(const struct accounting *accounting, uint32_t id,
                                            size_t *count);

/* Adds those runs to `copy`. */
bool accounting_copy(const struct accounting *accounting, uint32_t id, struct accounting *copy,
                     struct error *error);

/* What a profile shows about its run, for finding that run in accounting. */
struct run_clues {
    int64_t began; /* Since 1970. 0 if unknown. */
    bool knows_zone;
    int64_t zone; /* What its nodes' wall clocks add to UTC. */
    size_t nodes; /* It ran on at least this many. */
};

/* From a step's start since 1970, and the same by its node's wall clock, which may be NaN. */
struct run_clues run_clues_at(int64_t began, double wall_clock);

/* False, with `facts` empty, if no run fits. */
bool accounting_find(const struct accounting *accounting, uint32_t id,
                     const struct run_clues *clues, struct job_facts *facts);
/* Whether facts from elsewhere, such as a job file, may be of this profile's run. */
bool facts_fit(const struct job_facts *facts, const struct run_clues *clues);

/* These put the runs of one id, or all runs, into an errand. accounting_take() appends them. */
void accounting_put(struct packet *packet, const struct accounting *accounting, uint32_t id);
void accounting_put_all(struct packet *packet, const struct accounting *accounting);
bool accounting_take(struct packet *packet, struct accounting *accounting, struct error *error);

#endif
