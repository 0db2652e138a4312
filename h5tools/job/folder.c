#include "h5tools/job/folder.h"

#include "h5tools/base/memory.h"
#include "h5tools/slurm/configuration.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct scan {
    const struct folder_search *search;
    struct node_step_files *found;
    const char *folder;
    const char *separator; /* Between the folder and its entries. */
    ARRAY(char *) users;
};

static char *path_of(const struct scan *scan, const char *user, const char *name,
                     struct error *error)
{
    return format_text(error, "%s%s%s%s%s", scan->folder, scan->separator, user,
                       *user && *name ? "/" : "", name);
}

static bool add_node_step_file(struct scan *scan, const char *user, const char *entry,
                               const struct node_step_name *name, struct error *error)
{
    struct node_step_files *const found = scan->found;
    if (!array_grow(&found->files, &found->capacity, found->count + 1, sizeof *found->files, error))
        return false;
    char *const path = path_of(scan, user, entry, error);
    if (!path)
        return false;
    /* One allocation holds all three texts. */
    const size_t user_at = strlen(path) + 1;
    const size_t node_at = user_at + strlen(user) + 1;
    char *const texts = format_text(error, "%s%c%s%c%.*s", path, '\0', user, '\0',
                                    (int)name->node_length, name->node);
    free(path);
    if (texts)
        found->files[found->count++] =
            (struct node_step_file){texts, texts + user_at, texts + node_at, name->job, name->step};
    return texts;
}

/* DT_UNKNOWN if the entry has gone. */
static unsigned char type_of(DIR *listing, const struct dirent *entry, bool follow)
{
    if (entry->d_type != DT_UNKNOWN && !(follow && entry->d_type == DT_LNK))
        return entry->d_type;
    struct stat status;
    if (fstatat(dirfd(listing), entry->d_name, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return DT_UNKNOWN;
    return (unsigned char)IFTODT(status.st_mode);
}

static bool add_user(struct scan *scan, const char *user, struct error *error)
{
    if (!array_reserve(&scan->users, scan->users.count + 1, error))
        return false;
    char *const copy = copy_text(user, error);
    if (copy)
        scan->users.items[scan->users.count++] = copy;
    return copy;
}

static bool take_entry(struct scan *scan, const char *user, DIR *listing,
                       const struct dirent *entry, struct error *error)
{
    const struct folder_search *const search = scan->search;
    const char *const name = entry->d_name;
    if (name[0] == '.' || (search->skip_links && type_of(listing, entry, false) == DT_LNK))
        return true;
    struct node_step_name parts;
    if (node_step_name_parse(name, &parts))
        return (search->jobs &&
                !job_selection_contains(search->jobs, parts.job, parts.step.text)) ||
               add_node_step_file(scan, user, name, &parts, error);
    uint32_t job = 0;
    char **const job_file =
        scan->found->job_file ? &scan->found->second_job_file : &scan->found->job_file;
    if (search->jobs && !*job_file && job_file_name_parse(name, &job) &&
        job_selection_contains(search->jobs, job, NULL))
        return (*job_file = path_of(scan, user, name, error));
    const bool is_wanted_user = !*user && (!search->user || strcmp(search->user, name) == 0) &&
                                type_of(listing, entry, true) == DT_DIR;
    return !is_wanted_user || add_user(scan, name, error);
}

/* Takes over the descriptor, which is negative if the folder did not open. */
static bool scan_folder(struct scan *scan, const char *user, const char *path, int descriptor,
                        struct error *error)
{
    DIR *const listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing) {
        error_set_errno(error, "%s", path);
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    bool scanned = true;
    for (const struct dirent *entry; scanned;) {
        errno = 0;
        if (!(entry = readdir(listing))) {
            scanned = errno == 0 || fail_errno(error, "%s", path);
            break;
        }
        scanned = take_entry(scan, user, listing, entry, error);
    }
    closedir(listing);
    return scanned;
}

static bool scan_user(struct scan *scan, const char *user, struct error *error)
{
    const struct folder_search *const search = scan->search;
    char *const path = path_of(scan, user, "", error);
    if (!path)
        return false;
    const int descriptor =
        open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (search->skip_links ? O_NOFOLLOW : 0));
    const bool is_private = descriptor < 0 && errno == EACCES && !search->user;
    const bool scanned = scan_folder(scan, user, path, descriptor, error);
    free(path);
    if (!scanned && search->on_unreadable)
        search->on_unreadable(search->context, error);
    return scanned || search->on_unreadable || is_private;
}

/* Some sites let users pass through the profile folder to their own, but not list it. */
static bool add_known_user(struct scan *scan, struct error *error)
{
    const char *user = scan->search->user;
    const struct passwd *const self = user ? NULL : getpwuid(geteuid());
    user = self ? self->pw_name : user;
    char *const path = user ? path_of(scan, user, "", error) : NULL;
    const bool exists = path && euidaccess(path, F_OK) == 0;
    free(path);
    return exists && add_user(scan, user, error);
}

static int compare_files(const void *left, const void *right)
{
    const struct node_step_file *const a = left;
    const struct node_step_file *const b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    int order = strcmp(a->user, b->user);
    order = order ? order : strcmp(a->step.text, b->step.text);
    order = order ? order : strcmp(a->node, b->node);
    return order ? order : strcmp(a->path, b->path);
}

static bool find_in(const char *folder, const struct folder_search *search,
                    struct node_step_files *found, struct error *error)
{
    const bool ends_in_slash = *folder && folder[strlen(folder) - 1] == '/';
    struct scan scan = {search, found, folder, ends_in_slash ? "" : "/", {0}};
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool is_unlistable = descriptor < 0 && errno == EACCES;
    bool scanned = scan_folder(&scan, "", folder, descriptor, error) ||
                   (is_unlistable && add_known_user(&scan, error));
    for (size_t i = 0; i < scan.users.count; i++) {
        scanned = scanned && scan_user(&scan, scan.users.items[i], error);
        free(scan.users.items[i]);
    }
    array_free(&scan.users);
    return scanned;
}

bool node_step_files_find(const struct folder_search *search, struct node_step_files *found,
                          struct error *error)
{
    *found = (struct node_step_files){0};
    if (search->folder && !*search->folder)
        return fail(error, "the profile folder's name is empty");
    char *configured = NULL;
    if (!search->folder && !default_profile_folder(&configured, error))
        return false;
    const bool searched =
        find_in(search->folder ? search->folder : configured, search, found, error);
    free(configured);
    if (!searched)
        node_step_files_free(found);
    else if (found->count > 0)
        qsort(found->files, found->count, sizeof *found->files, compare_files);
    return searched;
}

size_t node_step_files_run(const struct node_step_files *found, size_t first)
{
    size_t end = first;
    while (end < found->count && found->files[end].job == found->files[first].job &&
           strcmp(found->files[end].user, found->files[first].user) == 0)
        end++;
    return end - first;
}

bool node_step_files_require_one_user(const struct node_step_file *files, size_t count,
                                      struct error *error)
{
    for (size_t i = 1; i < count; i++)
        if (*files[i - 1].user && strcmp(files[i - 1].user, files[i].user) != 0)
            return fail(error, "both %s and %s have a job %" PRIu32 "; choose with --user",
                        files[i - 1].user, files[i].user, files[i].job);
    return true;
}

void node_step_files_free(struct node_step_files *found)
{
    for (size_t i = 0; i < found->count; i++)
        free(found->files[i].path);
    free(found->files);
    free(found->job_file);
    free(found->second_job_file);
    *found = (struct node_step_files){0};
}
