#include "h5tools/base/writers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The older kernel headers that the wheel is built with have no names for these. */
#define CIFS_TYPE 0xFF534D42U
#define SMB2_TYPE 0xFE534D42U

/* NFS and SMB also answer EAGAIN whenever the server has not delegated the file to this machine. */
static bool refusal_means_writer(int descriptor)
{
    struct statfs system;
    if (fstatfs(descriptor, &system) != 0)
        return false;
    const uint32_t type = (uint32_t)system.f_type;
    return type != NFS_SUPER_MAGIC && type != CIFS_TYPE && type != SMB2_TYPE;
}

/* The kernel refuses a read lease while the file is open for writing, locked or not. */
static bool is_open_for_writing(int descriptor)
{
    /*
     * A program that opens the file for writing while we hold the lease has us sent a signal. The
     * usual one, SIGIO, would end this process, whereas SIGURG is ignored by default.
     */
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN && refusal_means_writer(descriptor);
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return false;
}

static bool is_locked(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}

bool file_has_writer(int descriptor)
{
    return is_open_for_writing(descriptor) || is_locked(descriptor);
}

bool path_has_writer(const char *path, bool follows_links)
{
    const int descriptor =
        open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (follows_links ? 0 : O_NOFOLLOW));
    if (descriptor < 0)
        return false;
    const bool has_writer = file_has_writer(descriptor);
    close(descriptor);
    return has_writer;
}
