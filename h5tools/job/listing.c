#include "h5tools/job/listing.h"

#include "h5tools/slurm/configuration.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One top folder and those below it. The listing's own array of folders is the queue. */
struct descent {
    struct listing *listing;
    const struct folder_search *search;
    bool is_tree; /* Else it is a profile folder, with one level of users. */
    size_t top;
};

/* Takes over `prefix`, which is NULL after a failure. */
static bool add_folder(struct listing *listing, char *prefix, const char *user, struct error *error)
{
    struct listed_folder folder = {.prefix = prefix};
    if (prefix && (!user || (folder.user = copy_text(user, error))) &&
        array_push(&listing->folders, folder, error))
        return true;
    free(prefix);
    free(folder.user);
    return false;
}

static bool add_top(struct listing *listing, const char *path, struct error *error)
{
    const bool ends_in_slash = *path && path[strlen(path) - 1] == '/';
    return add_folder(listing, format_text(error, "%s%s", path, ends_in_slash ? "" : "/"), NULL,
                      error);
}

static bool add_subfolder(const struct descent *descent, size_t parent, const char *name,
                          struct error *error)
{
    const char *const prefix = descent->listing->folders.items[parent].prefix;
    return add_folder(descent->listing, format_text(error, "%s%s/", prefix, name),
                      descent->is_tree ? NULL : name, error);
}

/* False if the name shows that the file is of another job or step than those selected. */
static bool read_name(const char *name, const struct job_selection *jobs, struct listed_file *file)
{
    struct node_step_name parts;
    uint32_t job;
    if (node_step_name_parse(name, &parts)) {
        *file = (struct listed_file){.role = FILE_ROLE_NODE_STEP, .job = parts.job};
        return !jobs || job_selection_contains(jobs, parts.job, parts.step.text);
    }
    if (job_file_name_parse(name, &job)) {
        *file = (struct listed_file){.role = FILE_ROLE_JOB_FILE, .job = job};
        return !jobs || job_selection_contains(jobs, job, NULL);
    }
    *file = (struct listed_file){.role = FILE_ROLE_OTHER};
    return true;
}

static bool add_file(struct listing *listing, struct listed_file file, size_t folder,
                     const char *name, struct error *error)
{
    const size_t size = strlen(name) + 1;
    file.name = listing->names.count;
    file.folder = (uint32_t)folder;
    if (!array_reserve(&listing->names, file.name + size, error))
        return false;
    memcpy(listing->names.items + file.name, name, size);
    listing->names.count += size;
    return array_push(&listing->files, file, error);
}

/* DT_UNKNOWN if the entry has gone, or is a link that is followed and leads nowhere. */
static unsigned char type_of(DIR *entries, const struct dirent *entry, bool follow)
{
    if (entry->d_type != DT_UNKNOWN && !(follow && entry->d_type == DT_LNK))
        return entry->d_type;
    struct stat status;
    if (fstatat(dirfd(entries), entry->d_name, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return DT_UNKNOWN;
    return (unsigned char)IFTODT(status.st_mode);
}

static bool take_in_tree(const struct descent *descent, size_t folder, DIR *entries,
                         const struct dirent *entry, struct error *error)
{
    const char *const name = entry->d_name;
    if (type_of(entries, entry, false) == DT_DIR)
        return add_subfolder(descent, folder, name, error);
    struct listed_file file;
    if (!read_name(name, descent->search->jobs, &file))
        return true;
    /* Keep a broken link that is named like a profile, so that its reader says what is wrong. */
    const unsigned char type = type_of(entries, entry, true);
    return !(type == DT_REG || (type == DT_UNKNOWN && has_hdf5_extension(name))) ||
           add_file(descent->listing, file, folder, name, error);
}

static bool take_in_profile_folder(const struct descent *descent, size_t folder, DIR *entries,
                                   const struct dirent *entry, struct error *error)
{
    const struct folder_search *const search = descent->search;
    const char *const name = entry->d_name;
    struct listed_file file;
    if (!read_name(name, search->jobs, &file))
        return true;
    if (file.role != FILE_ROLE_OTHER)
        return add_file(descent->listing, file, folder, name, error);
    const bool is_wanted_user = folder == descent->top &&
                                (!search->user || strcmp(search->user, name) == 0) &&
                                type_of(entries, entry, true) == DT_DIR;
    return !is_wanted_user || add_subfolder(descent, folder, name, error);
}

/* Takes over the descriptor, which is negative if the folder did not open. */
static bool read_folder(const struct descent *descent, size_t folder, const char *path,
                        int descriptor, struct error *error)
{
    struct stat status;
    DIR *const entries =
        descriptor < 0 || fstat(descriptor, &status) != 0 ? NULL : fdopendir(descriptor);
    if (!entries) {
        error_set_errno(error, "%s", path);
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    descent->listing->folders.items[folder].device = status.st_dev;
    descent->listing->folders.items[folder].inode = status.st_ino;
    bool read = true;
    for (const struct dirent *entry; read;) {
        errno = 0;
        if (!(entry = readdir(entries))) {
            read = errno == 0 || fail_errno(error, "%s", path);
            break;
        }
        /* Skip hidden names, which are unfinished outputs and file systems' snapshots. */
        if (entry->d_name[0] != '.' &&
            !(descent->search->skip_links && type_of(entries, entry, false) == DT_LNK))
            read = (descent->is_tree ? take_in_tree : take_in_profile_folder)(
                descent, folder, entries, entry, error);
    }
    closedir(entries);
    return read;
}

bool is_of_another_user(const char *path)
{
    struct stat status;
    return geteuid() != 0 && stat(path, &status) == 0 && status.st_uid != geteuid();
}

static bool read_subfolder(const struct descent *descent, size_t folder, struct error *error)
{
    const struct folder_search *const search = descent->search;
    const char *const prefix = descent->listing->folders.items[folder].prefix;
    char *const path = format_text(error, "%.*s", (int)strlen(prefix) - 1, prefix);
    if (!path)
        return false;
    const bool is_wanted = search->user && strcmp(search->user, basename(path)) == 0;
    const int descriptor =
        open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (search->skip_links ? O_NOFOLLOW : 0));
    const bool is_private = descriptor < 0 && errno == EACCES && !is_wanted &&
                            (descent->is_tree ? is_of_another_user(path) : !search->on_unreadable);
    const bool read = is_private || read_folder(descent, folder, path, descriptor, error);
    free(path);
    if (!read && search->on_unreadable)
        search->on_unreadable(search->context, error);
    return read || search->on_unreadable;
}

/* NULL if the caller has no account. The text lasts until the next look-up. */
static const char *wanted_or_own_user(const struct folder_search *search)
{
    const struct passwd *const self = search->user ? NULL : getpwuid(geteuid());
    return self ? self->pw_name : search->user;
}

static bool holds(const char *prefix, const char *user, const char *name)
{
    char path[PATH_MAX];
    return (size_t)snprintf(path, sizeof path, "%s%s/%s", prefix, user, name) < sizeof path &&
           euidaccess(path, F_OK) == 0;
}

/* Some sites let users pass through the profile folder to their own, but not list it. */
static bool add_known_user(const struct descent *descent, struct error *error)
{
    const char *const user = wanted_or_own_user(descent->search);
    return user && holds(descent->listing->folders.items[descent->top].prefix, user, "") &&
           add_subfolder(descent, descent->top, user, error);
}

static bool read_top(const struct descent *descent, const char *path, struct error *error)
{
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool is_unlistable = descriptor < 0 && errno == EACCES;
    return read_folder(descent, descent->top, path, descriptor, error) ||
           (is_unlistable && add_known_user(descent, error));
}

static bool descend(struct listing *listing, const struct folder_search *search, const char *path,
                    bool is_tree, struct error *error)
{
    const struct descent descent = {listing, search, is_tree, listing->folders.count};
    bool read = add_top(listing, path, error) && read_top(&descent, path, error);
    for (size_t i = descent.top + 1; read && i < listing->folders.count; i++)
        read = read_subfolder(&descent, i, error);
    return read;
}

bool listing_add_profile_folder(struct listing *listing, const struct folder_search *search,
                                struct error *error)
{
    if (search->folder && !*search->folder)
        return fail(error, "the profile folder's name is empty");
    char *configured = NULL;
    if (!search->folder && !default_profile_folder(&configured, error))
        return false;
    const bool read =
        descend(listing, search, search->folder ? search->folder : configured, false, error);
    free(configured);
    return read;
}

/* For a folder that is not listed, but holds a file that is known by name. */
static bool identify_last_folder(struct listing *listing, struct error *error)
{
    struct listed_folder *const folder = &listing->folders.items[listing->folders.count - 1];
    const char *const path = *folder->prefix ? folder->prefix : ".";
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, "%s", path);
    folder->device = status.st_dev;
    folder->inode = status.st_ino;
    return true;
}

bool listing_add_tree(struct listing *listing, const struct folder_search *search,
                      struct error *error)
{
    const char *const path = search->folder;
    struct stat status = {.st_mode = S_IFIFO};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return fail_errno(error, "%s", path);
    if (S_ISDIR(status.st_mode))
        return descend(listing, search, path, true, error);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return fail(error, "%s: not a regular file", path);
    const char *const name = basename(path);
    struct listed_file file = {.role = FILE_ROLE_OTHER};
    if (S_ISREG(status.st_mode) && !read_name(name, search->jobs, &file))
        return true;
    file.is_named = true;
    return add_folder(listing, format_text(error, "%.*s", (int)(name - path), path), NULL, error) &&
           identify_last_folder(listing, error) &&
           add_file(listing, file, listing->folders.count - 1, name, error);
}

/* `user` is NULL for the archive's own top. */
static bool add_if_archived(struct listing *listing, size_t top, const char *user, uint32_t job,
                            struct error *error)
{
    const struct job_file_name name = job_file_name(job);
    const char *const prefix = listing->folders.items[top].prefix;
    if (!holds(prefix, user ? user : ".", name.text))
        return true;
    return add_folder(listing,
                      format_text(error, "%s%s%s", prefix, user ? user : "", user ? "/" : ""), user,
                      error) &&
           identify_last_folder(listing, error) &&
           add_file(listing, (struct listed_file){.role = FILE_ROLE_JOB_FILE, .job = job},
                    listing->folders.count - 1, name.text, error);
}

static bool ask_every_user(struct listing *listing, const struct folder_search *search, size_t top,
                           uint32_t job, struct error *error)
{
    /* An empty selection leaves only the users' folders. */
    const struct folder_search users_only = {.jobs = &(struct job_selection){0}};
    struct listing users = {0};
    bool asked = add_top(&users, search->folder, error) &&
                 read_top(&(struct descent){&users, &users_only, false, 0}, search->folder, error);
    for (size_t i = 1; asked && i < users.folders.count; i++)
        asked = add_if_archived(listing, top, users.folders.items[i].user, job, error);
    listing_free(&users);
    return asked;
}

static bool add_archived_job(struct listing *listing, const struct folder_search *search,
                             size_t top, uint32_t job, struct error *error)
{
    const size_t before = listing->files.count;
    /* Root reads every user's jobs, so unless a user is named, it prefers nobody's folder. */
    const char *const user = search->user || geteuid() != 0 ? wanted_or_own_user(search) : NULL;
    if ((user && !add_if_archived(listing, top, user, job, error)) ||
        (listing->files.count == before && !add_if_archived(listing, top, NULL, job, error)))
        return false;
    return search->user || listing->files.count > before || euidaccess(search->folder, R_OK) != 0 ||
           ask_every_user(listing, search, top, job, error);
}

bool listing_add_archived(struct listing *listing, const struct folder_search *search,
                          struct error *error)
{
    const size_t top = listing->folders.count;
    bool added = add_top(listing, search->folder, error);
    for (size_t i = 0; added && i < search->jobs->count; i++)
        added = !job_selection_is_first(search->jobs, i) ||
                add_archived_job(listing, search, top, search->jobs->choices[i].job, error);
    return added;
}

char *listing_path(const struct listing *listing, const struct listed_file *file,
                   struct error *error)
{
    return format_text(error, "%s%s", listing->folders.items[file->folder].prefix,
                       listing->names.items + file->name);
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->folders.count; i++) {
        free(listing->folders.items[i].prefix);
        free(listing->folders.items[i].user);
    }
    array_free(&listing->folders);
    array_free(&listing->files);
    array_free(&listing->names);
}

/* Lists of node-step files */

bool node_step_files_add(struct node_step_files *files, const char *path, const char *user,
                         struct error *error)
{
    struct node_step_name name;
    if (!node_step_name_parse(path, &name))
        return fail(error, "%s: is not named like a node-step file", path);
    if (!array_grow(&files->files, &files->capacity, files->count + 1, sizeof *files->files, error))
        return false;
    /* One allocation holds all three texts. */
    const size_t user_at = strlen(path) + 1;
    const size_t node_at = user_at + strlen(user) + 1;
    char *const texts = format_text(error, "%s%c%s%c%.*s", path, '\0', user, '\0',
                                    (int)name.node_length, name.node);
    if (texts)
        files->files[files->count++] =
            (struct node_step_file){texts, texts + user_at, texts + node_at, name.job, name.step};
    return texts;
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

bool listing_node_steps(const struct listing *listing, struct node_step_files *found,
                        struct error *error)
{
    *found = (struct node_step_files){0};
    bool copied = true;
    for (size_t i = 0; copied && i < listing->files.count; i++) {
        const struct listed_file *const file = &listing->files.items[i];
        if (file->role != FILE_ROLE_NODE_STEP)
            continue;
        const char *const user = listing->folders.items[file->folder].user;
        char *const path = listing_path(listing, file, error);
        copied = path && node_step_files_add(found, path, user ? user : "", error);
        free(path);
    }
    if (!copied)
        node_step_files_free(found);
    else if (found->count > 0)
        qsort(found->files, found->count, sizeof *found->files, compare_files);
    return copied;
}

bool node_step_files_find(const struct folder_search *search, struct node_step_files *found,
                          struct error *error)
{
    *found = (struct node_step_files){0};
    struct listing listing = {0};
    const bool searched = listing_add_profile_folder(&listing, search, error) &&
                          listing_node_steps(&listing, found, error);
    listing_free(&listing);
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
    *found = (struct node_step_files){0};
}
