#include "h5tools/commands/doctor/programs.h"

#include "h5tools/hdf5/error.h"

#include "h5prof.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_ABSENT 127

/* Each script prints the program's path, and exits as the program does. */
static const struct {
    const char *name;
    const char *script;
} programs[PROGRAM_COUNT] = {
    {"h5dump", "command -v h5dump || exit 127\n"
               "h5dump -d sample \"$H5PROF_SAMPLE\" >/dev/null 2>&1"},
    {"h5py", "command -v python3 || exit 127\n"
             "python3 -c '\n"
             "import sys\n"
             "sys.path = [folder for folder in sys.path if folder]\n"
             "try: import h5py\n"
             "except ImportError: sys.exit(127)\n"
             "h5py.File(sys.argv[1], \"r\")[\"sample\"][0]' \"$H5PROF_SAMPLE\" >/dev/null 2>&1"},
};

static bool write_sample(const char *path, struct error *error)
{
    const int values[] = {1, 2, 3};
    const hsize_t count = sizeof values / sizeof *values;
    const hid_t space = H5Screate_simple(1, &count, NULL), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t dataset =
        file < 0 || H5Pset_chunk(dcpl, 1, &count) < 0 || h5prof_set_lossless(dcpl) < 0
            ? H5I_INVALID_HID
            : H5Dcreate2(file, "sample", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT);
    const bool written =
        (dataset >= 0 &&
         H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
         H5Fflush(file, H5F_SCOPE_LOCAL) >= 0) ||
        fail_hdf5(error, "cannot write %s", path);
    H5Dclose(dataset);
    H5Fclose(file);
    H5Pclose(dcpl);
    H5Sclose(space);
    return written;
}

static bool run_script(const char *script, struct program_trial *trial, struct error *error)
{
    FILE *const output = popen(script, "r");
    if (!output)
        return fail_errno(error, "cannot run %s", trial->name);
    if (fgets(trial->path, sizeof trial->path, output))
        trial->path[strcspn(trial->path, "\n")] = '\0';
    const int status = pclose(output);
    if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_ABSENT)
        trial->outcome = PROGRAM_ABSENT;
    else
        trial->outcome = status == 0 ? PROGRAM_READS : PROGRAM_CANNOT_READ;
    return true;
}

bool programs_try(struct program_trial trials[PROGRAM_COUNT], struct error *error)
{
    char sample[PATH_MAX];
    const char *const chosen = getenv("TMPDIR");
    const char *const folder = chosen && *chosen ? chosen : P_tmpdir;
    snprintf(sample, sizeof sample, "%s/h5prof-doctor-XXXXXX", folder);
    const int descriptor = mkstemp(sample);
    if (descriptor < 0)
        return fail_errno(error, "cannot create a file in %s", folder);
    close(descriptor);

    bool done = write_sample(sample, error) &&
                (setenv("H5PROF_SAMPLE", sample, true) == 0 || fail_errno(error, "setenv"));
    for (size_t i = 0; done && i < PROGRAM_COUNT; i++) {
        trials[i] = (struct program_trial){.name = programs[i].name};
        done = run_script(programs[i].script, &trials[i], error);
    }
    unlink(sample);
    return done;
}
