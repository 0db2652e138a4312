#include "h5tools/job/files.h"

#include "h5tools/hdf5/file.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/snapshot.h"

bool file_look(const char *path, bool follows_links, struct stat *status)
{
    return (follows_links ? stat : lstat)(path, status) == 0;
}

bool file_is_unchanged(const char *path, bool follows_links, const struct file_stamp *stamp)
{
    struct stat now;
    return file_look(path, follows_links, &now) && file_stamp_matches(stamp, &now);
}

bool file_open_guarded(const char *path, bool follows_links, hid_t *file, struct error *error)
{
    if (is_journal_name(path))
        return snapshot_open(path, follows_links, file, error);
    const char *const hint = node_step_name_parse(path, &(struct node_step_name){0})
                                 ? "its step is running, its node died, or it is damaged"
                                 : NULL;
    return file_open_with_hint(path, follows_links, hint, file, error);
}
