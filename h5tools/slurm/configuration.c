/* The one setting that we take from Slurm's configuration. Declared in folder.h. */
#include "h5tools/job/folder.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/memory.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SETTING "ProfileHDF5Dir"
#define BLANKS " \t"

/* A backslash makes the next character, which may be '#', an ordinary one. */
static void cut_comment(char *line)
{
    char *kept = line;
    for (const char *c = line; *c && *c != '#'; c++) {
        if (*c == '\\' && c[1])
            c++;
        *kept++ = *c;
    }
    *kept = '\0';
}

/* Splits the next KEY=VALUE off a line, which may hold several. */
static bool next_setting(char **line, const char **key, const char **value)
{
    char *const equals = strchr(*line, '=');
    if (!equals)
        return false;
    *equals = '\0';
    *key = trim_space(*line);
    char *start = equals + 1 + strspn(equals + 1, BLANKS);
    const bool quoted = *start == '"';
    start += quoted;
    char *const end = start + strcspn(start, quoted ? "\"" : BLANKS);
    *line = *end ? end + 1 : end;
    *end = '\0';
    *value = start;
    return true;
}

static bool take_setting(char *line, char **folder, struct error *error)
{
    cut_comment(line);
    for (const char *key, *value; next_setting(&line, &key, &value);) {
        if (strcasecmp(key, SETTING) != 0 || !*value)
            continue;
        free(*folder);
        *folder = copy_text(value, error);
        if (!*folder)
            return false;
    }
    return true;
}

bool read_profile_folder_setting(FILE *configuration, const char *name, char **folder,
                                 struct error *error)
{
    struct line_reader lines = {.stream = configuration, .name = name};
    *folder = NULL;
    bool read = true;
    for (char *line; read && (line = line_reader_next(&lines, error));)
        read = take_setting(line, folder, error);
    if (read && !lines.failed)
        return *folder || fail(error, "%s: does not set " SETTING, name);
    free(*folder);
    *folder = NULL;
    return false;
}

static const char *slurm_conf_path(void)
{
    /* Packages, a node without local configuration, a build from source, and older Debian. */
    static const char *const usual[] = {"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf",
                                        "/usr/local/etc/slurm.conf", "/etc/slurm-llnl/slurm.conf"};
    const char *const given = getenv("SLURM_CONF");
    if (given && *given)
        return given;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (access(usual[i], F_OK) == 0)
            return usual[i];
    return usual[0];
}

bool default_profile_folder(char **folder, struct error *error)
{
    const char *const slurm_conf = slurm_conf_path();
    char *const path = format_text(error, "%.*sacct_gather.conf",
                                   (int)(basename(slurm_conf) - slurm_conf), slurm_conf);
    if (!path)
        return false;
    FILE *const stream = fopen(path, "re");
    const bool found = stream ? read_profile_folder_setting(stream, path, folder, error)
                              : fail_errno(error, "%s", path);
    if (stream)
        fclose(stream);
    free(path);
    return found || fail_within(error, "no profile folder is known, so give one with -p");
}
