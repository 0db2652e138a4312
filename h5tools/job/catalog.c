#include "h5tools/job/catalog.h"

#include "h5tools/job/layout.h"
#include "h5tools/job/owner.h"
#include "h5tools/slurm/configuration.h"
#include "h5tools/slurm/site.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct catalog {
    const struct catalog_request *request;
    struct listing listing;
    ARRAY(size_t) starts; /* Each entry's first file, and then the number of files. */
    struct owners owners;

    /* Where catalog_next() stands. */
    size_t next_entry, next_job;
    catalog_jobs jobs;
};

/* Listing */

static void leave_out(void *context, const struct error *cause)
{
    const struct catalog_request *const request = ((struct catalog *)context)->request;
    if (request->on_unreadable)
        request->on_unreadable(request->context, cause);
}

static struct folder_search search_of(struct catalog *catalog, const char *folder)
{
    return (struct folder_search){.folder = folder,
                                  .user = catalog->request->user,
                                  .jobs = catalog->request->jobs,
                                  .on_unreadable = leave_out,
                                  .context = catalog};
}

static void list_tree(struct catalog *catalog, const char *path)
{
    const struct folder_search search = search_of(catalog, path);
    struct error cause;
    if (!listing_add_tree(&catalog->listing, &search, &cause))
        leave_out(catalog, &cause);
}

static bool any_exists(char *const *paths, struct error *error)
{
    error_set(error, "no file or folder to read");
    for (; *paths; paths++) {
        if (strcmp(*paths, "-") == 0 || access(*paths, F_OK) == 0)
            return true;
        error_set_errno(error, "%s", *paths);
    }
    return false;
}

static bool list_paths(struct catalog *catalog, struct error *error)
{
    if (!any_exists(catalog->request->paths, error))
        return false;
    for (char *const *path = catalog->request->paths; *path; path++)
        list_tree(catalog, *path);
    return true;
}

/* Other users' folders may be open, and their files not. */
static bool drop_private_files(struct listing *listing, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->files.count; i++) {
        char *const path = listing_path(listing, &listing->files.items[i], error);
        if (!path)
            return false;
        if (euidaccess(path, R_OK) == 0 || errno != EACCES || !is_of_another_user(path))
            listing->files.items[kept++] = listing->files.items[i];
        free(path);
    }
    listing->files.count = kept;
    return true;
}

static bool list_site(struct catalog *catalog, struct error *error)
{
    struct site site;
    if (!site_read(&site, error))
        return false;
    if (!*site.archive)
        return fail(error, "no file or folder was given, and %s sets no ArchiveDir",
                    site.path ? site.path : SITE_FILE);
    if (access(site.archive, F_OK) != 0)
        return fail_errno(error, "%s: ArchiveDir: %s", site.path, site.archive);
    /* Slurm's folder comes first, so that a job which is merged meanwhile is in one or both. */
    struct error ignored;
    char *profiles = NULL;
    if (default_profile_folder(&profiles, &ignored) && access(profiles, F_OK) == 0)
        list_tree(catalog, profiles);
    free(profiles);
    const struct folder_search search = search_of(catalog, site.archive);
    if (!search.jobs)
        list_tree(catalog, site.archive);
    return (!search.jobs || listing_add_archived(&catalog->listing, &search, error)) &&
           (geteuid() == 0 || search.user || drop_private_files(&catalog->listing, error));
}

/* Sorting files into entries */

static bool starts_like_hdf5(const char *path)
{
    struct stat status;
    FILE *const stream =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return false;
    char start[sizeof HDF5_SIGNATURE - 1];
    const bool is_hdf5 = fread(start, sizeof start, 1, stream) == 1 &&
                         memcmp(start, HDF5_SIGNATURE, sizeof start) == 0;
    fclose(stream);
    return is_hdf5;
}

/* Users keep other HDF5 files beside their profiles. A damaged one may be a profile. */
static void look_into(const char *path, struct listed_file *file)
{
    if (strcmp(path, "-") == 0 || !(has_hdf5_extension(path) || starts_like_hdf5(path)))
        return;
    file->role = FILE_ROLE_RENAMED;
    struct error ignored;
    hid_t opened;
    enum file_kind kind;
    if (!profile_file_open(path, &opened, &ignored))
        return;
    if (file_identify(opened, &kind, &ignored)) {
        if (kind == FILE_KIND_JOB)
            job_file_id(opened, path, &file->job, &ignored);
        if (kind == FILE_KIND_OTHER && !file->is_named)
            file->role = FILE_ROLE_OTHER;
    }
    H5Fclose(opened);
}

static bool identify_unfamiliar(struct catalog *catalog, struct error *error)
{
    const struct catalog_request *const request = catalog->request;
    struct listing *const listing = &catalog->listing;
    size_t kept = 0;
    for (size_t i = 0; i < listing->files.count; i++) {
        struct listed_file file = listing->files.items[i];
        if (file.role == FILE_ROLE_OTHER) {
            char *const path = listing_path(listing, &file, error);
            if (!path)
                return false;
            if (!request->recall || !request->recall(request->context, path, &file.role, &file.job))
                look_into(path, &file);
            free(path);
        }
        if (!file.job || !request->jobs || job_selection_contains(request->jobs, file.job, NULL))
            listing->files.items[kept++] = file;
    }
    listing->files.count = kept;
    return true;
}

static int compare_places(const struct listing *listing, const struct listed_file *a,
                          const struct listed_file *b)
{
    const struct listed_folder *const in_a = &listing->folders.items[a->folder];
    const struct listed_folder *const in_b = &listing->folders.items[b->folder];
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(in_a->device, in_b->device);
    return order ? order : COMPARE(in_a->inode, in_b->inode);
}

static int compare_files(const struct listing *listing, const struct listed_file *a,
                         const struct listed_file *b)
{
    int order = compare_places(listing, a, b);
    order = order ? order : COMPARE(a->role, b->role);
    return order ? order : strcmp(listing->names.items + a->name, listing->names.items + b->name);
}

/* Of two ways to one file, that through its folder comes first, since no step is then left out. */
static int compare_ways(const void *left, const void *right, void *context)
{
    const struct listing *const listing = context;
    const struct listed_file *const a = left, *const b = right;
    int order = compare_files(listing, a, b);
    order = order ? order : COMPARE(a->is_named, b->is_named);
    return order ? order
                 : strcmp(listing->folders.items[a->folder].prefix,
                          listing->folders.items[b->folder].prefix);
}

static bool is_in_same_place(const struct listing *listing, const struct listed_file *previous,
                             const struct listed_file *file)
{
    return file->role == FILE_ROLE_NODE_STEP && compare_places(listing, previous, file) == 0;
}

static bool sort_into_entries(struct catalog *catalog, struct error *error)
{
    struct listing *const listing = &catalog->listing;
    struct listed_file *const files = listing->files.items;
    if (listing->files.count > 0)
        qsort_r(files, listing->files.count, sizeof *files, compare_ways, listing);
    size_t kept = 0;
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct listed_file *const previous = kept > 0 ? &files[kept - 1] : NULL;
        if (previous && compare_files(listing, previous, &files[i]) == 0)
            continue;
        const bool continues =
            previous && (files[i].job ? previous->job == files[i].job
                                      : is_in_same_place(listing, previous, &files[i]));
        if (!continues && !array_push(&catalog->starts, kept, error))
            return false;
        files[kept++] = files[i];
    }
    listing->files.count = kept;
    return array_push(&catalog->starts, kept, error);
}

struct catalog *catalog_open(const struct catalog_request *request, struct error *error)
{
    struct catalog *const catalog = allocate(1, sizeof *catalog, error);
    if (!catalog)
        return NULL;
    catalog->request = request;
    if ((request->paths ? list_paths : list_site)(catalog, error) &&
        identify_unfamiliar(catalog, error) && sort_into_entries(catalog, error))
        return catalog;
    catalog_close(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    listing_free(&catalog->listing);
    array_free(&catalog->starts);
    owners_free(&catalog->owners);
    catalog_jobs_free(&catalog->jobs);
    free(catalog);
}

/* Giving them out */

size_t catalog_entry_count(const struct catalog *catalog)
{
    return catalog->starts.count - 1;
}

static bool name_user(struct owners *owners, struct catalog_file *file, struct error *error)
{
    struct file_user user;
    if (!owners_find(owners, file->path, &user, error))
        return false;
    file->is_user_by_folder = user.is_by_folder;
    return (file->user = copy_text(user.name, error)) &&
           (file->real_folder = copy_text(user.real_folder, error));
}

bool catalog_entry(struct catalog *catalog, size_t index, struct catalog_entry *entry,
                   struct error *error)
{
    const struct listing *const listing = &catalog->listing;
    const struct listed_file *const first = &listing->files.items[catalog->starts.items[index]];
    const size_t count = catalog->starts.items[index + 1] - catalog->starts.items[index];
    *entry = (struct catalog_entry){.id = first->job};
    if (!array_reserve(&entry->files, count, error))
        return false;
    for (const struct listed_file *listed = first; listed < first + count; listed++) {
        struct catalog_file *const file = &entry->files.items[entry->files.count++];
        *file = (struct catalog_file){.path = listing_path(listing, listed, error),
                                      .role = listed->role,
                                      .is_named = listed->is_named};
        const bool starts_place = listed == first || !is_in_same_place(listing, listed - 1, listed);
        if (!file->path || (starts_place && !name_user(&catalog->owners, file, error)))
            return false;
    }
    return true;
}

void catalog_entry_free(struct catalog_entry *entry)
{
    for (size_t i = 0; i < entry->files.count; i++) {
        free(entry->files.items[i].path);
        free(entry->files.items[i].user);
        free(entry->files.items[i].real_folder);
    }
    array_free(&entry->files);
}

static bool load_next_entry(struct catalog *catalog, struct error *error)
{
    catalog_jobs_free(&catalog->jobs);
    catalog->next_job = 0;
    struct catalog_entry entry;
    const bool loaded = catalog_entry(catalog, catalog->next_entry++, &entry, error) &&
                        catalog_entry_jobs(&entry, &catalog->jobs, error);
    catalog_entry_free(&entry);
    return loaded;
}

enum read_status catalog_next(struct catalog *catalog, const struct catalog_job **job,
                              struct error *error)
{
    const struct catalog_request *const request = catalog->request;
    for (;;) {
        while (catalog->next_job < catalog->jobs.count) {
            *job = &catalog->jobs.items[catalog->next_job++];
            if ((!request->user || strcmp(request->user, (*job)->user) == 0) &&
                (!request->jobs || (*job)->id))
                return READ_OK;
        }
        if (catalog->next_entry == catalog_entry_count(catalog))
            return READ_END;
        if (!load_next_entry(catalog, error))
            return READ_FAILED;
    }
}

/* One job by its id */

/* Job ids come round again, so two users' files are two jobs. */
static bool take_job_file(const struct listing *listing, struct catalog_job *job,
                          struct error *error)
{
    for (size_t i = 0; i < listing->files.count; i++) {
        if (listing->files.items[i].role != FILE_ROLE_JOB_FILE)
            continue;
        char *const path = listing_path(listing, &listing->files.items[i], error);
        if (path && job->job_file)
            error_set(error, "found both %s and %s; name the one to read", job->job_file, path);
        if (!path || job->job_file) {
            free(path);
            return false;
        }
        job->job_file = path;
    }
    return true;
}

static bool is_slurms_folder(const char *folder)
{
    struct error ignored;
    struct stat given, configured;
    char *profiles = NULL;
    const bool is_same =
        !folder || (default_profile_folder(&profiles, &ignored) && stat(folder, &given) == 0 &&
                    stat(profiles, &configured) == 0 && given.st_dev == configured.st_dev &&
                    given.st_ino == configured.st_ino);
    free(profiles);
    return is_same;
}

/* Files in a folder of the user's own choice may be another cluster's, and get no company. */
static bool look_in_archive(struct folder_search search, struct site *site, struct catalog_job *job,
                            struct error *error)
{
    const bool has_files = job->unmerged.count > 0;
    if (has_files && !is_slurms_folder(search.folder))
        return true;
    if (!site_read(site, error))
        return false;
    search.folder = site->archive;
    if (has_files && *job->unmerged.files->user)
        search.user = job->unmerged.files->user;
    struct listing listing = {0};
    const bool looked = !*site->archive || (listing_add_archived(&listing, &search, error) &&
                                            take_job_file(&listing, job, error));
    listing_free(&listing);
    if (looked && has_files && job->job_file && catalog_job_is_two(job)) {
        free(job->job_file);
        job->job_file = NULL;
    }
    job->is_archived = job->job_file;
    return looked;
}

static bool find_job_files(const struct job_request *request, struct listing *listing,
                           struct catalog_job *job, struct error *error)
{
    struct job_choice whole_job = {.job = request->id};
    const struct folder_search search = {.folder = request->folder,
                                         .user = request->user,
                                         .jobs = &(struct job_selection){&whole_job, 1}};
    struct error cause;
    /* A job file may have been carried to a machine without Slurm's folder. */
    const bool is_listed = listing_add_profile_folder(listing, &search, &cause);
    if (!is_listed && request->folder)
        return fail(error, "%s", cause.message);
    if (!listing_node_steps(listing, &job->unmerged, error) ||
        !node_step_files_require_one_user(job->unmerged.files, job->unmerged.count, error))
        return false;
    /* Only now, so that it holds whatever a merge has removed during the search. */
    const struct job_file_name name = job_file_name(request->id);
    if (access(name.text, F_OK) == 0)
        return (job->job_file = copy_text(name.text, error));
    struct site site = {0};
    if (!take_job_file(listing, job, error) ||
        (!job->job_file && !look_in_archive(search, &site, job, error)))
        return false;
    if (job->job_file || (is_listed && job->unmerged.count > 0))
        return true;
    if (!is_listed && !*site.archive)
        return fail(error, "%s", cause.message);
    if (!is_listed)
        return fail(error, "job %" PRIu32 ": found no %s here or in %s", job->id, name.text,
                    site.archive);
    return fail(error, "job %" PRIu32 ": found neither %s nor node-step files in %s%s%s", job->id,
                name.text, request->folder ? request->folder : "Slurm's profile folder",
                *site.archive ? " or " : "", site.archive);
}

bool catalog_find(const struct job_request *request, struct catalog_job *job, struct error *error)
{
    *job = (struct catalog_job){.id = request->id};
    struct listing listing = {0};
    struct owners owners = {0};
    struct file_user user;
    const bool found =
        find_job_files(request, &listing, job, error) &&
        owners_find(&owners, job->unmerged.count > 0 ? job->unmerged.files->path : job->job_file,
                    &user, error) &&
        (job->user = copy_text(user.name, error));
    owners_free(&owners);
    listing_free(&listing);
    return found;
}

/* Jobs */

bool catalog_job_open(const struct catalog_job *found, struct job **job, struct error *error)
{
    const struct job_request request = {.path = found->job_file,
                                        .files = found->unmerged.files,
                                        .file_count = found->unmerged.count};
    return job_open(&request, job, error);
}

char *folder_of(const char *path, struct error *error)
{
    const int length = (int)(basename(path) - path);
    return length == 0 ? copy_text(".", error)
                       : format_text(error, "%.*s", length > 1 ? length - 1 : length, path);
}

char *catalog_job_path(const struct catalog_job *job, struct error *error)
{
    return job->job_file ? copy_text(job->job_file, error)
                         : folder_of(job->unmerged.files->path, error);
}

void catalog_job_free(struct catalog_job *job)
{
    free(job->user);
    free(job->job_file);
    free(job->earlier_run);
    node_step_files_free(&job->unmerged);
    *job = (struct catalog_job){0};
}

void catalog_jobs_free(catalog_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        catalog_job_free(&jobs->items[i]);
    array_free(jobs);
}
