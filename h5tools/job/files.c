#include "h5tools/job/files.h"

#include "h5tools/hdf5/file.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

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
    if (follows_links)
        return profile_file_open(path, file, error);
    const int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, "%s", path);
    const bool opened = file_open_descriptor(descriptor, path, file, error);
    close(descriptor);
    return opened;
}
