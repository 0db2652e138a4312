/*
 * A signal that is sent to the wrapper alone is meant for the command. But a terminal, mpirun and
 * Slurm signal every process, and then the command must not get it twice. Linux does not say how a
 * signal was addressed. The witness is an idle process beside the two, which tells whether it got
 * the signal too.
 */
#ifndef H5TOOLS_RECORD_WITNESS_H
#define H5TOOLS_RECORD_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* Negative if there is none. */
    int connection;
};

/* Call it with all signals blocked. The witness ends when its connection closes. */
struct witness witness_start(void);
bool witness_got(const struct witness *witness, int signal);

/* Closes every descriptor but these, any of which may be negative. 0 to 2 become /dev/null. */
void keep_only_descriptors(int first, int second, int third);

#endif
