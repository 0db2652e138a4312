#include "h5tools/runs/run_set.h"

#include <errno.h>
#include <fts.h>
#include <math.h>
#include <string.h>

struct folder_list {
    ARRAY(char *) paths;
};

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool note_entry(const FTSENT *entry, const struct run_request *request,
                       struct folder_list *folders, struct error *error)
{
    const bool is_root = entry->fts_level == FTS_ROOTLEVEL;
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
        errno = entry->fts_errno;
        error_set_errno(error, "cannot read %s", entry->fts_path);
        if (!is_root)
            request->on_unreadable(request->context, error);
        return !is_root;
    }
    if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
        return true;
    if (is_root)
        return fail(error, "%s is not a folder", entry->fts_path);
    if (strcmp(entry->fts_name, RUN_CONFIG_NAME) != 0)
        return true;
    const int length = entry->fts_pathlen - entry->fts_namelen - 1;
    char *const folder = format_text(error, "%.*s", length ? length : 1, entry->fts_path);
    if (folder && array_push(&folders->paths, folder, error))
        return true;
    free(folder);
    return false;
}

static bool find_folders(const char *tree, const struct run_request *request,
                         struct folder_list *folders, struct error *error)
{
    char *const roots[] = {copy_text(tree, error), NULL};
    if (!roots[0])
        return false;
    FTS *const walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    bool ok = walk || fail_errno(error, "cannot read %s", tree);
    for (const FTSENT *entry; ok && (entry = fts_read(walk));)
        ok = note_entry(entry, request, folders, error);
    /* At the end of the walk, fts_read clears errno. */
    ok = ok && (errno == 0 || fail_errno(error, "cannot read %s", tree));
    if (walk)
        fts_close(walk);
    free(roots[0]);
    return ok;
}

static bool ask_accounting(const struct folder_list *folders, const struct run_request *request,
                           struct error *error)
{
    uint32_t *const ids = allocate(folders->paths.count, sizeof *ids, error);
    for (size_t i = 0; ids && i < folders->paths.count; i++)
        ids[i] = run_job_id(folders->paths.items[i], request);
    const bool asked = ids && accounting_load(request->sacct, ids, folders->paths.count, error);
    free(ids);
    return asked;
}

static bool read_runs(const struct folder_list *folders, const struct run_request *request,
                      struct progress *progress, struct run_set *set, struct error *error)
{
    if (!array_reserve(&set->runs, folders->paths.count, error))
        return false;
    for (size_t i = 0; i < folders->paths.count; i++) {
        progress_update(progress, i, folders->paths.count);
        struct run *const run = &set->runs.items[set->runs.count];
        struct error cause;
        if (run_read(folders->paths.items[i], request, run, &cause)) {
            set->runs.count++;
        } else {
            request->on_unreadable(request->context, &cause);
            run_free(run);
        }
    }
    return true;
}

static bool check_group_keys(const struct run_set *set, const struct config_keys *keys,
                             const char *tree, struct error *error)
{
    for (size_t key = KEY_FIRST_GROUP; key < keys->count; key++) {
        bool is_set = false;
        for (size_t i = 0; i < set->runs.count; i++)
            is_set |= set->runs.items[i].config.values[key] != NULL;
        if (!is_set)
            return fail(error, "no " RUN_CONFIG_NAME " under %s sets %s", tree, keys->names[key]);
    }
    return true;
}

/* A missing value sorts last. */
static int compare_groups(const struct run *a, const struct run *b)
{
    for (size_t key = KEY_FIRST_GROUP; key < KEY_LIMIT; key++) {
        const char *const left = a->config.values[key], *const right = b->config.values[key];
        const int order = left && right ? strverscmp(left, right) : !left - !right;
        if (order)
            return order;
    }
    return 0;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *const a = left, *const b = right;
    int order = compare_groups(a, b);
    if (!order)
        order = !isnan(b->start) - !isnan(a->start);
    if (!order)
        order = (a->start > b->start) - (a->start < b->start);
    return order ? order : strverscmp(a->folder, b->folder);
}

/* Inserts the name, if it is new, so that all measures after the first stay sorted. */
static bool add_osu_measure(struct run_set *set, const char *name, struct error *error)
{
    size_t place = 1;
    while (place < set->measure_count && strverscmp(set->measures[place], name) < 0)
        place++;
    if (place < set->measure_count && strcmp(set->measures[place], name) == 0)
        return true;
    if (set->measure_count > OSU_NAME_LIMIT)
        return fail(error, "the osu_*.out files have more than %d different names", OSU_NAME_LIMIT);
    for (size_t i = set->measure_count++; i > place; i--)
        set->measures[i] = set->measures[i - 1];
    set->measures[place] = name;
    return true;
}

static bool list_measures(struct run_set *set, struct error *error)
{
    static const char *const last[] = {MEASURE_HPCG, MEASURE_CPU_EFFICIENCY, MEASURE_PEAK_MEMORY,
                                       MEASURE_ENERGY};
    _Static_assert(1 + OSU_NAME_LIMIT + COUNT_OF(last) == MEASURE_LIMIT, "room for each measure");
    set->measures[set->measure_count++] = MEASURE_WALL_TIME;
    for (size_t i = 0; i < set->runs.count; i++)
        for (size_t j = 0; j < set->runs.items[i].osu.count; j++)
            if (!add_osu_measure(set, set->runs.items[i].osu.items[j].name, error))
                return false;
    for (size_t i = 0; i < COUNT_OF(last); i++)
        set->measures[set->measure_count++] = last[i];
    return true;
}

bool run_set_read(const char *tree, const struct run_request *request, struct progress *progress,
                  struct run_set *set, struct error *error)
{
    *set = (struct run_set){0};
    struct folder_list folders = {0};
    const bool ok = find_folders(tree, request, &folders, error) &&
                    ask_accounting(&folders, request, error) &&
                    read_runs(&folders, request, progress, set, error);
    for (size_t i = 0; i < folders.paths.count; i++)
        free(folders.paths.items[i]);
    array_free(&folders.paths);
    if (!ok)
        return false;
    if (set->runs.count == 0)
        return fail(error, "no readable " RUN_CONFIG_NAME " under %s", tree);
    qsort(set->runs.items, set->runs.count, sizeof *set->runs.items, compare_runs);
    return check_group_keys(set, &request->keys, tree, error) && list_measures(set, error);
}

void run_set_free(struct run_set *set)
{
    for (size_t i = 0; i < set->runs.count; i++)
        run_free(&set->runs.items[i]);
    array_free(&set->runs);
}

void run_set_drop_empty_measures(struct run_set *set)
{
    size_t kept = 0;
    for (size_t measure = 0; measure < set->measure_count; measure++) {
        bool is_known = false;
        for (size_t i = 0; i < set->runs.count; i++)
            is_known |= !isnan(run_measure(&set->runs.items[i], set->measures[measure]));
        if (is_known)
            set->measures[kept++] = set->measures[measure];
    }
    set->measure_count = kept;
}

size_t run_set_group_size(const struct run_set *set, size_t first)
{
    size_t end = first + 1;
    while (end < set->runs.count &&
           compare_groups(&set->runs.items[first], &set->runs.items[end]) == 0)
        end++;
    return end - first;
}
