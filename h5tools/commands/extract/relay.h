/*
 * Makes one text in several processes, since libhdf5 serves one thread at a time.
 *
 * Every worker runs the same function, which goes through the text's pieces in order and makes
 * only those that it is dealt. The caller's process writes the pieces out, in that order.
 */
#ifndef H5TOOLS_COMMANDS_EXTRACT_RELAY_H
#define H5TOOLS_COMMANDS_EXTRACT_RELAY_H

#include "h5tools/base/output.h"

struct relay;

/* Runs in a forked process, so what it changes is lost, and no HDF5 file may be open before. */
typedef bool relay_maker(void *context, struct relay *relay, struct error *error);

struct relay_task {
    relay_maker *make;
    void *context;
    size_t longest_line;
    size_t most_workers;
    const char *input_name; /* For the message if a worker dies. */
};

/* The error is that of the first piece to fail. */
bool relay_run(const struct relay_task *task, struct output *output, struct error *error);

/* Moves on to the next piece, and tells whether it is this worker's to make. */
bool relay_next_piece(struct relay *relay);
/* Gives room for `longest_line` bytes, and then takes the end of what was put there. */
char *relay_start_line(struct relay *relay);
void relay_end_line(struct relay *relay, char *end);

#endif
