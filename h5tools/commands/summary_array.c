/*
 * An array's elements each have a job id and files of their own, and only accounting knows that
 * they belong together. So -j 6 means the whole array when accounting says that 6 is one. Without
 * it, the user names the jobs, their files or their folder.
 */
#include "h5tools/commands/summary_array.h"

#include "h5tools/commands/warnings.h"
#include "h5tools/job/catalog.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    struct input_options *input;
    const struct thresholds *thresholds;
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

/* Ids come round again, so the array must be the latest job that had this one. */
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

static bool has_job(const struct members *members, uint32_t id)
{
    for (size_t i = members->jobs.count; i-- > 0;)
        if (members->jobs.items[i].id == id)
            return true;
    return false;
}

/* A job that does not read costs a warning, and keeps the advice from being lowered. */
static bool add_job(struct search *search, const struct catalog_job *found, struct error *error)
{
    struct job *job = NULL;
    struct job_record record = {0};
    struct error cause;
    const bool read =
        catalog_job_open(found, &job, &cause) &&
        record_from_job(job, &search->input->sacct.known, search->thresholds, &record, &cause) &&
        record_name(&record, found, &cause);
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (job_unread(job, i)->complaint) {
            error_set(error, "%s", job_unread(job, i)->complaint);
            warn_of_unreadable(&search->warnings, error);
        }
    job_close(job);
    if (!read)
        warn_of_unreadable(&search->warnings, &cause);
    search->members->absent += !read && search->jobs.count == 0;
    const bool belongs = read && (!search->array || record.facts.array_job == search->array);
    if (belongs && array_push(&search->members->jobs, record, error))
        return true;
    record_free(&record);
    return !belongs;
}

static bool load_accounting(struct search *search, struct catalog *catalog, struct error *error)
{
    const size_t count = catalog_entry_count(catalog);
    uint32_t *const ids = allocate(count, sizeof *ids, error);
    bool loaded = ids != NULL;
    for (size_t i = 0; loaded && i < count; i++) {
        struct catalog_entry entry;
        loaded = catalog_entry(catalog, i, &entry, error);
        ids[i] = entry.id;
        catalog_entry_free(&entry);
    }
    loaded = loaded && accounting_load(&search->input->sacct, ids, count, error);
    free(ids);
    return loaded;
}

static bool add_paths(struct search *search, char *const *paths, struct error *error)
{
    const struct catalog_request request = {
        .paths = paths, .on_unreadable = warn_of_unreadable, .context = &search->warnings};
    struct catalog *const catalog = catalog_open(&request, error);
    /* What was named and cannot be found may have needed more than the rest. */
    search->members->absent += search->warnings.any;
    enum read_status status =
        catalog && load_accounting(search, catalog, error) ? READ_OK : READ_FAILED;
    const struct catalog_job *found;
    for (size_t done = 0;
         status == READ_OK && (status = catalog_next(catalog, &found, error)) == READ_OK;) {
        status = add_job(search, found, error) ? READ_OK : READ_FAILED;
        progress_update(&search->warnings.progress, ++done, catalog_entry_count(catalog));
    }
    catalog_close(catalog);
    return status == READ_END;
}

/* One search of the folders serves all the ids. A job file may also lie here, as for one job. */
static bool add_ids(struct search *search, struct error *error)
{
    const struct job_request *const wanted = &search->input->request;
    char *const paths[] = {wanted->folder ? copy_text(wanted->folder, error) : NULL, NULL};
    const struct catalog_request request = {
        .paths = wanted->folder ? paths : NULL, .jobs = &search->jobs, .user = wanted->user};
    struct catalog *const catalog = catalog_open(&request, error);
    bool added = catalog || !wanted->folder;
    const struct catalog_job *found;
    struct error ignored;
    while (added && catalog && catalog_next(catalog, &found, &ignored) == READ_OK) {
        added = add_job(search, found, error);
        progress_update(&search->warnings.progress, search->members->jobs.count,
                        search->jobs.count);
    }
    catalog_close(catalog);
    free(paths[0]);
    for (size_t i = 0; added && i < search->jobs.count; i++) {
        const uint32_t id = search->jobs.choices[i].job;
        struct job_file_name here = job_file_name(id);
        if (!has_job(search->members, id) && access(here.text, F_OK) == 0)
            added = add_job(search, &(struct catalog_job){.id = id, .job_file = here.text}, error);
        search->members->absent += !has_job(search->members, id);
    }
    return added;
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
    bool has_step = input->request.steps || input->request.nodes;
    for (size_t i = 0; i < jobs->count; i++) {
        *are_several |= jobs->choices[i].job != jobs->choices->job;
        has_step |= *jobs->choices[i].step.text;
    }
    if (*are_several && has_step)
        return cli_wrong_usage("several jobs are summarized whole, without steps or nodes");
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
    struct search search = {input, thresholds, members,
                            .warnings.progress = progress_start(stderr, "Reading")};
    const struct job_request *const request = &input->request;
    bool are_several = paths[0] && (paths[1] || is_folder(paths[0]));
    if (are_several &&
        (input->job_list || request->folder || request->user || request->steps || request->nodes))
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
    job_selection_free(&search.jobs);
    return status;
}

void members_free(struct members *members)
{
    for (size_t i = 0; i < members->jobs.count; i++)
        record_free(&members->jobs.items[i]);
    array_free(&members->jobs);
}
