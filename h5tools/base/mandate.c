#include "h5tools/base/mandate.h"

#include "h5tools/base/human.h"
#include "h5tools/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

/* docs/reference/limits.md states these for users. */
#define LEAST_SECONDS 60.0
#define SECONDS_PER_FILE 0.1
#define SECONDS_PER_BYTE 2e-6
/* Several times faster than any profile decodes. */
#define BYTES_PER_SECOND 4e9
/*
 * Some file systems report no blocks for any file. But a file that is all hole reports none too, so
 * such a size is trusted only up to this.
 */
#define MOST_UNCOUNTED_BYTES (UINT64_C(16) << 20)

static struct {
    bool is_guarding;
    uid_t user;
    double seconds; /* 0 means any number. */
} in_force;

/*
 * Under `unshare -r` or `apptainer --fakeroot`, uid 0 is really an ordinary user, and is the only
 * id that is mapped.
 */
static bool is_root(void)
{
    static unsigned long id_count;
    if (geteuid() != 0)
        return false;
    FILE *const map = id_count == 0 ? fopen("/proc/self/uid_map", "re") : NULL;
    for (char line[64]; map && fgets(line, sizeof line, map) && strrchr(line, ' ');)
        id_count += strtoul(strrchr(line, ' '), NULL, 10);
    if (map)
        fclose(map);
    return id_count != 1;
}

bool mandate_is_needed(const struct mandate *mandate)
{
    return mandate->user != 0 && is_root();
}

uint64_t stored_bytes(const struct stat *status)
{
    return MIN((uint64_t)status->st_size, status->st_blocks > 0
                                              ? (uint64_t)status->st_blocks * DEV_BSIZE
                                              : MOST_UNCOUNTED_BYTES);
}

static bool add_way(struct mandate *mandate, int mode, const char *path, struct error *error)
{
    char *const way = format_text(error, "%d%s", mode, path);
    const bool added = way && name_list_insert(&mandate->ways, way, error);
    free(way);
    return added;
}

/* Cuts the path `folder` after its first component that the user owns. False if there is none. */
static bool cut_at_own_part(struct mandate *mandate, char *folder)
{
    for (char *end = folder; *end;) {
        end = strchrnul(end + 1, '/');
        const char after = *end;
        *end = '\0';
        struct stat status;
        const bool is_link = lstat(folder, &status) == 0 && S_ISLNK(status.st_mode);
        mandate->has_link |= is_link && status.st_uid != 0;
        if (stat(folder, &status) == 0 && status.st_uid == mandate->user)
            return true;
        *end = after;
    }
    return false;
}

/* What lies within the user's own folder is theirs to open or close, so it is not checked. */
static bool add_place(struct mandate *mandate, const char *folder, int length,
                      const char *foreign_file, struct error *error)
{
    char *const path = format_text(error, "%s%.*s", *folder == '/' ? "" : "./", length, folder);
    const bool added =
        path && (cut_at_own_part(mandate, path)
                     ? add_way(mandate, F_OK, path, error)
                     : add_way(mandate, mandate->writes ? W_OK | X_OK : X_OK, path, error) &&
                           (!foreign_file || add_way(mandate, R_OK, foreign_file, error)));
    free(path);
    return added;
}

bool mandate_add_folder(struct mandate *mandate, const char *folder, struct error *error)
{
    return !mandate_is_needed(mandate) ||
           add_place(mandate, folder, (int)strlen(folder), NULL, error);
}

bool mandate_add_file(struct mandate *mandate, const char *path, const struct stat *status,
                      struct error *error)
{
    mandate->bytes += stored_bytes(status);
    mandate->files++;
    if (!mandate_is_needed(mandate))
        return true;
    const bool is_own = status->st_uid == mandate->user;
    mandate->has_link |= S_ISLNK(status->st_mode) && status->st_uid != 0;
    mandate->has_other_users |= !is_own && status->st_uid != 0 && !mandate->writes;
    mandate->has_other_owners |= !is_own && !mandate->writes;
    if (mandate->is_by_name && !is_own && !add_way(mandate, R_OK, path, error))
        return false;
    const size_t length = (size_t)(basename(path) - path);
    const uint64_t last_folder = mandate->last_folder;
    mandate->last_folder = XXH3_64bits(path, length);
    return (is_own && mandate->last_folder == last_folder) ||
           add_place(mandate, path, (int)length, is_own || mandate->writes ? NULL : path, error);
}

bool mandate_is_like(const struct mandate *taken, const struct mandate *wanted)
{
    bool is_like = taken->user == wanted->user && taken->group == wanted->group &&
                   taken->writes == wanted->writes && taken->has_link == wanted->has_link &&
                   taken->has_other_users == wanted->has_other_users &&
                   taken->has_other_owners == wanted->has_other_owners &&
                   taken->ways.count == wanted->ways.count;
    for (size_t i = 0; is_like && i < taken->ways.count; i++)
        is_like = strcmp(taken->ways.names[i], wanted->ways.names[i]) == 0;
    return is_like;
}

void mandate_free(struct mandate *mandate)
{
    name_list_free(&mandate->ways);
}

void mandate_put(struct packet *packet, const struct mandate *mandate)
{
    packet_put_bytes(packet, mandate, sizeof *mandate);
    for (size_t i = 0; i < mandate->ways.count; i++)
        packet_put_text(packet, mandate->ways.names[i]);
    packet_put_text(packet, NULL);
}

bool mandate_take(struct packet *packet, struct mandate *mandate, struct error *error)
{
    packet_take_copy(packet, mandate, sizeof *mandate);
    mandate->ways = (struct name_list){0};
    for (const char *way; (way = packet_take_text(packet));)
        if (!name_list_append(&mandate->ways, way, error))
            return false;
    return !packet->failed || fail(error, "a worker process received a damaged request");
}

double mandate_seconds(const struct mandate *mandate)
{
    return LEAST_SECONDS + SECONDS_PER_FILE * (double)mandate->files +
           SECONDS_PER_BYTE * (double)mandate->bytes;
}

static bool take_ids(const struct mandate *mandate)
{
    const uid_t user = mandate->user;
    const struct passwd *const account = getpwuid(user);
    const gid_t group = account ? account->pw_gid : mandate->group;
    /* With this bit, changing ids leaves the capabilities as they are, and access() heeds them. */
    return prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
           (account ? initgroups(account->pw_name, mandate->writes ? mandate->group : group)
                    : setgroups(0, NULL)) == 0 &&
           setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0;
}

static bool set_capabilities(uint32_t effective, uint32_t permitted)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    const struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {effective, permitted, 0}};
    return syscall(SYS_capset, &header, sets) == 0;
}

static bool is_any_way_closed(const struct mandate *mandate)
{
    for (size_t i = 0; i < mandate->ways.count; i++) {
        const char *const way = mandate->ways.names[i];
        if (access(way + 1, *way - '0') != 0 && errno == EACCES)
            return true;
    }
    return false;
}

/*
 * The capability that overrides file permissions. Reading needs only CAP_DAC_READ_SEARCH, but
 * containers commonly grant only the stronger CAP_DAC_OVERRIDE.
 */
static uint32_t right_to_pass(const struct mandate *mandate)
{
    return !mandate->writes && prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH) == 1
               ? CAP_TO_MASK(CAP_DAC_READ_SEARCH)
               : CAP_TO_MASK(CAP_DAC_OVERRIDE);
}

/* Without this capability, only a file's owner can see a writer that takes no lock (writers.h). */
static uint32_t right_to_see_writers(const struct mandate *mandate)
{
    return mandate->has_other_owners && prctl(PR_CAPBSET_READ, CAP_LEASE) == 1
               ? CAP_TO_MASK(CAP_LEASE)
               : 0;
}

bool mandate_assume(const struct mandate *mandate, struct error *error)
{
    if (!is_root())
        return true;
    in_force.user = mandate->user;
    in_force.is_guarding = true;
    if (!mandate_is_needed(mandate))
        return true;
    const uint32_t right = right_to_pass(mandate), lease = right_to_see_writers(mandate);
    const bool has_ids = take_ids(mandate) && set_capabilities(0, right | lease);
    const uint32_t kept = has_ids && !mandate->has_link && is_any_way_closed(mandate) ? right : 0;
    in_force.is_guarding = kept != 0 && !mandate->has_other_users;
    /* The user must not be able to trace a process that has a copy of root's memory. */
    return (has_ids && set_capabilities(kept | lease, kept | lease) &&
            prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           fail_errno(error, "cannot switch to the user and group ids of user %ju",
                      (uintmax_t)mandate->user);
}

void mandate_allow_seconds(double seconds)
{
    in_force.seconds = seconds;
}

bool mandate_is_guarding(void)
{
    return in_force.is_guarding || geteuid() == 0;
}

bool mandate_admits(const struct stat *status, const char *path, struct error *error)
{
    return !in_force.is_guarding || status->st_uid == 0 || status->st_uid == in_force.user ||
           fail_as(ERROR_PASSING, error, "%s: has another owner than the job's other files", path);
}

int mandate_reach(const char *path, bool follows_links, struct error *error)
{
    struct stat status = {0};
    int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool is_found = file >= 0 && fstat(file, &status) == 0;
    const uid_t owner_of_name = status.st_uid;
    if (is_found && S_ISLNK(status.st_mode)) {
        close(file);
        errno = ELOOP;
        file = follows_links ? open(path, O_PATH | O_CLOEXEC) : -1;
        is_found = file >= 0 && fstat(file, &status) == 0;
    }
    const bool is_admitted =
        (is_found || fail_errno(error, "%s", path)) &&
        (owner_of_name == 0 || owner_of_name == status.st_uid || !is_root() ||
         fail_as(ERROR_PASSING, error,
                 "%s: is another user's symbolic link to a file that they do not own", path)) &&
        mandate_admits(&status, path, error);
    if (file >= 0 && !is_admitted)
        close(file);
    return is_admitted ? file : -1;
}

bool mandate_can_decode(uint64_t bytes, struct error *error)
{
    return in_force.seconds == 0 || (double)bytes <= BYTES_PER_SECOND * in_force.seconds ||
           fail_as(ERROR_PAST_LIMIT, error,
                   "decompresses to %s or more, which is past the limit for so small a file",
                   human_size((double)bytes).text);
}
