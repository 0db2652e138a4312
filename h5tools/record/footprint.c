/*
 * A process's RSS is cheap to read, but counts shared pages in full. Weighing a process means
 * reading its PSS, which divides them among their users but walks its page tables. So processes
 * that may share pages are weighed only as often as a budget of CPU time allows. In between, a page
 * counts as a process's own once a page fault may have copied it.
 */
#include "h5tools/record/footprint.h"

#include "plugins/slurm/kernel_text.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* Weighing takes at most 1/400 of a core, beyond a first allowance. */
#define WEIGHING_PAUSE_FACTOR 400
#define WEIGHING_ALLOWANCE_MICROSECONDS INT64_C(150000)
/* The processes are weighed again once 1/50 of the peak is in doubt. */
#define DOUBT_DIVISOR 50
#define LEAST_DOUBT (INT64_C(1) << 20)
/* Mapped files are weighed from this size on. Less is mostly libraries, which processes share. */
#define LEAST_WEIGHED_FILES (INT64_C(32) << 20)

/* What our own processes add to the RSS of a job, for each wrapper. */
#define WRAPPER_BYTES (INT64_C(24) << 20)

void footprint_start(struct footprint *footprint)
{
    *footprint = (struct footprint){0};
    if (cgroup_find_own(&footprint->cgroup)) {
        cgroup_look(&footprint->cgroup); /* The first look includes earlier peaks. */
        footprint->cgroup_at_start = cgroup_look(&footprint->cgroup);
    }
}

static bool counts(const struct member *member)
{
    return !member->is_gone && !member->is_wrapper;
}

static bool may_share(const struct tree *tree, const struct member *member)
{
    bool may = member->now.is_fork || member->discount > 0 || member->now.shared > 0 ||
               member->now.files >= LEAST_WEIGHED_FILES;
    for (size_t i = 0; !may && i < tree->members.count; i++)
        may =
            tree->members.items[i].now.is_fork && tree->members.items[i].now.parent == member->pid;
    return may;
}

/* Between vfork() and exec, a child uses its parent's address space, even when it is weighed. */
static bool borrows_memory(const struct tree *tree, const struct member *member)
{
    const struct member *const parent =
        member->now.is_fork ? tree_find(tree, member->now.parent) : NULL;
    return parent && parent->now.is_blocked && member->now.faulted < LEAST_DOUBT &&
           parent->now.virtual_size == member->now.virtual_size;
}

/* Brings a member's discount up to date without weighing it. Returns the bytes in doubt. */
static int64_t estimate(const struct tree *tree, struct member *member)
{
    const struct process_state *const now = &member->now, *const before = &member->before;
    const int64_t discount = member->discount;
    if (member->is_gone || (now->anonymous == 0 && before->anonymous > 0))
        return discount + member->weighed_shared;
    if (before->is_fork && !now->is_fork) {
        member->discount = member->weighed_shared = member->shared_when_weighed = 0;
        return discount + now->shared;
    }
    if (member->is_new && now->is_fork) {
        const struct member *const parent = tree_find(tree, now->parent);
        const int64_t inherited = parent ? MIN(now->anonymous, parent->now.anonymous) : 0;
        member->discount = MAX(MIN(inherited, now->anonymous - now->faulted), 0);
        return now->anonymous + now->shared;
    }
    const int64_t growth = now->anonymous - before->anonymous;
    const int64_t copied = MAX(now->faulted - before->faulted - MAX(growth, 0), 0);
    member->discount = MIN(MAX(discount - copied, 0), now->anonymous);
    return discount - member->discount + MIN(MAX(-growth, 0), discount) +
           llabs(now->shared - before->shared);
}

static int64_t files_in_doubt(const struct member *member)
{
    return member->now.files < LEAST_WEIGHED_FILES
               ? 0
               : llabs(member->now.files - member->before.files);
}

/* If processes let go of memory meanwhile, the same pages may have been counted for several. */
static bool held_still(const struct member *member)
{
    struct process_state after = member->now;
    process_read_memory(member->pid, &after);
    const int64_t held = member->now.anonymous + member->now.shared;
    return after.anonymous + after.shared >= held - held / 16 - LEAST_DOUBT;
}

static bool weigh(struct tree *tree)
{
    struct member *const members = tree->members.items;
    const size_t count = tree->members.count;
    struct process_weight *const weights = calloc(count, sizeof *weights);
    bool is_sound = weights;
    for (size_t i = 0; is_sound && i < count; i++)
        if (!counts(&members[i]) || !may_share(tree, &members[i]) ||
            borrows_memory(tree, &members[i]) ||
            !process_weigh(members[i].pid, &members[i].now, &weights[i]))
            weights[i].anonymous = -1;
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = weights[i].anonymous < 0 || held_still(&members[i]);
    for (size_t i = 0; is_sound && i < count; i++) {
        if (weights[i].anonymous < 0)
            continue;
        members[i].discount = MAX(members[i].now.anonymous - weights[i].anonymous, 0);
        members[i].weighed_shared = weights[i].shared;
        members[i].weighed_files = weights[i].files;
        members[i].shared_when_weighed = members[i].now.shared;
    }
    free(weights);
    return is_sound;
}

static void weigh_if_due(struct footprint *footprint, struct tree *tree)
{
    const int64_t now = microseconds_on(CLOCK_MONOTONIC);
    if (footprint->unweighed < MAX(footprint->peak / DOUBT_DIVISOR, LEAST_DOUBT) ||
        now < footprint->next_weighing)
        return;
    const int64_t began = microseconds_on(CLOCK_THREAD_CPUTIME_ID);
    if (weigh(tree))
        footprint->unweighed = 0;
    footprint->next_weighing =
        MAX(footprint->next_weighing,
            now - WEIGHING_PAUSE_FACTOR * WEIGHING_ALLOWANCE_MICROSECONDS) +
        WEIGHING_PAUSE_FACTOR * (microseconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
}

/* What a process held at some time since the look before, and has let go of. */
static int64_t passed_peak(const struct member *member)
{
    const struct process_state *const now = &member->now, *const before = &member->before;
    const bool has_risen = now->mark > before->mark || now->is_fork != before->is_fork;
    return has_risen ? MAX(now->mark - now->anonymous - MAX(now->shared, before->shared) -
                               MAX(now->files, before->files),
                           0)
                     : 0;
}

static bool is_ancestor(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->members.count; i++) {
        struct process_state state = tree->members.items[i].now;
        while (tree->members.items[i].is_wrapper && state.parent > 1) {
            if (state.parent == pid)
                return true;
            if (!process_read_identity(state.parent, &state))
                break;
        }
    }
    return false;
}

/*
 * The cgroup's figures are the command's if its only other processes are the command's ancestors. A
 * process that is in the cgroup but not in the tree may have started since the last look.
 */
static bool is_alone_in_cgroup(const struct footprint *footprint, const struct tree *tree)
{
    struct kernel_text list;
    bool is_alone = kernel_text_read(&list, "%s/cgroup.procs", footprint->cgroup.folder) &&
                    strlen(list.text) < sizeof list.text / 4;
    for (char *line = list.text; is_alone && *line; line += *line == '\n') {
        const pid_t pid = (pid_t)strtol(line, &line, 10);
        struct process_state state = {.parent = pid};
        while (!tree_knows(tree, state.parent) && state.parent > 1 &&
               process_read_identity(state.parent, &state))
            continue;
        is_alone = pid > 0 && (state.parent > 1 || is_ancestor(tree, pid));
    }
    return is_alone;
}

/* The cgroup shows what no process does: short processes' joint peak, and files in /dev/shm. */
static int64_t ask_cgroup(struct footprint *footprint, const struct tree *tree)
{
    if (!*footprint->cgroup.folder)
        return 0;
    const int64_t held = cgroup_look(&footprint->cgroup) - footprint->cgroup_at_start;
    if (footprint->cgroup.mark >= 0 && is_alone_in_cgroup(footprint, tree))
        return held;
    *footprint->cgroup.folder = '\0';
    return 0;
}

/* `memory` is what the tree holds now. */
static void note_needs(struct footprint *footprint, const struct tree *tree, int64_t memory)
{
    int64_t wrappers = 0, repeated = 0, summed_files = 0, weighed_files = 0, most_files = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct member *const member = &tree->members.items[i];
        wrappers += member->is_wrapper * WRAPPER_BYTES;
        if (!counts(member))
            continue;
        repeated += member->discount + member->now.shared;
        summed_files += member->now.files;
        weighed_files += MIN(member->weighed_files, member->now.files);
        most_files = MAX(most_files, member->now.files);
    }
    const int64_t held = memory + footprint->beside;
    const int64_t summed_rss = held + wrappers + summed_files + repeated;
    const int64_t needed = footprint->police == POLICE_RSS ? summed_rss
                           : footprint->police == POLICE_PSS
                               ? summed_rss - repeated
                               : held + MAX(weighed_files, most_files);
    footprint->summed_rss = MAX(footprint->summed_rss, summed_rss);
    footprint->needed = MAX(footprint->needed, needed);
}

void footprint_look(struct footprint *footprint, struct tree *tree)
{
    struct member *const members = tree->members.items, *const end = members + tree->members.count;
    for (struct member *member = members; member < end; member++)
        if (!member->is_wrapper)
            footprint->unweighed += estimate(tree, member) + files_in_doubt(member);
    weigh_if_due(footprint, tree);

    int64_t total = 0, least = 0, largest_mark = 0, new_shared = 0;
    struct member *largest = NULL;
    for (struct member *member = members; member < end; member++) {
        if (!counts(member))
            continue;
        const struct process_state *const now = &member->now;
        const int64_t passed = borrows_memory(tree, member) ? 0 : passed_peak(member);
        /* Shared memory that is not yet weighed is taken to be the same in all processes. */
        const int64_t unweighed = MAX(now->shared - member->shared_when_weighed - new_shared, 0);
        new_shared += unweighed;
        member->memory = now->anonymous - member->discount + passed + unweighed +
                         MIN(member->weighed_shared, now->shared);
        total += member->memory;
        largest_mark = MAX(largest_mark, now->mark);
        if (now->anonymous + passed > least) {
            least = now->anonymous + passed;
            largest = member;
        }
    }
    /* When processes end, those that shared their pages keep their discounts until weighed. */
    const int64_t sure = MAX(MAX(total, least), ask_cgroup(footprint, tree));
    if (largest)
        largest->memory += sure - total;
    if (largest_mark > footprint->largest_mark) {
        footprint->largest_mark = largest_mark;
        footprint->total_at_largest_mark = MAX(total, least);
    }
    footprint->peak = MAX(footprint->peak, sure);
    note_needs(footprint, tree, sure);
}

/* The mark is assumed to be that of the largest process seen, which then grew further. */
int64_t footprint_add_ended(struct footprint *footprint, int64_t mark)
{
    const int64_t before = footprint->peak;
    footprint->peak =
        MAX(before, footprint->total_at_largest_mark + mark - footprint->largest_mark);
    const int64_t unseen = footprint->peak - before;
    footprint->needed += unseen;
    footprint->summed_rss += unseen;
    return unseen;
}
