/*
 * The catalog's second stage: which jobs the files of one id are. Each place is at first a job of
 * its own. Where there are several, the times of their samples decide which are the same.
 */
#include "h5tools/job/catalog.h"

#include "h5tools/job/samples.h"

#include <string.h>

struct place {
    struct catalog_job job; /* Freed once another place has taken its part. */
    bool is_user_by_folder;
    bool is_backup;
    bool is_damaged;
    struct span span; /* Absent if it has no readable sample. */
    size_t node_steps;
};

typedef ARRAY(struct place) places;

static bool add_file(places *all, uint32_t id, const struct catalog_file *file, struct error *error)
{
    const bool is_node_step = file->role == FILE_ROLE_NODE_STEP;
    if (file->user) {
        const struct place place = {
            .job = {.id = id, .is_hand_picked = is_node_step && file->is_named},
            .is_user_by_folder = file->is_user_by_folder,
            .is_backup = !is_node_step && is_backup_name(file->path)};
        if (!array_push(all, place, error) ||
            !(all->items[all->count - 1].job.user = copy_text(file->user, error)))
            return false;
    }
    if (all->count == 0)
        return fail(error, "%s: its user is not known", file->path);
    struct catalog_job *const job = &all->items[all->count - 1].job;
    if (is_node_step)
        return node_step_files_add(&job->unmerged, file->path, "", error);
    return (job->job_file = copy_text(file->path, error));
}

/* What cannot be read is left for the job's reader to explain. */
static void measure(struct place *place)
{
    struct error ignored;
    struct job *job;
    const bool opened = catalog_job_open(&place->job, &job, &ignored);
    struct table *const table = opened ? table_create(job, &ignored) : NULL;
    place->is_damaged = !opened && place->job.job_file;
    if (table) {
        place->node_steps = job_node_count(job);
        table_select(table, NULL, &(struct series_choice){.first_task_only = true});
        struct table_times times;
        while (table_next(table, &ignored) == READ_OK && table_read_times(table, &times, &ignored))
            place->span = span_union(place->span, times.covered);
    }
    table_destroy(table);
    job_close(job);
}

static const char *path_of(const struct place *place)
{
    return place->job.job_file ? place->job.job_file : place->job.unmerged.files->path;
}

/* Places without samples come last: those of a step that is still running are the newest. */
static int compare_times(const void *left, const void *right)
{
    const struct place *const a = left, *const b = right;
    if (a->span.start != b->span.start)
        return b->span.start == 0 || (a->span.start != 0 && a->span.start < b->span.start) ? -1 : 1;
    if (a->span.end != b->span.end)
        return a->span.end < b->span.end ? -1 : 1;
    return strcmp(path_of(a), path_of(b));
}

static bool is_same_job(const struct place *earlier, const struct place *later)
{
    if (!earlier->job.user || earlier->is_damaged || later->is_damaged)
        return false;
    const bool are_unmerged = !earlier->job.job_file && !later->job.job_file;
    const bool are_merged = earlier->job.job_file && later->job.job_file;
    const bool has_same_user = strcmp(earlier->job.user, later->job.user) == 0;
    /* Two users' folders of node-step files hold two jobs, whatever else they have in common. */
    if (are_unmerged && !has_same_user)
        return false;
    const bool may_have_same_user =
        has_same_user || !earlier->is_user_by_folder || !later->is_user_by_folder;
    if (later->span.start == 0)
        return may_have_same_user;
    /* A job can go on after a merge, or run again. */
    const bool may_pause =
        earlier->is_backup || (!are_merged && !are_unmerged && may_have_same_user);
    return later->span.start <= earlier->span.end + (may_pause ? LONGEST_PAUSE_SECONDS : 0);
}

/* A merge keeps a backup of what it replaces, so that never stands, however full it is. */
static bool is_better(const struct place *later, const struct place *earlier)
{
    if (earlier->is_backup || later->is_backup)
        return earlier->is_backup;
    if (!earlier->job.job_file != !later->job.job_file)
        return later->job.job_file;
    if (earlier->node_steps != later->node_steps)
        return earlier->node_steps < later->node_steps;
    return earlier->job.job_file && !job_file_name_parse(earlier->job.job_file, &(uint32_t){0});
}

static void move_text(char **to, char **from)
{
    free(*to);
    *to = *from;
    *from = NULL;
}

/* The result is left in the later one's place. */
static void join(struct place *earlier, struct place *later)
{
    const bool is_later_better = is_better(later, earlier);
    struct place kept = is_later_better ? *later : *earlier;
    struct place other = is_later_better ? *earlier : *later;
    if (other.is_backup && other.span.end != 0 && other.span.end <= kept.span.start)
        move_text(&kept.job.earlier_run, &other.job.job_file);
    else if (!kept.job.earlier_run)
        move_text(&kept.job.earlier_run, &other.job.earlier_run);
    /* Slurm's own folder is the best witness of the user. */
    if (other.is_user_by_folder && (!kept.is_user_by_folder || other.job.unmerged.count > 0)) {
        move_text(&kept.job.user, &other.job.user);
        kept.is_user_by_folder = true;
    }
    if (kept.job.job_file && other.job.unmerged.count > kept.job.unmerged.count) {
        const struct node_step_files fewer = kept.job.unmerged;
        kept.job.unmerged = other.job.unmerged;
        other.job.unmerged = fewer;
    }
    if (!other.is_backup)
        kept.span = span_union(kept.span, other.span);
    catalog_job_free(&other.job);
    *earlier = other;
    *later = kept;
}

static void join_copies(places *all)
{
    for (size_t i = 0; i < all->count; i++)
        measure(&all->items[i]);
    qsort(all->items, all->count, sizeof *all->items, compare_times);
    for (size_t later = 1; later < all->count; later++)
        for (size_t earlier = later; earlier-- > 0;)
            if (is_same_job(&all->items[earlier], &all->items[later])) {
                join(&all->items[earlier], &all->items[later]);
                break;
            }
}

bool catalog_job_is_two(const struct catalog_job *job)
{
    struct place merged = {.job.job_file = job->job_file},
                 unmerged = {.job.unmerged = job->unmerged};
    measure(&merged);
    measure(&unmerged);
    return merged.span.end != 0 && unmerged.span.start > merged.span.end + LONGEST_PAUSE_SECONDS;
}

bool catalog_entry_jobs(const struct catalog_entry *entry, catalog_jobs *jobs, struct error *error)
{
    *jobs = (catalog_jobs){0};
    places all = {0};
    bool told = true;
    for (size_t i = 0; told && i < entry->files.count; i++)
        told = entry->files.items[i].role == FILE_ROLE_OTHER ||
               add_file(&all, entry->id, &entry->files.items[i], error);
    if (told && all.count > 1)
        join_copies(&all);
    for (size_t i = 0; i < all.count; i++)
        if (!all.items[i].job.user || !(told = told && array_push(jobs, all.items[i].job, error)))
            catalog_job_free(&all.items[i].job);
    array_free(&all);
    return told;
}
