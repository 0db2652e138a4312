/*
 * Slurm counts ElapsedTime from a reading of the clock that it keeps to itself. But it writes that
 * reading into its file, as the local time "Start Time".
 */
#ifndef PLUGINS_SLURM_START_TIME_H
#define PLUGINS_SLURM_START_TIME_H

#include <stdbool.h>
#include <time.h>

/* Finds the second from `earliest` to `latest` with a `text` like "Fri Jan 01 00:09:06 2027". */
bool find_start_time(const char *text, time_t earliest, time_t latest, time_t *start);

#endif
