/*
 * Reading a run's job.cfg, in which a benchmark's script notes the job's id, start, nodes and
 * settings. It is KEY=VALUE lines as a shell or a person writes them. They are never run, and only
 * the keys that were asked for are kept.
 */
#ifndef H5TOOLS_RUNS_CONFIG_H
#define H5TOOLS_RUNS_CONFIG_H

#include "h5tools/base/lines.h"

enum {
    GROUP_KEY_LIMIT = 16
};

/* The keys that every run is asked for. Those of --group-by follow them. */
enum config_key {
    KEY_JOB,
    KEY_START,
    KEY_NODES,
    KEY_MPI,
    KEY_WALL_CLOCK,
    KEY_FIRST_GROUP,
    KEY_LIMIT = KEY_FIRST_GROUP + GROUP_KEY_LIMIT,
};

struct config_keys {
    const char *names[KEY_LIMIT];
    size_t count;
};

/* In the order of the keys. NULL where a key is absent or its value is empty. */
struct config {
    char *values[KEY_LIMIT];
};

/* Splits "KEY,..." in place and in upper case; `keys` points into it. NULL adds no group key. */
bool config_choose_keys(char *group_by, struct config_keys *keys, struct error *error);

/* Fills a zeroed `config`, which needs config_free even after a failure. */
bool config_read(struct line_reader *lines, const struct config_keys *keys, struct config *config,
                 struct error *error);
void config_free(struct config *config);

/* Seconds from "93.5", Slurm's "[D-]HH:MM:SS" and "MM:SS", or the shell's "1m33.5s". */
bool config_parse_wall_clock(const char *text, double *seconds, struct error *error);

#endif
