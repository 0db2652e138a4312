/*
 * A progress bar for long work. It shows only on a terminal, and only once the work has taken a
 * while, so quick commands and scripts never see it. Library code is handed a bar and only moves
 * it; the command decides where it is drawn.
 */
#ifndef H5TOOLS_BASE_PROGRESS_H
#define H5TOOLS_BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct progress {
    FILE *terminal; /* NULL if nothing is to be shown. */
    const char *label;
    double started, next_draw;
    bool drawn;
};

/* The command line layer starts one on stderr, and hands it down. */
struct progress progress_start(FILE *stream, const char *label);
/* Cheap enough to call for each block of rows. This and progress_clear() accept NULL. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);
/* Erases the bar: before a message, and at the end. A later update draws it again. */
void progress_clear(struct progress *progress);

#endif
