#include "h5tools/commands/doctor/doctor.h"
#include "h5tools/base/output.h"
#include "h5tools/commands/doctor/recorder.h"
#include "h5tools/commands/options.h"
#include "h5tools/slurm/site.h"

static const char usage[] =
    "Usage: h5prof doctor [--recorder | --setting KEY]\n"
    "\n"
    "List the folders that HDF5 searches for plugins, say whether the h5prof plugin is\n"
    "there and loads, and have the h5dump and h5py on PATH read a compressed file. If\n"
    "anything fails, print the line that fixes it and exit with status 1. Also show\n"
    "and check the site's file, /etc/h5prof.conf or $H5PROF_CONF, and say whether\n"
    "this site profiles jobs, and how often.\n"
    "\n"
    "If slurm.conf switches the recorder on, check its set-up too. Do so before you\n"
    "restart Slurm's daemons; SLURM_CONF can name a draft.\n";

static bool examine(FILE *stream, bool only_recorder, bool *all_is_well, struct error *error)
{
    const bool has_recorder = only_recorder || recorder_is_configured();
    *all_is_well = !has_recorder || recorder_examine(stream);
    if (only_recorder)
        return true;
    if (has_recorder)
        fputc('\n', stream);
    return doctor_examine(stream, all_is_well, error);
}

/* Scripts read the site's file through this, so that its syntax has one parser. */
static enum exit_status print_setting(const char *key)
{
    struct error error;
    struct site site;
    if (!site_read(&site, &error))
        return cli_failed(&error);
    const char *const path = site_path_of(&site, key);
    if (!path)
        return cli_wrong_usage("--setting takes ArchiveDir, ReportDir or MetricsFile, not '%s'",
                               key);
    if (!*path) {
        error_set(&error, "%s is not set in %s", key, site.path ? site.path : SITE_FILE);
        return cli_failed(&error);
    }
    struct output output;
    if (!output_open_text(&output, NULL, &error))
        return cli_failed(&error);
    fprintf(output.stream, "%s\n", path);
    return output_commit(&output, &error) ? EXIT_DONE : cli_failed(&error);
}

static enum exit_status run(int argc, char **argv)
{
    bool only_recorder = false;
    const char *key = NULL;
    const struct cli_option options[] = {
        {0, "recorder", NULL, "check only the recorder, even if it is not switched on",
         AS_FLAG(&only_recorder)},
        {0, "setting", "KEY", "only print the site's ArchiveDir, ReportDir or MetricsFile",
         AS_TEXT(&key)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (optind < argc)
        return cli_wrong_usage("unexpected argument '%s'; try 'h5prof doctor --help'",
                               argv[optind]);
    if (key)
        return only_recorder ? cli_wrong_usage("--setting cannot go with --recorder")
                             : print_setting(key);

    struct error error;
    struct output output;
    bool all_is_well = false;
    if (!output_open_text(&output, NULL, &error) ||
        !output_finish(&output, examine(output.stream, only_recorder, &all_is_well, &error),
                       &error))
        return cli_failed(&error);
    return all_is_well ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_doctor = {"doctor",
                                       "say why a program does or does not find the plugin", run};
