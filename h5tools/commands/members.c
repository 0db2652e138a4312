/*
 * An array's elements each have a job id and files of their own, and only accounting knows that
 * they belong together. So -j 6 means the whole array when accounting says that 6 is one. Without
 * it, the user names the jobs, their files or their folder.
 */
#include "h5tools/commands/members.h"

#include "h5tools/analysis/reading.h"
#include "h5tools/commands/warnings.h"
#include "h5tools/job/catalog.h"

#include <string.h>
#include <sys/stat.h>

struct search {
    struct input_options *input;
    struct reading_options options;
    struct deputy deputy;
    struct members *members;
    struct job_selection jobs; /* Empty if paths were given. */
    uint32_t array;            /* Its id, if -j named one. */
    struct warnings warnings;
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Slurm reuses ids, so an id means an array only if the latest job with that id belongs to it. */
static bool is_array(const struct accounting *accounting, uint32_t id)
{
    size_t count;
    const struct accounted_run *const runs = accounting_runs(accounting, id, &count);
    if (count > 0)
        return runs[count - 1].facts.array_job == id;
    for (size_t i = 0; i < accounting->runs.count; i++)
        if (accounting->runs.items[i].facts.array_job == id)
            return accounting->runs.items[i].id != 0;
    return false;
}

static bool select_elements(struct search *search, struct error *error)
{
    const struct accounting *const accounting = &search->input->sacct.known;
    struct job_selection *const jobs = &search->jobs;
    job_selection_free(jobs);
    if (!(jobs->choices = allocate(accounting->runs.count, sizeof *jobs->choices, error)))
        return false;
    for (size_t i = 0; i < accounting->runs.count; i++) {
        const struct accounted_run *const run = &accounting->runs.items[i];
        if (run->facts.array_job == search->array &&
            (jobs->count == 0 || jobs->choices[jobs->count - 1].job != run->id))
            jobs->choices[jobs->count++].job = run->id;
    }
    return true;
}

/* An unreadable job gets a warning, and prevents advice to ask for less. */
static bool add_part(struct search *search, const struct catalog_entry *part, struct error *error)
{
    struct members *const members = search->members;
    const size_t before = members->jobs.count;
    struct accounting runs = {0};
    struct reading reading = {0};
    bool added =
        accounting_copy(&search->input->sacct.known, part->id, &runs, error) &&
        reading_add_part(&reading, part, 0, &runs, &search->options, &search->deputy, error);
    for (size_t i = 0; i < reading.complaints.count; i++)
        warn_of_line(&search->warnings, reading.complaints.items[i]);
    for (size_t i = 0; added && i < reading.jobs.count; i++) {
        struct job_record *const record = &reading.jobs.items[i].record;
        if ((!search->array || record->facts.array_job == search->array) &&
            (added = array_push(&members->jobs, *record, error)))
            *record = (struct job_record){0};
    }
    members->absent +=
        search->options.wants_one ? members->jobs.count == before : reading.lost_jobs;
    reading_free(&reading);
    accounting_free(&runs);
    return added;
}

static bool identify(void *context, const struct catalog_entry *file, struct identification *found,
                     struct error *error)
{
    struct search *const search = context;
    *found = entry_identify(file, &search->deputy);
    if (!found->is_profile && file->places.items->origin.is_named) {
        error_set(error, "%s: not a Slurm job file or node-step file",
                  file->places.items->files.items->path);
        warn_of_unreadable(&search->warnings, error);
    }
    return true;
}

static void leave_out(void *search, const struct error *cause)
{
    warn_of_unreadable(&((struct search *)search)->warnings, cause);
}

static bool load_accounting(struct search *search, const struct catalog *catalog,
                            struct error *error)
{
    const size_t count = catalog_entry_count(catalog);
    uint32_t *const ids = allocate(count, sizeof *ids, error);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = catalog_entry_id(catalog, i);
    const bool loaded = ids && accounting_load(&search->input->sacct, ids, count, error);
    free(ids);
    return loaded;
}

static bool add_paths(struct search *search, char *const *paths, struct error *error)
{
    const struct catalog_request request = {
        .paths = paths, .on_unreadable = leave_out, .identify = identify, .context = search};
    struct catalog *const catalog = catalog_open(&request, error);
    /* A path that cannot be read may hold a job that needed more than the others. */
    search->members->absent += search->warnings.any;
    bool added = catalog && load_accounting(search, catalog, error);
    for (size_t i = 0; added && i < catalog_entry_count(catalog); i++) {
        struct catalog_entry entry;
        added = catalog_entry(catalog, i, &entry, error);
        for (size_t first = 0; added && first < entry.places.count;) {
            const struct catalog_entry part = entry_part(&entry, first);
            first += part.places.count;
            added = add_part(search, &part, error);
        }
        catalog_entry_free(&entry);
        progress_update(&search->warnings.progress, i + 1, catalog_entry_count(catalog));
    }
    catalog_close(catalog);
    return added;
}

/* Where no job has a profile, accounting may still know them all. */
static bool add_unprofiled(struct search *search, struct error *error)
{
    struct members *const members = search->members;
    for (size_t i = 0; i < search->jobs.count; i++) {
        struct job_record record = {0};
        const enum read_status status =
            job_selection_is_first(&search->jobs, i)
                ? record_from_accounting(&search->input->sacct.known, search->jobs.choices[i].job,
                                         search->input->search.user, &search->options.thresholds,
                                         &record, error)
                : READ_END;
        if (status == READ_OK && array_push(&members->jobs, record, error)) {
            members->absent--;
        } else if (status != READ_END) {
            record_free(&record);
            return false;
        }
    }
    return true;
}

/* Each id is looked for just as if it were the only one. */
static bool add_ids(struct search *search, struct error *error)
{
    const struct job_search *const wanted = &search->input->search;
    struct finder *const finder = finder_open(
        &(struct folder_search){wanted->folder, wanted->user, .jobs = &search->jobs}, error);
    bool added = finder;
    search->options.wants_one = true;
    for (size_t i = 0; added && i < search->jobs.count; i++) {
        if (!job_selection_is_first(&search->jobs, i))
            continue;
        struct catalog_entry entry;
        struct error cause;
        if (finder_entry(finder, search->jobs.choices[i].job, &entry, &cause)) {
            added = add_part(search, &entry, error);
        } else {
            search->members->absent++;
            if (cause.kind != ERROR_ABSENT)
                warn_of_unreadable(&search->warnings, &cause);
        }
        catalog_entry_free(&entry);
        progress_update(&search->warnings.progress, i + 1, search->jobs.count);
    }
    finder_close(finder);
    return added && (search->members->jobs.count > 0 || search->warnings.any ||
                     !search->input->needs_no_profile || add_unprofiled(search, error));
}

static enum exit_status choose_jobs(struct search *search, bool *are_several)
{
    struct input_options *const input = search->input;
    const struct job_selection *const jobs = &search->jobs;
    const enum exit_status status =
        accounting_select(&input->sacct, input->job_list, &search->jobs);
    if (status != EXIT_DONE)
        return status;
    struct error error;
    if (!accounting_load_selection(&input->sacct, jobs, &error))
        return cli_failed(&error);
    bool has_step = input->search.request.steps || input->search.request.nodes;
    for (size_t i = 0; i < jobs->count; i++) {
        *are_several |= jobs->choices[i].job != jobs->choices->job;
        has_step |= *jobs->choices[i].step.text;
    }
    if (*are_several && has_step)
        return cli_wrong_usage("steps or nodes can be chosen only when there is one job");
    if (*are_several || has_step || strpbrk(input->job_list, "_+") ||
        !is_array(&input->sacct.known, jobs->choices->job))
        return EXIT_DONE;
    *are_several = true;
    search->array = jobs->choices->job;
    return select_elements(search, &error) ? EXIT_DONE : cli_failed(&error);
}

enum exit_status members_read(struct input_options *input, char *const *paths,
                              const struct thresholds *thresholds, struct members *members)
{
    struct search search = {input, .options.thresholds = *thresholds, .members = members,
                            .warnings.progress = progress_start(stderr, "Reading")};
    const struct job_request *const request = &input->search.request;
    bool are_several = paths[0] && (paths[1] || is_folder(paths[0]));
    if (are_several && (input->job_list || input->search.folder || input->search.user ||
                        request->steps || request->nodes))
        return cli_wrong_usage(
            "-j, -p, --user, -N and --step cannot go with a folder or several files");
    enum exit_status status =
        !paths[0] && input->job_list ? choose_jobs(&search, &are_several) : EXIT_DONE;
    struct error error;
    if (status == EXIT_DONE && are_several) {
        const bool read =
            (paths[0] ? add_paths(&search, paths, &error) : add_ids(&search, &error)) &&
            (members->jobs.count > 0 || fail(&error, "found no readable profile of %s",
                                             paths[0] ? "any job" : input->job_list));
        progress_clear(&search.warnings.progress);
        status = !read                 ? cli_failed(&error)
                 : search.warnings.any ? EXIT_SOME_UNREADABLE
                                       : EXIT_DONE;
    }
    deputy_free(&search.deputy);
    job_selection_free(&search.jobs);
    return status;
}

void members_free(struct members *members)
{
    for (size_t i = 0; i < members->jobs.count; i++)
        record_free(&members->jobs.items[i]);
    array_free(&members->jobs);
}
