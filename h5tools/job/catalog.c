#include "h5tools/job/catalog.h"

#include "h5tools/slurm/configuration.h"
#include "h5tools/slurm/site.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct catalog {
    const struct catalog_request *request;
    struct listing listing;
    ARRAY(size_t) starts; /* Each entry's first file, and then the number of files. */
    struct surroundings surroundings;

    /* Where catalog_next() stands. */
    size_t next_entry, next_job;
    struct catalog_entry entry;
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

/* Another user's folder may be listable while its files are unreadable. */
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
    /*
     * List Slurm's folder before the archive, so that a job that is merged meanwhile is found in at
     * least one of them.
     */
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

static bool add_to_entry(struct catalog *catalog, const struct listed_file *file,
                         struct catalog_entry *entry, struct error *error)
{
    char *const path = listing_path(&catalog->listing, file, error);
    const bool added = path && entry_add(entry, path, file->role == FILE_ROLE_NODE_STEP,
                                         file->is_named, &catalog->surroundings, error);
    free(path);
    return added;
}

static bool identify(struct catalog *catalog, struct listed_file *file, struct error *error)
{
    const struct catalog_request *const request = catalog->request;
    struct catalog_entry entry = {0};
    struct identification found = {0};
    const bool identified =
        add_to_entry(catalog, file, &entry, error) &&
        (!request->identify || request->identify(request->context, &entry, &found, error));
    if (identified && !request->identify)
        found = file_identify_unfamiliar(entry.places.items->files.items->path, file->is_named);
    file->role = found.is_profile ? FILE_ROLE_RENAMED : FILE_ROLE_OTHER;
    file->job = found.job;
    catalog_entry_free(&entry);
    return identified;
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

/*
 * If a file is listed twice, the listing through its folder comes first, since that finds all of
 * the job's steps.
 */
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

/* Also drops the second listing of any file. */
static void sort_files(struct listing *listing)
{
    struct listed_file *const files = listing->files.items;
    if (listing->files.count > 0)
        qsort_r(files, listing->files.count, sizeof *files, compare_ways, listing);
    size_t kept = 0;
    for (size_t i = 0; i < listing->files.count; i++)
        if (kept == 0 || compare_files(listing, &files[kept - 1], &files[i]) != 0)
            files[kept++] = files[i];
    listing->files.count = kept;
}

static bool identify_unfamiliar(struct catalog *catalog, struct error *error)
{
    const struct job_selection *const jobs = catalog->request->jobs;
    struct listing *const listing = &catalog->listing;
    size_t kept = 0;
    bool has_renamed = false;
    sort_files(listing);
    for (size_t i = 0; i < listing->files.count; i++) {
        struct listed_file file = listing->files.items[i];
        if (file.role == FILE_ROLE_OTHER && !identify(catalog, &file, error))
            return false;
        has_renamed |= file.role == FILE_ROLE_RENAMED;
        if (file.role != FILE_ROLE_OTHER &&
            (!file.job || !jobs || job_selection_contains(jobs, file.job, NULL)))
            listing->files.items[kept++] = file;
    }
    listing->files.count = kept;
    if (has_renamed)
        sort_files(listing);
    return true;
}

static bool divide_into_entries(struct catalog *catalog, struct error *error)
{
    const struct listing *const listing = &catalog->listing;
    const struct listed_file *const files = listing->files.items;
    for (size_t i = 0; i < listing->files.count; i++) {
        const bool continues =
            i > 0 && (files[i].job ? files[i - 1].job == files[i].job
                                   : is_in_same_place(listing, &files[i - 1], &files[i]));
        if (!continues && !array_push(&catalog->starts, i, error))
            return false;
    }
    return array_push(&catalog->starts, listing->files.count, error);
}

struct catalog *catalog_open(const struct catalog_request *request, struct error *error)
{
    struct catalog *const catalog = allocate(1, sizeof *catalog, error);
    if (!catalog)
        return NULL;
    catalog->request = request;
    if ((request->paths ? list_paths : list_site)(catalog, error) &&
        identify_unfamiliar(catalog, error) && divide_into_entries(catalog, error))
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
    owners_free(&catalog->surroundings.owners);
    catalog_entry_free(&catalog->entry);
    catalog_jobs_free(&catalog->jobs);
    free(catalog);
}

/* Handing out the jobs */

size_t catalog_entry_count(const struct catalog *catalog)
{
    return catalog->starts.count - 1;
}

uint32_t catalog_entry_id(const struct catalog *catalog, size_t index)
{
    return catalog->listing.files.items[catalog->starts.items[index]].job;
}

bool catalog_entry(struct catalog *catalog, size_t index, struct catalog_entry *entry,
                   struct error *error)
{
    const struct listed_file *const files = catalog->listing.files.items;
    *entry = (struct catalog_entry){.id = catalog_entry_id(catalog, index)};
    for (size_t i = catalog->starts.items[index]; i < catalog->starts.items[index + 1]; i++)
        if (!add_to_entry(catalog, &files[i], entry, error))
            return false;
    entry_sort(entry);
    return true;
}

static bool load_next_entry(struct catalog *catalog, struct error *error)
{
    const char *const user = catalog->request->user;
    struct catalog_entry *const entry = &catalog->entry;
    catalog_jobs_free(&catalog->jobs);
    catalog_entry_free(entry);
    catalog->next_job = 0;
    bool loaded = catalog_entry(catalog, catalog->next_entry++, entry, error);
    for (size_t first = 0; loaded && first < entry->places.count;) {
        const struct catalog_entry part = entry_part(entry, first);
        first += part.places.count;
        if ((!user || strcmp(user, custody_name(part_custody(&part))) == 0) &&
            (!catalog->request->jobs || entry->id))
            loaded = part_jobs(&part, &catalog->jobs, error);
    }
    return loaded;
}

enum read_status catalog_next(struct catalog *catalog, const struct catalog_job **job,
                              struct error *error)
{
    while (catalog->next_job == catalog->jobs.count) {
        if (catalog->next_entry == catalog_entry_count(catalog))
            return READ_END;
        if (!load_next_entry(catalog, error))
            return READ_FAILED;
    }
    *job = &catalog->jobs.items[catalog->next_job++];
    return READ_OK;
}
