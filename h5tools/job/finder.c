#include "h5tools/job/finder.h"

#include "h5tools/job/identity.h"
#include "h5tools/slurm/site.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct finder {
    struct folder_search search;
    struct listing listing; /* Of the profile folder. */
    struct node_step_files unmerged;
    /* A job file may have been carried to a machine without Slurm's folder. */
    bool is_listed;
    struct error why_unlisted;
    struct site site;
    bool has_site, prefers_recorded;
    struct surroundings surroundings;
};

struct finder *finder_open(const struct folder_search *search, struct error *error)
{
    struct finder *const finder = allocate(1, sizeof *finder, error);
    if (!finder)
        return NULL;
    finder->search = *search;
    finder->prefers_recorded = !search->folder;
    finder->is_listed = listing_add_profile_folder(&finder->listing, search, &finder->why_unlisted);
    if (!finder->is_listed && search->folder)
        *error = finder->why_unlisted;
    else if (listing_node_steps(&finder->listing, &finder->unmerged, error))
        return finder;
    finder_close(finder);
    return NULL;
}

void finder_close(struct finder *finder)
{
    if (!finder)
        return;
    listing_free(&finder->listing);
    node_step_files_free(&finder->unmerged);
    owners_free(&finder->surroundings.owners);
    free(finder);
}

/* Slurm reuses job ids, so two users' files are two jobs. */
static bool take_job_file(const struct listing *listing, uint32_t id, char **found,
                          struct error *error)
{
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct listed_file *const file = &listing->files.items[i];
        if (file->role != FILE_ROLE_JOB_FILE || file->job != id)
            continue;
        char *const path = listing_path(listing, file, error);
        if (path && *found)
            error_set(error, "found both %s and %s; name the one to read", *found, path);
        if (!path || *found) {
            free(path);
            return false;
        }
        *found = path;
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

/*
 * Files in a folder that the user chose may be another cluster's, so they are not joined with the
 * archive's job file.
 */
static bool look_in_archive(struct finder *finder, uint32_t id,
                            const struct node_step_file *unmerged, char **found,
                            struct error *error)
{
    if (unmerged && !is_slurms_folder(finder->search.folder))
        return true;
    if (!finder->has_site && !(finder->has_site = site_read(&finder->site, error)))
        return false;
    struct job_choice job = {.job = id};
    const struct folder_search search = {
        finder->site.archive, unmerged && *unmerged->user ? unmerged->user : finder->search.user,
        .jobs = &(struct job_selection){&job, 1}};
    struct listing listing = {0};
    const bool looked = !*search.folder || (listing_add_archived(&listing, &search, error) &&
                                            take_job_file(&listing, id, found, error));
    listing_free(&listing);
    return looked;
}

static bool explain_absence(const struct finder *finder, uint32_t id, struct error *error)
{
    const char *const archive = finder->site.archive, *const folder = finder->search.folder;
    const struct job_file_name name = job_file_name(id);
    if (!finder->is_listed && !*archive)
        return fail_as(ERROR_ABSENT, error, "%s", finder->why_unlisted.message);
    if (!finder->is_listed)
        return fail_as(ERROR_ABSENT, error, "job %" PRIu32 ": found no %s here or in %s", id,
                       name.text, archive);
    return fail_as(ERROR_ABSENT, error,
                   "job %" PRIu32 ": found neither %s nor node-step files in %s%s%s", id, name.text,
                   folder ? folder : "Slurm's profile folder", *archive ? " or " : "", archive);
}

/*
 * Whether a file belongs to a third party. Root's files are trusted for any user, and the caller's
 * own can mislead nobody else.
 */
static bool is_strangers(const struct custody *custody, const char *user)
{
    return custody->owner != 0 && !custody->is_callers && user && *user &&
           strcmp(custody->user, user) != 0;
}

/* Anyone may be able to write in the current folder, so check who owns the file. */
static bool is_job_file_here(struct finder *finder, const char *name, const char *user)
{
    struct error ignored;
    struct custody custody;
    const char *real_folder;
    const struct stat status = status_for_custody(name);
    return access(name, F_OK) == 0 &&
           owners_find(&finder->surroundings.owners, name, &status, &custody, &real_folder,
                       &ignored) &&
           !is_strangers(&custody, user);
}

/* After a requeue, or where the id has come round, the latest job file has a number. */
static bool add_recorded_job_files(struct finder *finder, const char *user,
                                   struct catalog_entry *entry, struct error *error)
{
    const struct job_file_name first = record_file_name(entry->id);
    bool added = true, exists = true;
    for (unsigned number = 1; added && exists; number++) {
        char *const name = numbered_file_name(first.text, number, error);
        exists = name && (number == 1 || access(name, F_OK) == 0);
        added = name && (!is_job_file_here(finder, name, user) ||
                         entry_add(entry, name, false, false, &finder->surroundings, error));
        free(name);
    }
    return added;
}

/* `h5prof record` keeps its journals, and then its job file, in the current folder. */
static bool add_recorded_here(struct finder *finder, const char *user, struct catalog_entry *entry,
                              struct error *error)
{
    struct error ignored;
    struct job_choice job = {.job = entry->id};
    /* No user's folder is named ".", so only the folder itself is listed. */
    const struct folder_search here = {".", ".", .jobs = &(struct job_selection){&job, 1}};
    struct node_step_files files;
    bool added = true;
    node_step_files_find(&here, &files, &ignored);
    for (size_t i = 0; added && i < files.count; i++)
        if (is_journal_name(files.files[i].path) &&
            is_job_file_here(finder, files.files[i].path, user))
            added =
                entry_add(entry, files.files[i].path, true, false, &finder->surroundings, error);
    node_step_files_free(&files);
    return added && add_recorded_job_files(finder, user, entry, error);
}

/*
 * Moves to the front the place that decides whose job it is: one that a user owns, or else one that
 * names a user.
 */
static bool settle_custody(const struct finder *finder, struct catalog_entry *entry,
                           struct error *error)
{
    struct place *const places = entry->places.items, *chosen = places;
    for (struct place *place = places; place < places + entry->places.count; place++) {
        const struct custody *const custody = &place->origin.custody, *const so_far =
                                                                          &chosen->origin.custody;
        const char *const user = so_far->owner != 0 ? so_far->user : NULL;
        if (geteuid() == 0 &&
            (is_strangers(custody, finder->search.user) || is_strangers(custody, user)))
            return fail(error, "%s: belongs to %s, and not to %s", place->files.items->path,
                        custody->user, finder->search.user ? finder->search.user : user);
        if (so_far->owner == 0 && (custody->owner != 0 || !*so_far->user))
            chosen = place;
    }
    const struct place first = *places;
    *places = *chosen;
    *chosen = first;
    return true;
}

static bool add_slurms_profile(struct finder *finder, struct catalog_entry *entry,
                               struct error *error)
{
    const uint32_t id = entry->id;
    const struct node_step_file *files = NULL;
    size_t count = 0;
    for (size_t i = 0; i < finder->unmerged.count; i++)
        if (finder->unmerged.files[i].job == id && count++ == 0)
            files = &finder->unmerged.files[i];
    bool found = node_step_files_require_one_user(files, count, error);
    for (size_t i = 0; found && i < count; i++)
        found = entry_add(entry, files[i].path, true, false, &finder->surroundings, error);
    /*
     * Look for the job file last, so that it holds whatever a merge has removed during the search.
     */
    const struct job_file_name name = job_file_name(id);
    char *job_file = NULL;
    if (found && is_job_file_here(finder, name.text,
                                  count > 0 ? part_custody(entry)->user : finder->search.user))
        found = (job_file = copy_text(name.text, error));
    found = found && (job_file || take_job_file(&finder->listing, id, &job_file, error));
    const bool is_archived = !job_file;
    found = found && (job_file || look_in_archive(finder, id, files, &job_file, error)) &&
            (!job_file || entry_add(entry, job_file, false, false, &finder->surroundings, error));
    if (found && job_file)
        entry->places.items[entry->places.count - 1].origin.is_archived = is_archived;
    free(job_file);
    return found && (entry->places.count == 0 || settle_custody(finder, entry, error));
}

static int64_t last_written(const struct catalog_entry *entry)
{
    int64_t last = 0;
    for (size_t i = 0; i < entry->places.count; i++)
        for (size_t k = 0; k < entry->places.items[i].files.count; k++)
            last = MAX(last, entry->places.items[i].files.items[k].status.st_mtime);
    return last;
}

/*
 * What `h5prof record` has measured comes before Slurm's profile, unless a stranger left it here,
 * or it is so much older that it is of another job with this id.
 */
bool finder_entry(struct finder *finder, uint32_t id, struct catalog_entry *entry,
                  struct error *error)
{
    *entry = (struct catalog_entry){.id = id};
    bool found = add_slurms_profile(finder, entry, error);
    const bool has_slurms = found && entry->places.count > 0;
    if (!finder->prefers_recorded && (has_slurms || !found))
        return found;
    const char *const user =
        has_slurms && !finder->search.user ? part_custody(entry)->user : finder->search.user;
    struct catalog_entry recorded = {.id = id};
    if (!add_recorded_here(finder, user, &recorded, error)) {
        found = false;
    } else if (recorded.places.count > 0 &&
               (!has_slurms ||
                last_written(entry) - last_written(&recorded) <= LONGEST_PAUSE_SECONDS)) {
        catalog_entry_free(entry);
        *entry = recorded;
        return settle_custody(finder, entry, error);
    }
    catalog_entry_free(&recorded);
    return found && (has_slurms || explain_absence(finder, id, error));
}

bool job_find(const struct job_search *search, struct catalog_entry *entry, struct error *error)
{
    *entry = (struct catalog_entry){0};
    if (search->request.path) {
        struct surroundings surroundings = {0};
        const bool added =
            entry_add(entry, search->request.path, false, false, &surroundings, error);
        owners_free(&surroundings.owners);
        return added;
    }
    struct job_choice job = {.job = search->request.id};
    const struct folder_search folders = {search->folder, search->user,
                                          .jobs = &(struct job_selection){&job, 1}};
    struct finder *const finder = finder_open(&folders, error);
    if (finder && search->prefers_slurms)
        finder->prefers_recorded = false;
    const bool found = finder && finder_entry(finder, job.job, entry, error);
    finder_close(finder);
    return found;
}

bool job_find_and_open(const struct job_search *search, struct job **job, struct error *error)
{
    if (search->request.path)
        return job_open(&search->request, job, error);
    *job = NULL;
    struct catalog_entry entry;
    catalog_jobs jobs = {0};
    const bool opened = job_find(search, &entry, error) &&
                        entry_open_latest(&entry, &search->request, &jobs, job, error);
    catalog_jobs_free(&jobs);
    catalog_entry_free(&entry);
    return opened;
}
