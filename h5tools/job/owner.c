#include "h5tools/job/owner.h"

#include "h5tools/base/memory.h"
#include "h5tools/slurm/configuration.h"
#include "h5tools/slurm/names.h"
#include "h5tools/slurm/site.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <pwd.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* This many entries are enough to tell what kind of folder it is. */
#define MOST_GLANCES 200

/* What is known of one thing. The key's first letter says what kind of thing. */
struct fact {
    char *key;
    char *name; /* Of an account, or a folder's real path. */
    enum verdict {
        NOT_A_USER,
        LIKE_A_USER,
        A_USER,
    } verdict;          /* An account is A_USER if it exists. */
    bool names_account; /* Of a folder. */
    uid_t owner, parents_owner;
};

typedef bool fact_finder(struct owners *owners, const char *subject, struct fact *fact,
                         struct error *error);

static const char *or_else(const char *first, const char *second)
{
    return first && *first ? first : second;
}

const char *user_of_job(const struct custody *custody, const char *stated, const char *accounted)
{
    if (custody->owner == 0)
        return or_else(accounted, or_else(stated, or_else(custody->user, NULL)));
    /*
     * Anyone can give a file a colleague's id and time, so accounting is believed only about the
     * caller's own file, which can mislead nobody else.
     */
    return or_else(custody->is_callers ? accounted : NULL, custody->user);
}

char *user_name(uid_t uid, struct error *error)
{
    const struct passwd *const account = getpwuid(uid);
    return account ? copy_text(account->pw_name, error) : format_text(error, "%u", (unsigned)uid);
}

static int compare_facts(const void *a, const void *b)
{
    return strcmp(((const struct fact *)a)->key, ((const struct fact *)b)->key);
}

static void free_fact(void *node)
{
    struct fact *const fact = node;
    if (fact) {
        free(fact->key);
        free(fact->name);
    }
    free(fact);
}

/* Takes over `key`, which is NULL after a failure. */
static const struct fact *recall(struct owners *owners, char *key, fact_finder *find,
                                 struct error *error)
{
    struct fact *const *const known =
        key ? tfind(&(struct fact){.key = key}, &owners->known, compare_facts) : NULL;
    struct fact *const fact = key && !known ? allocate(1, sizeof *fact, error) : NULL;
    if (!fact) {
        free(key);
        return known ? *known : NULL;
    }
    fact->key = key;
    if (find(owners, key + 1, fact, error) &&
        (tsearch(fact, &owners->known, compare_facts) || fail_memory(error)))
        return fact;
    free_fact(fact);
    return NULL;
}

static bool find_account(struct owners *owners, const char *uid, struct fact *fact,
                         struct error *error)
{
    (void)owners;
    fact->name = user_name((uid_t)strtoul(uid, NULL, 10), error);
    fact->verdict = fact->name && strcmp(fact->name, uid) != 0 ? A_USER : NOT_A_USER;
    return fact->name;
}

static bool is_site_folder(const char *real_path)
{
    struct error ignored;
    struct site site;
    char *profiles = NULL;
    char resolved[PATH_MAX];
    const bool is_site = (site_read(&site, &ignored) && realpath(site.archive, resolved) &&
                          strcmp(resolved, real_path) == 0) ||
                         (default_profile_folder(&profiles, &ignored) &&
                          realpath(profiles, resolved) && strcmp(resolved, real_path) == 0);
    free(profiles);
    return is_site;
}

/* 1 for a folder with profiles, -1 for one with only other things, and 0 if nothing can be seen. */
static int vote_of(const char *parent, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if ((size_t)snprintf(path, sizeof path, "%s/%s", parent, name) >= sizeof path ||
        lstat(path, &status) != 0)
        return 0;
    DIR *const entries = S_ISDIR(status.st_mode) ? opendir(path) : NULL;
    if (!entries)
        return S_ISLNK(status.st_mode) ? -1 : 0;
    int vote = 0;
    const struct dirent *entry;
    for (int i = 0; vote <= 0 && i < MOST_GLANCES && (entry = readdir(entries)); i++) {
        struct node_step_name parts;
        if (entry->d_name[0] != '.')
            vote = node_step_name_parse(entry->d_name, &parts) ||
                           job_file_name_parse(entry->d_name, &parts.job)
                       ? 1
                       : -1;
    }
    closedir(entries);
    return vote;
}

/*
 * Decides whether the folders within this one are users' folders. A tree from another cluster,
 * whose users have no accounts here, is recognised by its shape.
 */
static bool find_parent(struct owners *owners, const char *path, struct fact *fact,
                        struct error *error)
{
    (void)owners, (void)error;
    fact->owner = status_for_custody(*path ? path : "/").st_uid;
    if (is_site_folder(path)) {
        fact->verdict = A_USER;
        return true;
    }
    DIR *const entries = opendir(path);
    if (!entries)
        return true;
    int votes = 0;
    const struct dirent *entry;
    for (int i = 0; i < MOST_GLANCES && (entry = readdir(entries)); i++)
        votes += entry->d_name[0] == '.' ? 0 : vote_of(path, entry->d_name);
    closedir(entries);
    fact->verdict = votes > 0 ? LIKE_A_USER : NOT_A_USER;
    return true;
}

/* A lone folder of profiles has the same shape as a tree with one user. Only its name can tell. */
static bool may_name_a_user(const char *name)
{
    static const char *const contents[] = {
        "*profil*", "prof",        "*archive*", "*slurm*", "*hdf5*",  "h5",   "data", "job",
        "jobs",     "job[-_0-9]*", "out",       "output",  "results", "runs", "tmp"};
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        if (fnmatch(contents[i], name, FNM_CASEFOLD) == 0)
            return false;
    return isalpha((unsigned char)*name);
}

static bool find_folder(struct owners *owners, const char *path, struct fact *fact,
                        struct error *error)
{
    char real_path[PATH_MAX];
    const bool exists = realpath(path, real_path);
    fact->name = copy_text(exists ? real_path : path, error);
    if (!fact->name || !exists)
        return fact->name;
    const char *const name = basename(real_path);
    fact->owner = status_for_custody(real_path).st_uid;
    fact->names_account = getpwnam(name);
    if (fact->names_account) {
        fact->verdict = A_USER;
        return true;
    }
    if (is_site_folder(real_path))
        return true;
    const struct fact *const parent =
        recall(owners, format_text(error, "p%.*s", (int)(name - real_path) - 1, real_path),
               find_parent, error);
    if (parent && (parent->verdict == A_USER || may_name_a_user(name)))
        fact->verdict = parent->verdict;
    fact->parents_owner = parent ? parent->owner : 0;
    return parent;
}

/*
 * An owner who has no account on this machine goes by their folder's name, if root gave it that
 * name. So a tree from another cluster keeps its users.
 */
static bool names_unknown_owner(const struct fact *folder, uid_t owner)
{
    return !folder->names_account && folder->parents_owner == 0 &&
           (folder->owner == 0 || folder->owner == owner);
}

bool owners_find(struct owners *owners, const char *path, const struct stat *status,
                 struct custody *custody, const char **real_folder, struct error *error)
{
    const uid_t owner = status->st_uid;
    const struct fact *const folder =
        recall(owners, format_text(error, "f%.*s.", (int)(basename(path) - path), path),
               find_folder, error);
    const struct fact *const account =
        folder ? recall(owners, format_text(error, "u%u", (unsigned)owner), find_account, error)
               : NULL;
    if (!account)
        return false;
    *real_folder = folder->name;
    *custody = (struct custody){owner, status->st_gid, .is_callers = owner == geteuid()};
    const bool is_by_folder =
        folder->verdict != NOT_A_USER &&
        (owner == 0 || (account->verdict == NOT_A_USER && names_unknown_owner(folder, owner)));
    snprintf(custody->user, sizeof custody->user, "%s",
             is_by_folder ? basename(folder->name)
             : owner == 0 ? ""
                          : account->name);
    return true;
}

struct stat status_for_custody(const char *path)
{
    struct stat status = {0};
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid == 0)
        stat(path, &status);
    return status;
}

bool mandate_for_file(const char *path, bool writes, struct mandate *mandate, struct error *error)
{
    struct stat status = status_for_custody(path);
    /* Nothing is written through a link, so one gives no cause to withhold a right. */
    if (writes)
        status.st_mode = S_IFREG;
    *mandate = (struct mandate){status.st_uid, status.st_gid, .writes = writes};
    return mandate_add_file(mandate, path, &status, error);
}

bool act_for_owner(const char *const *paths, size_t count, struct error *error)
{
    struct mandate mandate = {0};
    for (size_t i = 0; i < count && mandate.user == 0; i++) {
        const struct stat status = status_for_custody(paths[i]);
        mandate = (struct mandate){status.st_uid, status.st_gid, .is_by_name = true};
    }
    bool acts = true;
    for (size_t i = 0; acts && i < count; i++) {
        const struct stat status = status_for_custody(paths[i]);
        acts = mandate_add_file(&mandate, paths[i], &status, error);
    }
    acts = acts && mandate_assume(&mandate, error);
    mandate_free(&mandate);
    return acts;
}

void owners_free(struct owners *owners)
{
    tdestroy(owners->known, free_fact);
    owners->known = NULL;
}
