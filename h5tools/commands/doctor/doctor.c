#include "h5tools/commands/doctor/doctor.h"

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/base/human.h"
#include "h5tools/commands/doctor/profiling.h"
#include "h5tools/commands/doctor/programs.h"
#include "h5tools/commands/doctor/search.h"

#include <errno.h>
#include <hdf5.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static void write_folder(FILE *stream, const struct plugin_folder *folder)
{
    static const char *const phrases[] = {
        [FOLDER_UNREADABLE] = "cannot be opened: ",
        [FOLDER_LACKS_PLUGIN] = "the plugin is not there",
        [FOLDER_PLUGIN_BROKEN] = "the plugin is there but does not load: ",
        [FOLDER_PLUGIN_LOADS] = "the plugin is there and loads",
    };
    fprintf(stream, "  %s: %s%s\n", folder->path, phrases[folder->state], folder->cause.message);
}

static void write_search(FILE *stream, const struct plugin_search *search)
{
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    fprintf(stream, "HDF5 %u.%u.%u searches %s:\n", major, minor, release,
            search->from_variable ? "the folders in HDF5_PLUGIN_PATH"
                                  : "its default, since HDF5_PLUGIN_PATH is not set");
    bool may_stop = false, is_hidden = false;
    for (size_t i = 0; i < search->folders.count; i++) {
        const struct plugin_folder *const folder = &search->folders.items[i];
        write_folder(stream, folder);
        is_hidden |= may_stop && folder->state == FOLDER_PLUGIN_LOADS;
        may_stop |= folder->state == FOLDER_UNREADABLE;
    }
    if (search->folders.count == 0)
        fputs("  (none)\n", stream);
    if (is_hidden)
        fputs("HDF5 1.10 gives up at the first folder that it cannot open.\n", stream);
    if (search->disabled)
        fputs("HDF5_PLUGIN_PRELOAD=:: turns all plugins off.\n", stream);
    fprintf(stream, "This HDF5 %s the filter.\n", search->found ? "finds" : "does not find");
}

/* Returns whether all that are installed read the file. */
static bool write_trials(FILE *stream, const struct program_trial trials[PROGRAM_COUNT])
{
    bool all_read = true;
    fputs("\nThe programs on PATH, given a compressed file:\n", stream);
    for (const struct program_trial *trial = trials; trial < trials + PROGRAM_COUNT; trial++) {
        if (trial->outcome == PROGRAM_ABSENT)
            fprintf(stream, "  %s: not installed\n", trial->name);
        else
            fprintf(stream, "  %s (%s): %s\n", trial->name, trial->path,
                    trial->outcome == PROGRAM_READS ? "reads it" : "cannot read it");
        all_read &= trial->outcome != PROGRAM_CANNOT_READ;
    }
    return all_read;
}

static void write_shell_word(FILE *stream, const char *text)
{
    fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '\'' || *text == '!') /* csh expands history within quotes too. */
            fprintf(stream, "'\\%c'", *text);
        else
            fputc(*text, stream);
    }
    fputc('\'', stream);
}

static void write_mending_line(FILE *stream, const char *path, bool plugins_disabled)
{
    const char *const shell = getenv("SHELL");
    const bool is_csh = shell && strstr(basename(shell), "csh");
    fputs("\nTo fix it, run this line, and add it to your shell's start-up file:\n  ", stream);
    if (plugins_disabled)
        fprintf(stream, "%s HDF5_PLUGIN_PRELOAD; ", is_csh ? "unsetenv" : "unset");
    fputs(is_csh ? "setenv HDF5_PLUGIN_PATH " : "export HDF5_PLUGIN_PATH=", stream);
    write_shell_word(stream, path);
    fputc('\n', stream);
}

static bool try_mended_path(FILE *stream, const char *path, struct error *error)
{
    struct program_trial trials[PROGRAM_COUNT];
    if (setenv("HDF5_PLUGIN_PATH", path, true) != 0 || unsetenv("HDF5_PLUGIN_PRELOAD") != 0)
        return fail_errno(error, "setenv");
    if (!programs_try(trials, error))
        return false;
    for (size_t i = 0; i < PROGRAM_COUNT; i++)
        if (trials[i].outcome == PROGRAM_CANNOT_READ)
            fprintf(stream,
                    "That is not enough for %s: its HDF5 may be static, or older than 1.10. Give "
                    "it a copy from\n'h5prof repack --codec gzip IN OUT'.\n",
                    trials[i].name);
    return true;
}

static bool write_advice(FILE *stream, const struct plugin_search *search, struct error *error)
{
    const struct plugin_folder *const best = plugin_search_best(search);
    if (!best) {
        fputs("\nTo fix it, install h5prof again. Its own plugin is unusable:\n", stream);
        write_folder(stream, &search->own);
        return true;
    }
    char *const path = plugin_search_mended_path(search, best, error);
    if (!path)
        return false;
    write_mending_line(stream, path, search->disabled);
    const bool tried = try_mended_path(stream, path, error);
    free(path);
    return tried;
}

static void write_setting(FILE *stream, const char *key, const char *value)
{
    struct error line; /* It makes control characters harmless. */
    error_set(&line, "  %s: %s", key, *value ? value : "not set");
    fprintf(stream, "%s\n", line.message);
}

/* It is no fault, since every host has the site's file and only one runs the scripts. */
static void note_absent_folder(FILE *stream, const char *path, size_t length)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s/", (int)length, path);
    if (*path && access(folder, F_OK) != 0 && errno != EACCES)
        fputs("    This host lacks the folder, so the site's scripts would fail here.\n", stream);
}

/* Returns whether the file is sound. */
static bool write_site(FILE *stream)
{
    struct site site;
    struct thresholds thresholds;
    struct error fault;
    if (!site_read(&site, &fault) || !thresholds_of_site(&site, &thresholds, &fault)) {
        fprintf(stream, "\nThe site's file is wrong: %s\n", fault.message);
        return false;
    }
    if (!site.path) {
        fputs("\nThere is no site file, " SITE_FILE ".\n", stream);
        return true;
    }
    fprintf(stream, "\nThe site's file is %s:\n", site.path);
    write_setting(stream, "ArchiveDir", site.archive);
    const bool has_archive = !*site.archive || access(site.archive, X_OK) == 0;
    if (!has_archive)
        fprintf(stream, "    It cannot be entered: %s\n", strerror(errno));
    write_setting(stream, "Sacct", site.sacct);
    write_setting(stream, "Codec", site.codec);
    write_setting(stream, "Thresholds", site.thresholds);
    write_setting(stream, "MaxJobTime",
                  site.max_job_seconds ? human_duration((double)site.max_job_seconds).text : "");
    write_setting(stream, "ReportDir", site.reports);
    note_absent_folder(stream, site.reports, strlen(site.reports));
    write_setting(stream, "MetricsFile", site.metrics);
    note_absent_folder(stream, site.metrics, (size_t)(basename(site.metrics) - site.metrics));
    return has_archive;
}

static bool write_findings(FILE *stream, const struct plugin_search *search, bool *all_is_well,
                           struct error *error)
{
    struct program_trial trials[PROGRAM_COUNT];
    write_search(stream, search);
    if (!programs_try(trials, error))
        return false;
    const bool finds_plugin = write_trials(stream, trials) && search->found;
    profiling_describe(stream);
    *all_is_well &= write_site(stream) && finds_plugin;
    if (*all_is_well)
        fputs("\nAll is well.\n", stream);
    return finds_plugin || write_advice(stream, search, error);
}

bool doctor_examine(FILE *stream, bool *all_is_well, struct error *error)
{
    struct plugin_search search;
    const bool done =
        plugin_search_run(&search, error) && write_findings(stream, &search, all_is_well, error);
    plugin_search_free(&search);
    return done;
}
