#include "h5tools/commands/each_file.h"

#include "h5tools/base/name_list.h"
#include "h5tools/job/listing.h"
#include "h5tools/job/owner.h"

#include <hdf5.h>
#include <string.h>

struct file_list {
    struct each_file *each;
    struct name_list paths;
};

void each_file_say(struct each_file *each, enum exit_status status, const char *line)
{
    progress_clear(&each->progress);
    cli_say("%s", line);
    cli_worsen(&each->status, status);
}

static void note_unreadable_folder(void *each, const struct error *cause)
{
    cli_say_left_out(NULL, cause);
    cli_worsen(&((struct each_file *)each)->status, EXIT_SOME_UNREADABLE);
}

static bool ends_in_one_of(const char *path, const char *const *endings)
{
    const char *const dot = strrchr(path, '.');
    while (dot && *endings && strcasecmp(dot, *endings) != 0)
        endings++;
    return dot && *endings;
}

static bool is_hdf5_in_folder(const char *path)
{
    static const char *const sure[] = {".h5", ".hdf5", ".he5", ".nc4", ".nxs", ".h5ad", NULL};
    /* Classic netCDF, HDF4 and MATLAB's older format use these endings too. */
    static const char *const shared[] = {".nc", ".hdf", ".mat", NULL};
    return ends_in_one_of(path, sure) || (ends_in_one_of(path, shared) && H5Fis_hdf5(path) != 0);
}

static bool add_files(struct file_list *list, const char *top, struct error *error)
{
    const struct folder_search search = {
        top, .skip_links = true, .on_unreadable = note_unreadable_folder, .context = list->each};
    struct listing listing = {0};
    bool added = (!list->each->admit || list->each->admit(top, error)) &&
                 listing_add_tree(&listing, &search, error);
    for (size_t i = 0; added && i < listing.files.count; i++) {
        const struct listed_file *const file = &listing.files.items[i];
        char *const path = listing_path(&listing, file, error);
        added = path && (!(file->is_named || is_hdf5_in_folder(path)) ||
                         name_list_append(&list->paths, path, error));
        free(path);
    }
    listing_free(&listing);
    return added;
}

static bool describe(void *context, size_t index, struct packet *errand)
{
    const struct file_list *const list = context;
    packet_put_text(errand, list->paths.names[index]);
    packet_put_number(errand, 0);
    packet_put_number(errand, list->each->setting);
    return true;
}

static bool describe_cleaning_up(void *context, size_t index, struct packet *errand)
{
    const struct file_list *const list = context;
    packet_put_text(errand, list->paths.names[index]);
    packet_put_number(errand, 1);
    return list->each->cleans_up_after_crash;
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    (void)error;
    const struct file_list *const list = context;
    if (result->is_fallback)
        return true;
    if (result->outcome == POOL_CRASHED) {
        struct error line;
        error_set(&line, "%s: a process that was reading it died (%s)",
                  list->paths.names[result->index], result->failure);
        each_file_say(list->each, EXIT_SOME_UNREADABLE, line.message);
    }
    list->each->take(list->each, result);
    progress_update(&list->each->progress, result->index + 1, list->paths.count);
    return true;
}

void each_file_run(struct each_file *each, struct pool *pool)
{
    struct error error;
    struct file_list list = {.each = each};
    for (char *const *path = each->paths; *path; path++)
        if (!add_files(&list, *path, &error))
            each_file_say(each, EXIT_FAILED, error.message);
    name_list_sort(&list.paths);
    each->count = list.paths.count;
    each->progress = progress_start(stderr, each->label);
    struct pool_errands errands = {each->count, describe, take, &list,
                                   .describe_fallback = describe_cleaning_up};
    if (!pool_run(pool, &errands, &error))
        each_file_say(each, EXIT_FAILED, error.message);
    progress_clear(&each->progress);
    name_list_free(&list.paths);
}

enum deputy_outcome each_file_delegate(struct deputy *deputy, struct packet *errand, bool writes,
                                       deputy_work *work, const void *context, struct packet *reply,
                                       struct error *error)
{
    errand->taken = 0;
    const char *const path = packet_take_text(errand);
    struct mandate mandate;
    struct packet copy = {0};
    packet_put_packet(&copy, errand);
    const enum deputy_outcome outcome =
        mandate_for_file(path, writes, &mandate, error)
            ? deputy_run(deputy, &mandate, work, context, &copy, reply, error)
            : DEPUTY_FAILED;
    if (outcome == DEPUTY_LOST || outcome == DEPUTY_REFUSED)
        error_add_context(error, "%s", path);
    mandate_free(&mandate);
    packet_free(&copy);
    return outcome;
}
