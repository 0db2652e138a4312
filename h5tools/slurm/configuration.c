#include "h5tools/slurm/configuration.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t"

/* One reading of a file and all that it includes. */
struct conf_reading {
    setting_visitor *visit;
    void *context;
    const char *first_path;
    char *cluster; /* NULL until a ClusterName has been read. */
    bool may_ask_slurm_conf;
    struct stat open_files[MAX_INCLUDE_DEPTH + 1];
    unsigned depth, includes;
};

static bool read_path(struct conf_reading *reading, const char *path, struct error *error);
static bool find(const char *path, const char *key, bool may_ask_slurm_conf, char **value,
                 struct error *error);

/* Drops the comment and the escaping backslashes. True if the line goes on in the next. */
static bool unescape(char *line)
{
    char *kept = line;
    bool continues = false;
    for (const char *c = line; *c && *c != '#' && !continues; c++) {
        if (*c != '\\') {
            *kept++ = *c;
            continue;
        }
        const char next = c[1 + strspn(c + 1, BLANKS)];
        continues = next == '\0' || (next == '#' && c[1] != '#');
        if (!continues)
            *kept++ = *++c;
    }
    *kept = '\0';
    return continues;
}

/* Reads a line and those that continue it into `joined`, which is as long as a line can be. */
static bool next_joined_line(struct line_reader *lines, char *joined, struct error *error)
{
    size_t length = 0;
    for (char *line; (line = line_reader_next(lines, error));) {
        const bool continues = unescape(line);
        const size_t added = strlen(line);
        lines->failed = length + added > LINE_LIMIT;
        if (lines->failed)
            return fail(
                error, "%s: line %zu is longer than %d bytes, counting the lines that it continues",
                lines->name, lines->number, LINE_LIMIT);
        memcpy(joined + length, line, added + 1);
        length += added;
        if (!continues)
            return true;
    }
    return length > 0 && !lines->failed;
}

/* Splits a value off the text. As in Slurm, a quote that is never closed is part of the value. */
static char *take_value(char **text)
{
    char *start = *text + strspn(*text, BLANKS);
    const bool is_quoted = *start == '"' && strchr(start + 1, '"');
    start += is_quoted;
    char *const end = start + strcspn(start, is_quoted ? "\"" : BLANKS);
    *text = *end ? end + 1 : end;
    *end = '\0';
    return start;
}

static bool note_cluster(struct conf_reading *reading, const char *name, struct error *error)
{
    free(reading->cluster);
    reading->cluster = copy_text(name, error);
    return reading->cluster != NULL;
}

static bool read_settings(struct conf_reading *reading, char *line, struct error *error)
{
    while (*(line += strspn(line, BLANKS))) {
        const char *const key = line;
        char *const key_end = line + strcspn(line, BLANKS "=");
        line = key_end + strspn(key_end, BLANKS);
        const bool has_value = *line == '=';
        line += has_value;
        const char *const value = has_value ? take_value(&line) : NULL;
        *key_end = '\0';
        if (value && strcasecmp(key, "ClusterName") == 0 && !note_cluster(reading, value, error))
            return false;
        if (!reading->visit(reading->context, key, value, error))
            return false;
    }
    return true;
}

/* Slurm keeps a cluster's name in lower case, however slurm.conf spells it. */
static bool learn_cluster(struct conf_reading *reading, struct error *error)
{
    if (!reading->cluster && reading->may_ask_slurm_conf &&
        !find(slurm_conf_path(), "ClusterName", false, &reading->cluster, error))
        return fail_within(error, "%%c needs the cluster's name");
    if (!reading->cluster)
        return fail(error, "%%c needs a ClusterName, and %s sets none", slurm_conf_path());
    for (char *c = reading->cluster; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return true;
}

static char *expand_cluster(struct conf_reading *reading, const char *name, struct error *error)
{
    const char *const mark = strstr(name, "%c");
    if (!mark)
        return copy_text(name, error);
    char *const rest =
        learn_cluster(reading, error) ? expand_cluster(reading, mark + 2, error) : NULL;
    char *const whole =
        rest ? format_text(error, "%.*s%s%s", (int)(mark - name), name, reading->cluster, rest)
             : NULL;
    free(rest);
    return whole;
}

static char *path_beside(const char *path, const char *name, struct error *error)
{
    return format_text(error, "%.*s%s", *name == '/' ? 0 : (int)(basename(path) - path), path,
                       name);
}

/*
 * A relative name is looked for beside the including file, as Slurm 22.05 does, and failing that in
 * the folder of the whole configuration.
 */
static bool include(struct conf_reading *reading, const char *from, char *text, struct error *error)
{
    if (reading->depth > MAX_INCLUDE_DEPTH || ++reading->includes > MAX_INCLUDES)
        return fail_as(ERROR_PAST_LIMIT, error,
                       "past the limit of %u included files, nested at most %u deep", MAX_INCLUDES,
                       MAX_INCLUDE_DEPTH);
    const char *const typed = take_value(&text);
    if (!*typed || strlen(typed) >= PATH_MAX || text[strspn(text, BLANKS)])
        return fail(error, "Include takes one file name");
    char *const name = expand_cluster(reading, typed, error);
    char *path = name ? path_beside(from, name, error) : NULL;
    if (path && access(path, F_OK) != 0) {
        free(path);
        path = path_beside(reading->first_path, name, error);
    }
    const bool read = path && read_path(reading, path, error);
    free(path);
    free(name);
    return read;
}

static bool read_line(struct conf_reading *reading, const char *path, char *line,
                      struct error *error)
{
    line += strspn(line, BLANKS);
    const size_t length = strcspn(line, BLANKS);
    const bool is_include =
        length == strlen("Include") && strncasecmp(line, "Include", length) == 0;
    return is_include ? include(reading, path, line + length, error)
                      : read_settings(reading, line, error);
}

static bool read_stream(struct conf_reading *reading, FILE *stream, const char *path,
                        struct error *error)
{
    struct line_reader lines = {.stream = stream, .name = path};
    char *const line = allocate(LINE_LIMIT + 1, 1, error);
    bool read = line != NULL;
    reading->depth++;
    while (read && next_joined_line(&lines, line, error))
        read = read_line(reading, path, line, error) ||
               fail_within(error, "%s: line %zu", path, lines.number);
    reading->depth--;
    free(line);
    return read && !lines.failed;
}

static bool read_path(struct conf_reading *reading, const char *path, struct error *error)
{
    struct stat *const status = &reading->open_files[reading->depth];
    if (stat(path, status) != 0)
        return fail_errno(error, "%s", path);
    /* Opening a pipe would wait for ever. The first file is the user's own choice. */
    if (reading->depth > 0 && !S_ISREG(status->st_mode))
        return fail(error, "%s: not a regular file", path);
    for (const struct stat *outer = reading->open_files; outer < status; outer++)
        if (outer->st_dev == status->st_dev && outer->st_ino == status->st_ino)
            return fail(error, "%s includes itself", path);
    FILE *const stream = fopen(path, "re");
    if (!stream)
        return fail_errno(error, "%s", path);
    const bool read = read_stream(reading, stream, path, error);
    fclose(stream);
    return read;
}

/* Opens the first path unless there is a `stream`. */
static bool read_all(struct conf_reading reading, FILE *stream, struct error *error)
{
    const bool read = stream ? read_stream(&reading, stream, reading.first_path, error)
                             : read_path(&reading, reading.first_path, error);
    free(reading.cluster);
    return read;
}

bool configuration_read_stream(FILE *stream, const char *path, setting_visitor *visit,
                               void *context, struct error *error)
{
    const struct conf_reading reading = {
        .visit = visit, .context = context, .first_path = path, .may_ask_slurm_conf = true};
    return read_all(reading, stream, error);
}

bool configuration_read(const char *path, setting_visitor *visit, void *context,
                        struct error *error)
{
    return configuration_read_stream(NULL, path, visit, context, error);
}

struct search {
    const char *key;
    char *value;
};

static bool keep_match(void *context, const char *key, const char *value, struct error *error)
{
    struct search *const search = context;
    if (!value || !*value || strcasecmp(key, search->key) != 0)
        return true;
    free(search->value);
    search->value = copy_text(value, error);
    return search->value != NULL;
}

static bool find(const char *path, const char *key, bool may_ask_slurm_conf, char **value,
                 struct error *error)
{
    struct search search = {key, NULL};
    const struct conf_reading reading = {.visit = keep_match,
                                         .context = &search,
                                         .first_path = path,
                                         .may_ask_slurm_conf = may_ask_slurm_conf};
    const bool read = read_all(reading, NULL, error);
    if (!read)
        free(search.value);
    *value = read ? search.value : NULL;
    return read;
}

bool configuration_find(const char *path, const char *key, char **value, struct error *error)
{
    return find(path, key, true, value, error);
}

const char *slurm_conf_path(void)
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

bool slurm_keeps_accounting(void)
{
    struct error ignored;
    char *type = NULL;
    const bool keeps =
        configuration_find(slurm_conf_path(), "AccountingStorageType", &type, &ignored) && type &&
        strcasestr(type, "slurmdbd");
    free(type);
    return keeps;
}

char *acct_gather_conf_path(struct error *error)
{
    return path_beside(slurm_conf_path(), "acct_gather.conf", error);
}

bool default_profile_folder(char **folder, struct error *error)
{
    char *const path = acct_gather_conf_path(error);
    const bool found = path && configuration_find(path, "ProfileHDF5Dir", folder, error) &&
                       (*folder || fail(error, "%s: does not set ProfileHDF5Dir", path));
    free(path);
    return found || fail_within(error, "no profile folder is known, so give one with -p");
}

enum memory_police slurm_memory_police(void)
{
    struct error ignored;
    char *words = NULL;
    const bool kills =
        configuration_find(slurm_conf_path(), "JobAcctGatherParams", &words, &ignored) && words &&
        strcasestr(words, "OverMemoryKill");
    const enum memory_police police = !kills                        ? POLICE_NONE
                                      : strcasestr(words, "UsePss") ? POLICE_PSS
                                                                    : POLICE_RSS;
    free(words);
    return police;
}

void cluster_read(struct cluster *cluster)
{
    struct error ignored;
    char *name = NULL, *profiles = NULL;
    *cluster = (struct cluster){.is_read = true};
    if (configuration_find(slurm_conf_path(), "ClusterName", &name, &ignored) && name)
        snprintf(cluster->name, sizeof cluster->name, "%s", name);
    /* Slurm itself takes the name in lower case. */
    for (char *letter = cluster->name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (default_profile_folder(&profiles, &ignored) && !realpath(profiles, cluster->profile_folder))
        snprintf(cluster->profile_folder, sizeof cluster->profile_folder, "%s", profiles);
    free(name);
    free(profiles);
}

const char *cluster_of_folder(const struct cluster *cluster, const char *folder)
{
    const size_t length = strlen(cluster->profile_folder);
    const bool is_within = strncmp(folder, cluster->profile_folder, length) == 0 &&
                           (folder[length] == '/' || folder[length] == '\0');
    return is_within && *cluster->name ? cluster->name : NULL;
}
