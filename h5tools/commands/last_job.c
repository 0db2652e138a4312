#include "h5tools/commands/last_job.h"

#include "h5tools/job/catalog.h"
#include "h5tools/slurm/site.h"

#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* When the last of this user's files in the entry was changed. 0 if the user has none. */
static time_t last_change(const struct catalog_entry *entry, const char *user)
{
    time_t last = 0;
    for (size_t i = 0; i < entry->places.count; i++) {
        const struct place *const place = &entry->places.items[i];
        const bool is_users = strcmp(custody_name(&place->origin.custody), user) == 0;
        for (size_t k = 0; is_users && k < place->files.count; k++)
            last = MAX(last, place->files.items[k].status.st_mtime);
    }
    return last;
}

/* A file with an unfamiliar name cannot be found by its id, so it is not opened. */
static bool pass_over(void *context, const struct catalog_entry *file, struct identification *found,
                      struct error *error)
{
    (void)context, (void)file, (void)error;
    *found = (struct identification){0};
    return true;
}

/* Slurm reuses ids, so the files' times decide which is newest. `id` stays 0 if there is none. */
static bool find_newest_profile(const char *folder, const char *user, uint32_t *id,
                                struct error *error)
{
    struct site site;
    if (!site_read(&site, error))
        return false;
    /* Given no path, a catalog lists the site's archive and Slurm's folder, if there is an archive.
     */
    char *paths[] = {folder ? copy_text(folder, error) : NULL, NULL};
    if (folder ? !paths[0] : !*site.archive && !default_profile_folder(&paths[0], error))
        return !folder;
    const struct catalog_request request = {
        .paths = paths[0] ? paths : NULL, .user = user, .identify = pass_over};
    struct catalog *const catalog = catalog_open(&request, error);
    bool listed = catalog != NULL;
    time_t newest = 0;
    for (size_t i = 0; listed && i < catalog_entry_count(catalog); i++) {
        struct catalog_entry entry;
        listed = catalog_entry(catalog, i, &entry, error);
        const time_t changed = listed && entry.id ? last_change(&entry, user) : 0;
        if (changed > 0 && changed >= newest) {
            newest = changed;
            *id = entry.id;
        }
        catalog_entry_free(&entry);
    }
    catalog_close(catalog);
    free(paths[0]);
    return listed;
}

bool last_job_find(struct input_options *input, struct job_label *last, struct error *error)
{
    const struct passwd *const account = input->search.user ? NULL : getpwuid(getuid());
    const char *const name = account ? account->pw_name : input->search.user;
    if (!name)
        return fail(error, "your user has no name; name a job with -j, or a profile");
    char *const user = copy_text(name, error);
    uint32_t id = 0;
    const bool found =
        user && accounting_last_job(&input->sacct, user, &id, error) &&
        (id || find_newest_profile(input->search.folder, user, &id, error)) &&
        (id || fail(error, "found no recent job of %s; name a job with -j, or a profile", user));
    *last = job_label(id, &(struct job_facts){0});
    free(user);
    return found;
}
