/*
 * Not every kernel lists a process's children, so new processes are found by listing /proc. That is
 * skipped while the machine starts none, and each stranger is read only once.
 */
#include "h5tools/record/tree.h"

#include "plugins/slurm/kernel_text.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

struct member *tree_find(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].pid == pid && !tree->members.items[i].is_gone)
            return &tree->members.items[i];
    return NULL;
}

static bool is_helper(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->helpers.count; i++)
        if (tree->helpers.items[i] == pid)
            return true;
    return pid == getpid();
}

bool tree_knows(const struct tree *tree, pid_t pid)
{
    return tree_find(tree, pid) || is_helper(tree, pid);
}

bool tree_add_wrapper(struct tree *tree, pid_t pid, pid_t helper, size_t number,
                      struct error *error)
{
    struct member wrapper = {.pid = pid, .wrapper = number, .is_wrapper = true};
    process_read_identity(pid, &wrapper.now);
    /* Its command may have been taken for a stranger already. */
    tree->listed.count = 0;
    tree->last_pid = 0;
    return array_push(&tree->helpers, helper, error) && array_push(&tree->members, wrapper, error);
}

void tree_remove_wrapper(struct tree *tree, size_t number)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].wrapper != number)
            tree->members.items[kept++] = tree->members.items[i];
    tree->members.count = kept;
}

static int compare_ids(const void *left, const void *right)
{
    return ((const struct listed_process *)left)->pid - ((const struct listed_process *)right)->pid;
}

static struct listed_process *find_listed(const struct tree *tree, pid_t pid)
{
    return tree->listed.count == 0
               ? NULL
               : bsearch(&(struct listed_process){.pid = pid}, tree->listed.items,
                         tree->listed.count, sizeof *tree->listed.items, compare_ids);
}

/* Linux lists them in the order of their ids. */
static bool list_processes(struct tree *tree, struct error *error)
{
    DIR *const folder = opendir("/proc");
    if (!folder)
        return fail_errno(error, "/proc");
    struct tree fresh = {0};
    bool listed = true;
    for (const struct dirent *entry; listed && (entry = readdir(folder));) {
        const struct listed_process found = {.pid = (pid_t)strtol(entry->d_name, NULL, 10),
                                             .inode = entry->d_ino};
        const struct listed_process *const known = find_listed(tree, found.pid);
        listed =
            found.pid <= 0 ||
            array_push(&fresh.listed, known && known->inode == found.inode ? *known : found, error);
    }
    closedir(folder);
    array_free(&tree->listed);
    tree->listed = fresh.listed;
    return listed;
}

/* A process stays undecided while its parent is, which is later in the list if ids have wrapped. */
static bool decide(struct tree *tree, struct listed_process *process, struct error *error)
{
    struct member member = {.pid = process->pid, .is_new = true};
    process->is_member = tree_find(tree, process->pid);
    process->is_stranger = is_helper(tree, process->pid);
    if (process->is_member || process->is_stranger ||
        !process_read_identity(process->pid, &member.now))
        return true;
    const struct member *const parent = tree_find(tree, member.now.parent);
    if (!parent) {
        const struct listed_process *const listed = find_listed(tree, member.now.parent);
        process->is_stranger = member.now.parent == 0 || (listed && listed->is_stranger);
        return true;
    }
    process->is_member = true;
    member.wrapper = parent->wrapper;
    process_read_memory(member.pid, &member.now);
    process_read_io(member.pid, &member.now);
    return array_push(&tree->members, member, error);
}

static bool find_new_members(struct tree *tree, struct error *error)
{
    struct kernel_text load;
    kernel_text_read(&load, "/proc/loadavg");
    const char *const last_word = strrchr(load.text, ' ');
    const int64_t last_pid = last_word ? strtoll(last_word, NULL, 10) : 0;
    if ((last_pid == 0 || last_pid != tree->last_pid) && !list_processes(tree, error))
        return false;
    tree->last_pid = last_pid;
    for (size_t i = 0; i < tree->listed.count; i++) {
        struct listed_process *const process = &tree->listed.items[i];
        if (!process->is_member && !process->is_stranger && !decide(tree, process, error))
            return false;
    }
    return true;
}

/*
 * A parent is read before its children. So a child that ends meanwhile is missed until the next
 * look, and is never counted both as itself and as a part of its parent.
 */
bool tree_look(struct tree *tree, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        struct member member = tree->members.items[i];
        struct process_state state = member.now;
        if (member.is_gone)
            continue;
        member.is_new = false;
        member.is_gone =
            !process_read_identity(member.pid, &state) || state.started != member.now.started;
        if (!member.is_gone) {
            if (!member.is_wrapper)
                process_read_memory(member.pid, &state);
            process_read_io(member.pid, &state);
            member.before = member.now;
            member.now = state;
        }
        tree->members.items[kept++] = member;
    }
    tree->members.count = kept;
    return find_new_members(tree, error);
}

void tree_free(struct tree *tree)
{
    array_free(&tree->members);
    array_free(&tree->listed);
    array_free(&tree->helpers);
}
