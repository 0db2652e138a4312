/*
 * Sorting one user's files of one id into jobs. At first each job file is a job of its own, and so
 * are the node-step files of one folder that lie close in time. Then those that turn out to be the
 * same job are joined.
 */
#include "h5tools/job/entry.h"
#include "h5tools/job/inspection.h"

#include <string.h>

/* Each job is compared with this many of those that began before it. */
#define MOST_LOOKS_BACK 16U

struct candidate {
    struct sighting seen; /* First, for sighting_compare(). */
    struct catalog_job job;
    char cluster[MAX_CLUSTER_NAME_BYTES + 1];
    bool is_backup, is_damaged;
    size_t node_steps;
};

typedef ARRAY(struct candidate) candidates;

static struct candidate *add_candidate(candidates *all, uint32_t id, const struct place *place,
                                       struct error *error)
{
    struct candidate fresh = {
        .job = {id, .place = place, .unmerged_place = place->origin.is_node_steps ? place : NULL}};
    memcpy(fresh.cluster, place->origin.cluster, sizeof fresh.cluster);
    return array_push(all, fresh, error) ? &all->items[all->count - 1] : NULL;
}

/* What cannot be read is left for the job's reader to explain. */
static void date_job_file(struct candidate *candidate)
{
    struct error ignored;
    struct job *job;
    candidate->is_damaged = !catalog_job_open(&candidate->job, NULL, &job, &ignored);
    candidate->node_steps = candidate->is_damaged ? 0 : job_node_count(job);
    if (!candidate->is_damaged)
        candidate->seen = job_sighting(job);
    if (!candidate->is_damaged && job_stored_cluster(job))
        snprintf(candidate->cluster, sizeof candidate->cluster, "%s", job_stored_cluster(job));
    job_close(job);
}

struct dated_file {
    struct sighting seen; /* First, for sighting_compare(). */
    const struct placed_file *file;
};

static struct sighting date_node_step(const char *path)
{
    struct error ignored;
    struct inspection found;
    struct node_step_name name;
    node_step_name_parse(path, &name);
    if (name.journal_start < 0)
        found = inspect_input(path, true);
    else
        inspect_journal(path, true, &found, &ignored);
    return inspection_sighting(&found, name.step.text);
}

/* A file that shows no start goes with the latest job that had begun when it was last written. */
static struct candidate *choose_job_of_undated(candidates *all, size_t first,
                                               const struct stat *status)
{
    size_t chosen = all->count - 1;
    while (chosen > first && all->items[chosen].seen.start > status->st_mtime)
        chosen--;
    return &all->items[chosen];
}

static bool add_node_steps(candidates *all, uint32_t id, const struct place *place,
                           bool needs_dates, struct error *error)
{
    const size_t count = place->files.count, first = all->count;
    struct dated_file *const files = allocate(count, sizeof *files, error);
    if (!files)
        return false;
    for (size_t i = 0; i < count; i++) {
        files[i].file = &place->files.items[i];
        if (needs_dates)
            files[i].seen = date_node_step(files[i].file->path);
    }
    sightings_arrange(files, count, sizeof *files);
    bool added = true;
    for (const struct dated_file *file = files; added && file < files + count; file++) {
        struct candidate *job =
            all->count == first ||
                    kinship_of(&file->seen, &all->items[all->count - 1].seen) == ANOTHER_JOB
                ? add_candidate(all, id, place, error)
            : file->seen.start ? &all->items[all->count - 1]
                               : choose_job_of_undated(all, first, &file->file->status);
        added = job && node_step_files_add(&job->job.unmerged, file->file->path, "", error);
        if (added) {
            sighting_add(&job->seen, &file->seen);
            job->node_steps++;
        }
    }
    free(files);
    return added;
}

static bool add_job_file(candidates *all, uint32_t id, const struct place *place, bool needs_dates,
                         struct error *error)
{
    struct candidate *const candidate = add_candidate(all, id, place, error);
    if (!candidate)
        return false;
    candidate->job.job_file = place->files.items->path;
    candidate->is_backup = is_backup_name(candidate->job.job_file);
    if (needs_dates)
        date_job_file(candidate);
    return true;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct place *const a = ((const struct candidate *)left)->job.place;
    const struct place *const b = ((const struct candidate *)right)->job.place;
    const int order = sighting_compare(left, right);
    return order ? order : (a > b) - (a < b);
}

/* Two job files cannot be read as one, so those of different runs or steps are each listed. */
static bool can_join(const struct candidate *earlier, const struct candidate *later)
{
    struct sighting first = earlier->seen, second = later->seen;
    first.cluster = earlier->cluster;
    second.cluster = later->cluster;
    const enum kinship kinship = kinship_of(&first, &second);
    return kinship != ANOTHER_JOB && !earlier->is_damaged && !later->is_damaged &&
           (kinship == SAME_RUN || earlier->is_backup || later->is_backup ||
            !earlier->job.job_file != !later->job.job_file);
}

/*
 * Which of two candidates to keep. Node-step files are read together with any job file. A backup
 * loses to the job file that replaced it, however much it holds. Once its id has been reused, a job
 * has only backups, and the one with its latest run is kept.
 */
static bool is_better(const struct candidate *later, const struct candidate *earlier)
{
    if (!earlier->job.job_file != !later->job.job_file)
        return later->job.job_file;
    if (earlier->is_backup != later->is_backup)
        return earlier->is_backup;
    if (earlier->is_backup && earlier->seen.end != later->seen.end)
        return earlier->seen.end < later->seen.end;
    if (earlier->node_steps != later->node_steps)
        return earlier->node_steps < later->node_steps;
    return earlier->job.job_file && !job_file_name_parse(earlier->job.job_file, &(uint32_t){0});
}

/* The result is left in the earlier one's place. */
static void join(struct candidate *earlier, const struct candidate *later)
{
    const bool is_later_better = is_better(later, earlier);
    struct candidate kept = is_later_better ? *later : *earlier;
    struct candidate other = is_later_better ? *earlier : *later;
    if (kept.job.job_file && other.job.unmerged.count > kept.job.unmerged.count) {
        const struct node_step_files fewer = kept.job.unmerged;
        kept.job.unmerged = other.job.unmerged;
        other.job.unmerged = fewer;
        kept.job.unmerged_place = other.job.unmerged_place;
    }
    if (!other.is_backup)
        sighting_add(&kept.seen, &other.seen);
    node_step_files_free(&other.job.unmerged);
    *earlier = kept;
}

static void join_copies(candidates *all)
{
    qsort(all->items, all->count, sizeof *all->items, compare_candidates);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct candidate later = all->items[i];
        const size_t limit = kept > MOST_LOOKS_BACK ? kept - MOST_LOOKS_BACK : 0;
        size_t earlier = kept;
        while (earlier > limit && !can_join(&all->items[earlier - 1], &later))
            earlier--;
        if (earlier > limit)
            join(&all->items[earlier - 1], &later);
        else
            all->items[kept++] = later;
    }
    all->count = kept;
}

bool part_jobs(const struct catalog_entry *part, catalog_jobs *jobs, struct error *error)
{
    candidates all = {0};
    const struct place *const places = part->places.items;
    const bool needs_dates = part->places.count > 1 || places->files.count > 1;
    bool told = true;
    for (const struct place *place = places; told && place < places + part->places.count; place++)
        told = (place->origin.is_node_steps ? add_node_steps : add_job_file)(&all, part->id, place,
                                                                             needs_dates, error);
    if (told && all.count > 1)
        join_copies(&all);
    for (size_t i = 0; i < all.count; i++) {
        struct catalog_job *const job = &all.items[i].job;
        job->custody = part_custody(part);
        if (!(told = told && array_push(jobs, *job, error)))
            node_step_files_free(&job->unmerged);
    }
    array_free(&all);
    return told;
}

void catalog_jobs_free(catalog_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        node_step_files_free(&jobs->items[i].unmerged);
    array_free(jobs);
}

bool catalog_job_open(const struct catalog_job *found, const struct job_request *selection,
                      struct job **job, struct error *error)
{
    struct job_request request = selection ? *selection : (struct job_request){0};
    request.path = found->job_file;
    request.files = found->unmerged.files;
    request.file_count = found->unmerged.count;
    return job_open(&request, job, error);
}

bool entry_open_latest(const struct catalog_entry *entry, const struct job_request *selection,
                       catalog_jobs *jobs, struct job **job, struct error *error)
{
    *jobs = (catalog_jobs){0};
    *job = NULL;
    return part_jobs(entry, jobs, error) &&
           catalog_job_open(&jobs->items[jobs->count - 1], selection, job, error);
}
