/* Other programs have HDF5 libraries of their own, so the only sure test is to run them. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_PROGRAMS_H
#define H5TOOLS_COMMANDS_DOCTOR_PROGRAMS_H

#include "h5tools/base/error.h"

#include <limits.h>

enum program_outcome {
    PROGRAM_ABSENT,
    PROGRAM_CANNOT_READ,
    PROGRAM_READS,
};

struct program_trial {
    const char *name;
    char path[PATH_MAX];
    enum program_outcome outcome;
};

#define PROGRAM_COUNT 2

/* Has the h5dump and the h5py on PATH read a compressed file, in this process's environment. */
bool programs_try(struct program_trial trials[PROGRAM_COUNT], struct error *error);

#endif
