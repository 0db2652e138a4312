/*
 * A wrong PluginDir stops every daemon of a cluster, so this reads the files as the daemons would,
 * and then loads the recorder as they would, in a child process.
 */
#include "h5tools/commands/doctor/recorder.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/memory.h"
#include "h5tools/slurm/configuration.h"
#include "plugins/slurm/site.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLURM_LIBRARY_FILE "libslurmfull.so"
#define FUNCTION_PREFIX "acct_gather_profile_p_"
#define BLANKS " \t"

/* What the child found. */
struct trial {
    uint32_t slurm_version; /* 0 if unknown. */
    bool has_spank_side;
    struct error failure; /* Empty if all loaded. */
};

struct examination {
    FILE *stream;
    bool has_fault, is_in_plugstack;
    const char *slurm_conf;
    char *plugin_folders;
    char recorder[PATH_MAX]; /* Empty until it is found. */
    struct trial trial;
    unsigned includes;
};

static void write_check(struct examination *exam, bool is_fault, const struct error *text)
{
    fprintf(exam->stream, "  %s%s\n", is_fault ? "FAULT: " : "", text->message);
    exam->has_fault |= is_fault;
}

#define FINDING(exam, is_fault, ...)         \
    do {                                     \
        struct error text_;                  \
        error_set(&text_, __VA_ARGS__);      \
        write_check(exam, is_fault, &text_); \
    } while (0)
#define NOTE(exam, ...) FINDING(exam, false, __VA_ARGS__)
#define FAULT(exam, ...) FINDING(exam, true, __VA_ARGS__)

/* Gives the length of the next folder of a list like PATH's, and moves past it. */
static int next_folder(const char **list)
{
    const size_t length = strcspn(*list, ":");
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return (int)length;
}

static bool find_in_folders(const char *list, const char *file, char path[PATH_MAX])
{
    while (list) {
        const char *const folder = list;
        snprintf(path, PATH_MAX, "%.*s/%s", next_folder(&list), folder, file);
        if (access(path, F_OK) == 0)
            return true;
    }
    *path = '\0';
    return false;
}

static void beside(const char *file, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s%s", *name == '/' ? 0 : (int)(basename(file) - file), file, name);
}

static void check_folders(struct examination *exam)
{
    for (const char *list = exam->plugin_folders; list;) {
        char folder[PATH_MAX];
        const char *const start = list;
        snprintf(folder, sizeof folder, "%.*s", next_folder(&list), start);
        struct stat status;
        if (*folder != '/')
            FAULT(exam, "PluginDir has '%s', which is not a full path", folder);
        else if (stat(folder, &status) != 0)
            FAULT(exam, "PluginDir has %s: %s", folder, strerror(errno));
        else if (!S_ISDIR(status.st_mode))
            FAULT(exam, "PluginDir has %s, which is not a folder", folder);
    }
}

static void check_owner(struct examination *exam, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    if (status.st_mode & S_IWOTH)
        FAULT(exam, "anyone can write to %s, and the recorder runs as root", path);
    else if (status.st_uid != 0)
        NOTE(exam, "%s does not belong to root, though the recorder runs as root", path);
    if (!(status.st_mode & (S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH)))
        FAULT(exam, "%s is not readable by everyone, but SlurmUser and users' sh5util must load it",
              path);
}

/*
 * A release that adds a function to its profile plugins refuses a plugin that lacks it. The names
 * stand in the plugin's file as text, each between two zero bytes.
 */
static bool has_every_function(void *recorder, const char *slurm_plugin, struct error *error)
{
    FILE *const stream = fopen(slurm_plugin, "re");
    if (!stream)
        return fail_errno(error, "%s", slurm_plugin);
    void *const slurms = dlopen(slurm_plugin, RTLD_LAZY);
    char *name = NULL;
    bool has_all = true;
    for (size_t capacity = 0; has_all && getdelim(&name, &capacity, '\0', stream) > 0;)
        if (strncmp(name, FUNCTION_PREFIX, strlen(FUNCTION_PREFIX)) == 0 && dlsym(slurms, name) &&
            !dlsym(recorder, name))
            has_all = fail(error, "this Slurm needs %s, so upgrade h5prof", name);
    free(name);
    fclose(stream);
    return has_all;
}

static void load_as_slurm_does(const char *library, const char *slurm_plugin, const char *recorder,
                               struct trial *trial)
{
    void *const loaded =
        dlopen(library, RTLD_LAZY | RTLD_GLOBAL) ? dlopen(recorder, RTLD_LAZY) : NULL;
    const uint32_t *const version = loaded ? dlsym(loaded, "plugin_version") : NULL;
    if (!version || (*version == 0 && !dlopen(slurm_plugin, RTLD_LAZY))) {
        error_set(&trial->failure, "%s", dlerror());
    } else if (*version == 0) {
        error_set(&trial->failure, "it cannot find or use %s", slurm_plugin);
    } else if (has_every_function(loaded, slurm_plugin, &trial->failure)) {
        *trial = (struct trial){.slurm_version = *version,
                                .has_spank_side = dlsym(loaded, "slurm_spank_init") != NULL};
    }
}

static void try_loading(struct examination *exam, const char *library, const char *slurm_plugin)
{
    struct trial *const shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        error_set_errno(&exam->trial.failure, "cannot start the trial");
        return;
    }
    error_set(&shared->failure, "the trial did not finish");
    const pid_t child = fork();
    if (child == 0) {
        load_as_slurm_does(library, slurm_plugin, exam->recorder, shared);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    exam->trial = *shared;
    munmap(shared, sizeof *shared);
}

static void check_loading(struct examination *exam, const char *slurm_plugin)
{
    char library[PATH_MAX];
    if (!find_in_folders(exam->plugin_folders, SLURM_LIBRARY_FILE, library)) {
        NOTE(exam, "did not try to load %s, since no folder of PluginDir has " SLURM_LIBRARY_FILE,
             exam->recorder);
        return;
    }
    try_loading(exam, library, slurm_plugin);
    const uint32_t version = exam->trial.slurm_version;
    if (version == 0)
        FAULT(exam, "%s does not load: %s", exam->recorder, exam->trial.failure.message);
    else
        NOTE(exam, "%s loads, and forwards to Slurm %u.%02u.%u", exam->recorder, version >> 16,
             version >> 8 & 0xff, version & 0xff);
}

static void check_plugins(struct examination *exam)
{
    if (!exam->plugin_folders) {
        FAULT(exam, "PluginDir is not set; name Slurm's own plugin folder and the recorder's");
        return;
    }
    check_folders(exam);
    char slurm_plugin[PATH_MAX], folder[PATH_MAX];
    if (!find_in_folders(exam->plugin_folders, SLURM_PLUGIN_FILE, slurm_plugin))
        FAULT(exam, "no folder of PluginDir has " SLURM_PLUGIN_FILE
                    "; keep Slurm's own folder there, and install its HDF5 plugin");
    if (!find_in_folders(exam->plugin_folders, RECORDER_FILE, exam->recorder)) {
        FAULT(exam, "no folder of PluginDir has " RECORDER_FILE);
        return;
    }
    beside(exam->recorder, "", folder);
    check_owner(exam, folder);
    check_owner(exam, exam->recorder);
    if (*slurm_plugin)
        check_loading(exam, slurm_plugin);
}

static void check_profile_folder(struct examination *exam)
{
    char path[PATH_MAX], *folder = NULL;
    struct error error;
    beside(exam->slurm_conf, "acct_gather.conf", path);
    if (!configuration_find(path, "ProfileHDF5Dir", &folder, &error))
        write_check(exam, true, &error);
    else if (!folder)
        FAULT(exam, "%s does not set ProfileHDF5Dir", path);
    else
        NOTE(exam, "journals go to the users' folders in %s%s", folder,
             access(folder, F_OK) == 0 ? "" : ", which this host lacks");
    free(folder);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void check_spank_side(struct examination *exam, const char *plugin)
{
    if (*plugin == '/' && !is_same_file(plugin, exam->recorder))
        FAULT(exam, "the plugin stack names %s, which is not the recorder in PluginDir", plugin);
    else if (exam->trial.slurm_version != 0 && !exam->trial.has_spank_side)
        FAULT(exam, "the recorder was built without spank.h; take it off the plugin stack");
    else
        NOTE(exam, "the plugin stack names the recorder, so it records the job's facts");
}

static void check_plugstack_file(struct examination *exam, const char *path);

static void check_included(struct examination *exam, const char *path, const char *pattern)
{
    char full[PATH_MAX];
    glob_t found;
    beside(path, pattern, full);
    if (glob(full, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && exam->includes++ < 100; i++)
            check_plugstack_file(exam, found.gl_pathv[i]);
    globfree(&found);
}

/* "optional PLUGIN ARGUMENT...", the same with "required", or "include PATTERN". */
static void check_plugstack_line(struct examination *exam, const char *path, char *line)
{
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *const keyword = strtok_r(line, BLANKS, &rest);
    const char *const file = keyword ? strtok_r(NULL, BLANKS, &rest) : NULL;
    if (file && strcasecmp(keyword, "include") == 0)
        check_included(exam, path, file);
    if (!file || strcmp(basename(file), RECORDER_FILE) != 0)
        return;
    exam->is_in_plugstack = true;
    check_spank_side(exam, file);
    if (strcmp(keyword, "optional") != 0)
        FAULT(exam, "%s should say 'optional', or no job starts on a host that lacks it", path);
    uint32_t interval;
    for (const char *word; (word = strtok_r(NULL, BLANKS, &rest));)
        if (strncmp(word, SYNC_ARGUMENT, strlen(SYNC_ARGUMENT)) != 0 ||
            !parse_sync_seconds(word + strlen(SYNC_ARGUMENT), &interval))
            FAULT(exam, "%s has '%s', which is not " SYNC_ARGUMENT " and " SYNC_RANGE, path, word);
}

static void check_plugstack_file(struct examination *exam, const char *path)
{
    FILE *const stream = fopen(path, "re");
    if (!stream) {
        if (errno != ENOENT)
            FAULT(exam, "%s: %s", path, strerror(errno));
        return;
    }
    struct error error;
    struct line_reader *const lines = allocate(1, sizeof *lines, &error);
    if (lines) {
        lines->stream = stream;
        lines->name = path;
        for (char *line; (line = line_reader_next(lines, &error));)
            check_plugstack_line(exam, path, line);
    }
    if (!lines || lines->failed)
        write_check(exam, true, &error);
    free(lines);
    fclose(stream);
}

static void check_plugstack(struct examination *exam, const char *setting, const char *prolog_flags)
{
    char path[PATH_MAX];
    beside(exam->slurm_conf, setting ? setting : "plugstack.conf", path);
    check_plugstack_file(exam, path);
    if (!exam->is_in_plugstack)
        NOTE(exam,
             "%s does not name the recorder, so it will not record the job's facts or save a "
             "requeued job's earlier run",
             path);
    else if (prolog_flags && strcasestr(prolog_flags, "RunInJob"))
        NOTE(exam, "with PrologFlags=RunInJob it cannot save a requeued job's earlier run");
}

bool recorder_is_configured(void)
{
    char *type = NULL;
    struct error ignored;
    const bool is_configured =
        configuration_find(slurm_conf_path(), "AcctGatherProfileType", &type, &ignored) && type &&
        strstr(type, "h5prof");
    free(type);
    return is_configured;
}

bool recorder_examine(FILE *stream)
{
    struct examination exam = {.stream = stream, .slurm_conf = slurm_conf_path()};
    char *type = NULL, *plugstack = NULL, *prolog_flags = NULL;
    struct error error;
    fprintf(stream, "The recorder, as %s sets it up:\n", exam.slurm_conf);
    if (configuration_find(exam.slurm_conf, "AcctGatherProfileType", &type, &error) &&
        configuration_find(exam.slurm_conf, "PluginDir", &exam.plugin_folders, &error) &&
        configuration_find(exam.slurm_conf, "PlugStackConfig", &plugstack, &error) &&
        configuration_find(exam.slurm_conf, "PrologFlags", &prolog_flags, &error)) {
        if (!type || strcmp(type, RECORDER_TYPE) != 0)
            FAULT(&exam, "AcctGatherProfileType is %s, not " RECORDER_TYPE, type ? type : "unset");
        check_plugins(&exam);
        check_profile_folder(&exam);
        check_plugstack(&exam, plugstack, prolog_flags);
    } else {
        write_check(&exam, true, &error);
    }
    free(type);
    free(plugstack);
    free(prolog_flags);
    free(exam.plugin_folders);
    fputs(exam.has_fault ? "Fix each fault before you restart Slurm's daemons.\n"
                         : "Slurm's daemons on this host can be restarted.\n",
          stream);
    return !exam.has_fault;
}
