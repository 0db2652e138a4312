#include "h5tools/commands/scan/survey.h"

#include "h5tools/analysis/darshan.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"

struct walk {
    struct survey *survey;
    unreadable_callback *on_unreadable;
    void *context;

    /* Looking up an account can take a trip to a directory server, so the last answer is kept. */
    char *user;
    struct user_clues {
        ino_t folder;
        uid_t owner;
        bool trusts_folder;
    } clues;
};

char *user_name(uid_t uid, struct error *error)
{
    const struct passwd *const account = getpwuid(uid);
    return account ? copy_text(account->pw_name, error) : format_text(error, "%u", (unsigned)uid);
}

static bool has_suffix(const char *name, const char *suffix)
{
    const char *const dot = strrchr(name, '.');
    return dot && strcmp(dot, suffix) == 0;
}

/* Returns false for a file that is not to be read, with a message if that deserves one. */
static bool classify_by_content(const char *path, struct find *find, struct error *complaint)
{
    char start[4096];
    FILE *const stream = fopen(path, "re");
    if (!stream)
        return fail_errno(complaint, "%s", path);
    const size_t size = fread(start, 1, sizeof start, stream);
    const bool was_read = !ferror(stream) || fail_errno(complaint, "%s", path);
    fclose(stream);
    if (!was_read)
        return false;
    const bool is_hdf5 = memmem(start, size, HDF5_SIGNATURE, strlen(HDF5_SIGNATURE)) == start;
    find->kind = is_hdf5 ? FIND_HDF5 : FIND_DARSHAN;
    if (is_hdf5 || darshan_text_recognize(start, size))
        return true;
    if (darshan_binary_recognize(start, size))
        return fail(complaint,
                    "%s: a binary Darshan log, which '" DARSHAN_COMMAND "' turns to text", path);
    return find->is_named &&
           fail(complaint, "%s: neither a profile nor the text of darshan-parser", path);
}

static bool classify(const char *path, const struct stat *status, struct find *find,
                     struct error *complaint)
{
    struct node_step_name name;
    if (S_ISDIR(status->st_mode))
        return false;
    if (!S_ISREG(status->st_mode)) {
        find->kind = FIND_DARSHAN; /* Nothing else can come through a pipe. */
        return find->is_named &&
               (S_ISFIFO(status->st_mode) || fail(complaint, "%s: not a regular file", path));
    }
    if (job_file_name_parse(path, &find->job)) {
        find->kind = FIND_JOB_FILE;
    } else if (node_step_name_parse(path, &name)) {
        find->kind = FIND_NODE_STEP;
        find->job = name.job;
    } else {
        find->kind = FIND_HDF5;
        find->job = 0;
        return has_suffix(path, ".h5") || classify_by_content(path, find, complaint);
    }
    return true;
}

/*
 * Slurm keeps node-step files in a folder per user, and archives often do the same. Copies and
 * archives belong to whoever made them, mostly root, so the owner is the last resort.
 */
static char *guess_user(struct walk *walk, const FTSENT *entry, const struct find *find,
                        uid_t owner, struct error *error)
{
    if (find->is_named)
        return user_name(owner, error);
    const bool trusts_folder =
        find->kind == FIND_NODE_STEP ? entry->fts_level >= 2 : entry->fts_level == 2 && owner == 0;
    if (!walk->user || walk->clues.folder != find->folder_inode || walk->clues.owner != owner ||
        walk->clues.trusts_folder != trusts_folder) {
        const char *const folder = basename(entry->fts_parent->fts_name);
        free(walk->user);
        walk->clues = (struct user_clues){find->folder_inode, owner, trusts_folder};
        walk->user = (trusts_folder && isalpha((unsigned char)*folder)) || getpwnam(folder)
                         ? copy_text(folder, error)
                         : user_name(owner, error);
    }
    return walk->user ? copy_text(walk->user, error) : NULL;
}

static bool note_folder(const FTSENT *entry, struct find *find, struct error *error)
{
    struct stat folder = {0};
    if (find->is_named) {
        const int length = (int)(basename(entry->fts_path) - entry->fts_path);
        char *const path = format_text(error, "%.*s.", length, entry->fts_path);
        const bool exists = path && (stat(path, &folder) == 0 || fail_errno(error, "%s", path));
        free(path);
        if (!exists)
            return false;
    } else {
        folder = *entry->fts_parent->fts_statp;
    }
    find->folder_device = folder.st_dev;
    find->folder_inode = folder.st_ino;
    return true;
}

static bool take_file(struct walk *walk, const FTSENT *entry, struct error *error)
{
    const char *const path = entry->fts_path;
    struct find find = {.is_named = entry->fts_level == FTS_ROOTLEVEL};
    struct stat status = *entry->fts_statp;
    struct error complaint = {""};
    bool is_wanted = true;
    if (find.is_named && strcmp(path, "-") == 0) {
        find.kind = FIND_DARSHAN;
        status = (struct stat){0};
    } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
               entry->fts_info == FTS_NS) {
        errno = entry->fts_errno;
        is_wanted = fail_errno(&complaint, "%s", path);
    } else if (S_ISLNK(status.st_mode) && stat(path, &status) != 0) {
        is_wanted =
            (find.is_named || has_suffix(path, ".h5")) && fail_errno(&complaint, "%s", path);
    } else {
        is_wanted = classify(path, &status, &find, &complaint);
    }
    if (*complaint.message)
        walk->on_unreadable(walk->context, &complaint);
    if (!is_wanted)
        return true;

    if (note_folder(entry, &find, error) && (find.path = copy_text(path, error)) &&
        (find.user = guess_user(walk, entry, &find, status.st_uid, error)) &&
        array_push(&walk->survey->finds, find, error))
        return true;
    free(find.path);
    free(find.user);
    return false;
}

static bool walk_paths(char *const *paths, struct walk *walk, struct error *error)
{
    FTS *const tree = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return fail_errno(error, "cannot read '%s'", *paths);
    bool walked = true;
    for (FTSENT *entry; walked && (entry = fts_read(tree));) {
        /* Hidden names are unfinished outputs, and file systems' snapshots. */
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            walked = take_file(walk, entry, error);
    }
    walked = walked && (errno == 0 || fail_errno(error, "cannot read %s", *paths));
    fts_close(tree);
    return walked;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_jobs(const struct find *a, const struct find *b)
{
    int order = COMPARE(a->folder_device, b->folder_device);
    order = order ? order : COMPARE(a->folder_inode, b->folder_inode);
    return order ? order : COMPARE(a->job, b->job);
}

static int compare_files(const struct find *a, const struct find *b)
{
    int order = compare_jobs(a, b);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : strcmp(basename(a->path), basename(b->path));
}

/* Of two ways to one file, that through its folder comes first, since it knows more. */
static int compare_finds(const void *left, const void *right)
{
    const struct find *const a = left, *const b = right;
    int order = compare_files(a, b);
    order = order ? order : COMPARE(a->is_named, b->is_named);
    return order ? order : strcmp(a->path, b->path);
}

static void sort_and_drop_repeats(struct survey *survey)
{
    struct find *const finds = survey->finds.items;
    if (!finds)
        return;
    qsort(finds, survey->finds.count, sizeof *finds, compare_finds);
    size_t kept = 1;
    for (size_t i = 1; i < survey->finds.count; i++) {
        if (compare_files(&finds[kept - 1], &finds[i]) != 0) {
            finds[kept++] = finds[i];
        } else {
            free(finds[i].path);
            free(finds[i].user);
        }
    }
    survey->finds.count = kept;
}

static bool any_exists(char *const *paths, struct error *error)
{
    for (; *paths; paths++) {
        if (strcmp(*paths, "-") == 0 || access(*paths, F_OK) == 0)
            return true;
        error_set_errno(error, "%s", *paths);
    }
    return false;
}

bool survey_paths(char *const *paths, unreadable_callback *on_unreadable, void *context,
                  struct survey *survey, struct error *error)
{
    *survey = (struct survey){0};
    struct walk walk = {.survey = survey, .on_unreadable = on_unreadable, .context = context};
    const bool walked = any_exists(paths, error) && walk_paths(paths, &walk, error);
    free(walk.user);
    if (walked)
        sort_and_drop_repeats(survey);
    return walked;
}

size_t survey_count_job(const struct survey *survey, size_t first)
{
    const struct find *const finds = survey->finds.items;
    size_t end = first + 1;
    while (end < survey->finds.count && finds[end].kind == FIND_NODE_STEP &&
           compare_jobs(&finds[first], &finds[end]) == 0)
        end++;
    return end - first;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->finds.count; i++) {
        free(survey->finds.items[i].path);
        free(survey->finds.items[i].user);
    }
    array_free(&survey->finds);
}
