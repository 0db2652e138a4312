#include "h5tools/merge/fetch.h"

#include "h5tools/base/permissions.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/repack.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/finder.h"
#include "h5tools/slurm/site.h"

static bool write_copy(const struct repack_request *request, struct destination *destination,
                       struct error *error)
{
    struct copier copier;
    const bool written = repack_open(&copier, request, -1, error) &&
                         repack_write(&copier, request, destination, error) &&
                         repack_check(&copier, request, destination, error);
    /* If this fails, the copy stays private. */
    if (written)
        permissions_copy(file_descriptor(copier.input), fileno(destination->file.stream));
    copier_free(&copier);
    return written && destination_sync(destination, error) &&
           destination_rename(destination, error) && destination_sync_folder(destination, error);
}

bool fetch_archived(const struct folder_search *search, const struct merge_job *job,
                    const struct storage *storage, bool *has_fetched, struct error *error)
{
    *has_fetched = false;
    struct site site;
    struct stat output;
    if (job->steps || lstat(job->output, &output) == 0)
        return true;
    if (!site_read(&site, error))
        return false;
    const struct job_search wanted = {
        {.id = job->id}, search->folder, search->user, .prefers_slurms = true};
    struct catalog_entry entry = {0};
    catalog_jobs jobs = {0};
    struct error ignored;
    bool done = true;
    const struct catalog_job *const found =
        *site.archive && job_find(&wanted, &entry, &ignored) && part_jobs(&entry, &jobs, &ignored)
            ? &jobs.items[jobs.count - 1]
            : NULL;
    if (found && found->place->origin.is_archived) {
        const struct repack_request request = {.input = found->job_file,
                                               .output = job->output,
                                               .storage = *storage,
                                               .conventions_of = conventions_of,
                                               .is_table_alias = is_series_alias};
        struct destination destination;
        /* Another merge may have written the output since. */
        done = destination_open(&destination, job->output, false, error) &&
               destination_lock(&destination, error) &&
               (destination.has_old || write_copy(&request, &destination, error));
        destination_close(&destination);
        *has_fetched = done;
    }
    catalog_jobs_free(&jobs);
    catalog_entry_free(&entry);
    return done;
}
