#include "h5tools/commands/doctor/profiling.h"

#include "h5tools/output/screen.h"
#include "h5tools/slurm/configuration.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_INTERVAL_SECONDS 30
#define INDENT 2

enum key {
    PROFILE_TYPE,
    GATHER_TYPE,
    GATHER_FREQUENCY,
    PROFILE_DEFAULT,
    PROFILE_FOLDER,
    KEY_COUNT,
};

struct settings {
    char of[KEY_COUNT][512];
};

static bool keep_setting(void *context, const char *key, const char *value, struct error *error)
{
    static const char *const keys[KEY_COUNT] = {[PROFILE_TYPE] = "AcctGatherProfileType",
                                                [GATHER_TYPE] = "JobAcctGatherType",
                                                [GATHER_FREQUENCY] = "JobAcctGatherFrequency",
                                                [PROFILE_DEFAULT] = "ProfileHDF5Default",
                                                [PROFILE_FOLDER] = "ProfileHDF5Dir"};
    struct settings *const settings = context;
    (void)error;
    for (enum key i = 0; value && i < KEY_COUNT; i++)
        if (strcasecmp(key, keys[i]) == 0)
            snprintf(settings->of[i], sizeof settings->of[i], "%s", value);
    return true;
}

/* From "30" or "energy=60,task=15". 0 means that tasks are sampled only as they end. */
static long task_interval(const char *frequency)
{
    const char *const task = strcasestr(frequency, "task=");
    const char *const number = task ? task + strlen("task=") : frequency;
    return isdigit((unsigned char)*number) ? strtol(number, NULL, 10) : DEFAULT_INTERVAL_SECONDS;
}

static void describe_samples(FILE *stream, const struct settings *settings)
{
    const char *const usual = settings->of[PROFILE_DEFAULT];
    const long interval = task_interval(settings->of[GATHER_FREQUENCY]);
    if (!*settings->of[GATHER_TYPE] || strcasestr(settings->of[GATHER_TYPE], "none")) {
        screen_paragraph(stream, 0,
                         "This site has profiling on, but samples no task's CPU or memory, since "
                         "JobAcctGatherType is not set.");
        return;
    }
    char how_often[64] = "only as it ends";
    if (interval > 0)
        snprintf(how_often, sizeof how_often, "every %ld s", interval);
    screen_paragraph(stream, 0,
                     "This site profiles %s. It samples a task %s; --acctg-freq=task=SECONDS asks "
                     "for more samples.",
                     strcasestr(usual, "task") || strcasestr(usual, "all")
                         ? "every job"
                         : "a job that is submitted with --profile=task",
                     how_often);
    if (*settings->of[PROFILE_FOLDER])
        screen_paragraph(stream, INDENT, "Profiles go to %s", settings->of[PROFILE_FOLDER]);
}

void profiling_describe(FILE *stream)
{
    struct settings settings = {0};
    struct error error;
    fputc('\n', stream);
    if (!configuration_read(slurm_conf_path(), keep_setting, &settings, &error)) {
        screen_paragraph(stream, INDENT, "Whether this site profiles jobs is unknown: %s",
                         error.message);
        return;
    }
    const char *const type = settings.of[PROFILE_TYPE];
    if (strcasestr(type, "hdf5") || strcasestr(type, "h5prof")) {
        /* Without that file, Slurm's defaults hold. */
        char *const beside = acct_gather_conf_path(&error);
        if (beside)
            configuration_read(beside, keep_setting, &settings, &error);
        free(beside);
        describe_samples(stream, &settings);
    } else {
        screen_paragraph(stream, 0,
                         "This site does not profile jobs into HDF5 files. An administrator can "
                         "turn that on with AcctGatherProfileType in slurm.conf.");
    }
    screen_paragraph(stream, 0, "%s",
                     slurm_keeps_accounting()
                         ? "It keeps accounting, so 'h5prof summary --sacct' works for any job."
                         : "It keeps no accounting, so h5prof cannot tell how a job ended.");
}
