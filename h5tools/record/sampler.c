/*
 * A look is one reading of all the command's processes. The sampler looks as often as its budget of
 * CPU time allows, so that it learns the names of short processes. A row holds the sums and the
 * peaks of all looks since the previous row.
 */
#include "h5tools/record/sampler.h"

#include "h5tools/record/gpus.h"
#include "h5tools/record/ledger.h"
#include "h5tools/record/leftovers.h"
#include "h5tools/record/link.h"
#include "h5tools/record/profile.h"
#include "h5tools/slurm/names.h"
#include "plugins/slurm/measurements.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000)
/* The looks between two rows take at most 1/400 of a core. */
#define LOOKING_PAUSE_FACTOR 400
#define SHORTEST_PAUSE (SECOND / 20)
/* A rank whose command is short can end before another has begun. */
#define LATE_RANK_PATIENCE (5 * SECOND)
#define JOURNAL_PATIENCE_MILLISECONDS 10000U
/* A smaller rise may be only the libraries that a process had mapped. */
#define LEAST_UNSEEN_PEAK (INT64_C(8) << 20)
/* The search for the rest of the job takes 1/1000 of a core, in the long run. */
#define SEARCHING_PAUSE_FACTOR 1000
/* The interim lists of programs add at most this many bytes to the journal for each row. */
#define PROGRAM_BYTES_PER_ROW 200

struct client {
    int connection; /* -1 once it has been answered. */
    bool is_running, has_ended;
    size_t table;
    struct ledger ledger;
};

struct watch {
    const struct record_order *order;
    int listener;
    ARRAY(struct client) clients;
    ARRAY(struct rank_table) tables;
    ARRAY(struct pollfd) polled;
    struct leftovers leftovers;
    size_t running;
    struct profile profile; /* Without a writer until a command has started, or if that failed. */
    bool has_failed, has_lost_wrapper;
    struct gpus *gpus;
    struct tree tree;
    struct footprint footprint;
    struct programs programs;
    struct cgroup cgroup;
    int64_t kills_at_start, cpu_microseconds, last_cost;
    int64_t rows_until_programs;
    int64_t touched;      /* By the commands that have ended: see struct link_message. */
    struct job_past past; /* Only in a Slurm job. */
    enum end_state end_state;
    /* Microseconds since 1970 as of the start, which then follow the monotonic clock. */
    int64_t clock_offset, began, last_look, next_look, next_row, next_search;
};

static int64_t now(const struct watch *watch)
{
    return microseconds_on(CLOCK_BOOTTIME) + watch->clock_offset;
}

static struct period period_until(const struct watch *watch, int64_t time)
{
    const int64_t start = watch->last_look / SECOND;
    return (struct period){{start, MAX(time / SECOND, start + 1)}, time - watch->last_look};
}

static void gather_levels(struct watch *watch, size_t index)
{
    int64_t memory = 0, virtual_size = 0;
    for (size_t i = 0; i < watch->tree.members.count; i++) {
        const struct member *const member = &watch->tree.members.items[i];
        if (!member->is_gone && !member->is_wrapper &&
            watch->clients.items[member->wrapper].table == index) {
            memory += member->memory;
            virtual_size += member->now.virtual_size;
        }
    }
    struct rank_table *const table = &watch->tables.items[index];
    table->memory = MAX(table->memory, memory);
    /* If VMSize were always 0, readers would assume that RSS includes the page cache. */
    table->virtual_size = MAX(MAX(table->virtual_size, virtual_size), table->memory);
}

static void search_rest_of_job(struct watch *watch)
{
    if (!watch->order->launch.is_slurms_job || now(watch) < watch->next_search)
        return;
    const int64_t began = microseconds_on(CLOCK_THREAD_CPUTIME_ID);
    watch->footprint.beside = watch->past.shared_files + rest_of_job_memory(&watch->tree);
    const int64_t cost = microseconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
    /* A process that began with the command takes a while to grow, so early pauses are short. */
    const int64_t time = now(watch);
    watch->next_search =
        time + MAX(MIN(SEARCHING_PAUSE_FACTOR * cost, time - watch->began), SECOND);
}

static bool look(struct watch *watch, struct error *error)
{
    search_rest_of_job(watch);
    leftovers_check(&watch->leftovers);
    const int64_t time = now(watch), began = microseconds_on(CLOCK_THREAD_CPUTIME_ID);
    const struct period period = period_until(watch, time);
    if (!tree_look(&watch->tree, error))
        return false;
    footprint_look(&watch->footprint, &watch->tree);
    ledger_book_memory(&watch->tree, period, &watch->programs);
    for (size_t i = 0; i < watch->clients.count; i++) {
        struct client *const client = &watch->clients.items[i];
        if (!client->is_running)
            continue;
        const struct counters used =
            ledger_book(&client->ledger, &watch->tree, period, &watch->programs);
        for (enum counter c = 0; c < COUNTER_COUNT; c++)
            watch->tables.items[client->table].used.of[c] += used.of[c];
        watch->cpu_microseconds += used.of[COUNTER_CPU];
    }
    for (size_t i = 0; i < watch->tables.count; i++)
        gather_levels(watch, i);
    watch->last_look = time;
    /* Taking the cheaper of two looks leaves out weighing, which has a budget of its own. */
    const int64_t cost = microseconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
    const int64_t pause = MAX(LOOKING_PAUSE_FACTOR * MIN(cost, watch->last_cost), SHORTEST_PAUSE);
    watch->last_cost = cost;
    /* A command that has just started gets more looks, in case it ends soon. */
    watch->next_look = time + MIN(pause, time - watch->began + SHORTEST_PAUSE);
    return true;
}

static void add_gpu_use(void *context, pid_t pid, uint64_t bytes, double percent)
{
    struct watch *const watch = context;
    const struct member *const member = tree_find(&watch->tree, pid);
    if (!member)
        return;
    struct rank_table *const table =
        &watch->tables.items[watch->clients.items[member->wrapper].table];
    table->gpu_bytes += bytes;
    table->gpu_percent += percent;
}

static bool is_table_in_use(const struct watch *watch, size_t table)
{
    for (size_t i = 0; i < watch->clients.count; i++)
        if (watch->clients.items[i].is_running && watch->clients.items[i].table == table)
            return true;
    return false;
}

/* Until the end, each list replaces the one before, so that a crash loses only the latest use. */
static void write_programs(struct watch *watch, bool is_final)
{
    struct error ignored;
    programs_sort(&watch->programs);
    char *const text = programs_format(&watch->programs, &ignored);
    if (text && *text)
        (is_final ? profile_add_text : profile_add_interim_text)(&watch->profile,
                                                                 PROGRAMS_ATTRIBUTE, text);
    watch->rows_until_programs = text ? (int64_t)strlen(text) / PROGRAM_BYTES_PER_ROW : 0;
    free(text);
}

static void write_rows(struct watch *watch)
{
    const int64_t time = watch->last_look / SECOND, start = watch->order->launch.start;
    const int64_t interval = (int64_t)watch->order->interval;
    if (watch->gpus)
        gpus_look(watch->gpus, add_gpu_use, watch);
    for (size_t i = 0; i < watch->tables.count; i++)
        if (is_table_in_use(watch, i))
            profile_add_row(&watch->profile, &watch->tables.items[i], time);
    if (watch->rows_until_programs-- == 0)
        write_programs(watch, false);
    watch->next_row = (time + interval - (time - start) % interval) * SECOND;
}

static void write_job_past(const struct watch *watch)
{
    profile_add_number(&watch->profile, SCRIPT_START_ATTRIBUTE, watch->past.start);
    profile_add_number(&watch->profile, TOUCHED_BEFORE_ATTRIBUTE, watch->past.touched);
    if (watch->past.peak > 0)
        profile_add_number(&watch->profile, EARLIER_PEAK_ATTRIBUTE, watch->past.peak);
}

static bool begin_command(struct watch *watch, size_t index, const struct link_message *message,
                          struct error *error)
{
    struct client *const client = &watch->clients.items[index];
    if (!watch->profile.writer) {
        watch->gpus = gpus_open();
        watch->profile.has_gpus = watch->gpus;
        if (!profile_start(&watch->profile, error))
            return false;
        if (watch->order->launch.is_slurms_job)
            write_job_past(watch);
    }
    while (client->table < watch->tables.count &&
           watch->tables.items[client->table].rank != message->rank)
        client->table++;
    if (client->table == watch->tables.count) {
        if (!array_push(&watch->tables, (struct rank_table){.rank = message->rank}, error))
            return false;
        struct rank_table *const table = &watch->tables.items[client->table];
        profile_add_table(&watch->profile, table);
        profile_add_row(&watch->profile, table,
                        watch->tables.count == 1 ? watch->order->launch.start
                                                 : now(watch) / SECOND);
    }
    client->ledger = (struct ledger){index, .at_start = message->at_start};
    memcpy(client->ledger.command, message->command, sizeof client->ledger.command - 1);
    watch->next_look = 0;
    return tree_add_wrapper(&watch->tree, link_peer(client->connection), message->helper, index,
                            error);
}

static void note_end(struct watch *watch, const struct link_message *message)
{
    /* In a shared cgroup, the process that the kernel killed may not be the command's. */
    const bool may_be_hit = message->status != 0 || *watch->footprint.cgroup.folder;
    const enum end_state state = end_state_of(
        (struct task_end){message->status, message->was_terminated,
                          may_be_hit && cgroup_count_kills(&watch->cgroup) > watch->kills_at_start,
                          time(NULL), watch->order->launch.job_end});
    watch->end_state = MAX(watch->end_state, state);
}

/*
 * wait4() can show a peak that no look saw, but not when it was or whose. It is put into the last
 * row, and given to the largest program.
 */
static void add_unseen_peak(struct watch *watch, const struct client *client, int64_t mark)
{
    if (footprint_add_ended(&watch->footprint, mark) < LEAST_UNSEEN_PEAK)
        return;
    struct rank_table *const table = &watch->tables.items[client->table];
    table->memory = MAX(table->memory, MIN(mark, watch->footprint.peak));
    table->virtual_size = MAX(table->virtual_size, table->memory);
    struct program_use use = {.peak_memory = MIN(mark, watch->footprint.peak)};
    const struct program_use *largest = NULL;
    for (size_t i = 0; i < watch->programs.count; i++)
        if (!largest || watch->programs.items[i].use.peak_memory > largest->peak_memory)
            largest = &watch->programs.items[i].use;
    const bool is_likely =
        watch->programs.count == 1 || (largest && largest->peak_memory >= use.peak_memory / 2);
    snprintf(use.name, sizeof use.name, "%s",
             is_likely ? largest->name
             : largest ? OTHER_PROGRAMS
                       : client->ledger.command);
    programs_add(&watch->programs, &use, period_until(watch, watch->last_look).span);
}

/* `message` is NULL if its wrapper was killed. */
static bool end_command(struct watch *watch, size_t index, const struct link_message *message,
                        struct error *error)
{
    struct client *const client = &watch->clients.items[index];
    if (!look(watch, error))
        return false;
    if (message) {
        add_unseen_peak(watch, client, message->largest_mark);
        note_end(watch, message);
        watch->touched += message->touched;
    }
    if (!leftovers_add(&watch->leftovers, &watch->tree, index, error))
        return false;
    watch->has_lost_wrapper |= !message;
    profile_add_row(&watch->profile, &watch->tables.items[client->table],
                    watch->last_look / SECOND);
    tree_remove_wrapper(&watch->tree, index);
    return true;
}

static void answer(struct client *client, pid_t what)
{
    if (client->connection < 0)
        return;
    send(client->connection, &what, sizeof what, MSG_NOSIGNAL);
    close(client->connection);
    client->connection = -1;
}

static void note_failure(struct watch *watch, const struct error *error)
{
    watch->has_failed = true;
    watch->order->warn(error);
}

/* The last wrapper to end is left waiting, since it is to file the profile. */
static void hear(struct watch *watch, size_t index)
{
    struct client *const client = &watch->clients.items[index];
    struct error error;
    struct link_message message;
    const bool is_whole = recv(client->connection, &message, sizeof message, 0) == sizeof message;
    const bool begins = is_whole && !message.has_ended;
    if (!watch->has_failed && begins != client->is_running &&
        !(begins ? begin_command(watch, index, &message, &error)
                 : end_command(watch, index, is_whole ? &message : NULL, &error)))
        note_failure(watch, &error);
    watch->running += (size_t)begins - (size_t)client->is_running;
    client->is_running = begins;
    if (!is_whole)
        answer(client, LINK_LEAVE);
    for (size_t i = 0; i < watch->clients.count; i++)
        if (watch->clients.items[i].has_ended && is_whole)
            answer(&watch->clients.items[i], LINK_LEAVE);
    client->has_ended = is_whole && !begins;
    if (client->has_ended && watch->running > 0)
        answer(client, LINK_LEAVE);
}

static void accept_wrappers(struct watch *watch)
{
    struct error ignored;
    for (int connection; (connection = accept4(watch->listener, NULL, NULL, 0)) >= 0;)
        if (link_peer(connection) == 0 ||
            !array_push(&watch->clients, (struct client){.connection = connection}, &ignored))
            close(connection);
}

static bool expects_more(const struct watch *watch)
{
    for (size_t i = 0; i < watch->clients.count; i++)
        if (watch->clients.items[i].connection >= 0 && !watch->clients.items[i].has_ended)
            return true;
    return watch->clients.count < watch->order->launch.ranks_on_node &&
           now(watch) < watch->began + LATE_RANK_PATIENCE;
}

static bool await_news(struct watch *watch, struct error *error)
{
    const size_t count = watch->clients.count;
    if (!array_reserve(&watch->polled, count + 1, error))
        return false;
    struct pollfd *const polled = watch->polled.items;
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){watch->clients.items[i].connection, POLLIN, 0};
    polled[count] = (struct pollfd){watch->listener, POLLIN, 0};
    const int64_t pause = watch->running > 0 && !watch->has_failed
                              ? MIN(watch->next_look, watch->next_row) - now(watch)
                              : SECOND;
    poll(polled, count + 1, (int)(MAX(pause + 999, 0) / 1000));
    for (size_t i = 0; i < count; i++)
        if (polled[i].revents && watch->clients.items[i].connection >= 0)
            hear(watch, i);
    if (polled[count].revents)
        accept_wrappers(watch);
    return true;
}

static void write_job_totals(const struct watch *watch)
{
    /* No process of the job waits for a task of srun, so none takes over its page faults. */
    const bool is_sruns = watch->order->launch.step < FIRST_MADE_UP_NUMBER;
    profile_add_number(&watch->profile, TOUCHED_AFTER_ATTRIBUTE,
                       watch->past.touched + (is_sruns ? 0 : watch->touched));
    struct cgroup job = {0};
    if (cgroup_find_job(&job))
        cgroup_look(&job);
    profile_add_number(&watch->profile, COUNTED_MEMORY_ATTRIBUTE,
                       MAX(watch->footprint.summed_rss, job.mark));
}

/* If a wrapper was killed, its command may have gone on, so the totals would not be the whole. */
static void write_totals(struct watch *watch)
{
    const struct profile *const profile = &watch->profile;
    const bool has_left_process = leftovers_finish(&watch->leftovers);
    write_programs(watch, true);
    if (watch->has_lost_wrapper || watch->has_failed) {
        journal_writer_cut_short(profile->writer);
        return;
    }
    if (has_left_process)
        profile_add_number(profile, LEFT_RUNNING_ATTRIBUTE, 1);
    if (watch->order->launch.is_slurms_job)
        write_job_totals(watch);
    profile_add_number(profile, NEEDED_MEMORY_ATTRIBUTE, watch->footprint.needed);
    profile_add_number(profile, WALL_TIME_ATTRIBUTE, watch->last_look - watch->began);
    profile_add_number(profile, CPU_TIME_ATTRIBUTE, watch->cpu_microseconds);
    profile_add_number(profile, PEAK_MEMORY_ATTRIBUTE, watch->footprint.peak);
    profile_add_text(profile, END_STATE_ATTRIBUTE, end_state_name(watch->end_state));
}

void sampler_run(const struct record_order *order, int listener, const struct footprint *at_start,
                 const struct job_past *past)
{
    static struct watch watch;
    struct error error;
    watch = (struct watch){order,
                           listener,
                           .profile.order = order,
                           .footprint = *at_start,
                           .cgroup = at_start->cgroup,
                           .past = *past};
    watch.footprint.police = order->launch.is_slurms_job ? slurm_memory_police() : POLICE_NONE;
    watch.kills_at_start = cgroup_count_kills(&watch.cgroup);
    watch.clock_offset = microseconds_on(CLOCK_REALTIME) - microseconds_on(CLOCK_BOOTTIME);
    watch.began = watch.last_look = order->launch.start_microseconds;
    watch.next_row = (order->launch.start + (int64_t)order->interval) * SECOND;
    accept_wrappers(&watch);
    while (expects_more(&watch) && await_news(&watch, &error)) {
        const int64_t time = now(&watch);
        if (watch.running == 0 || watch.has_failed || time < MIN(watch.next_look, watch.next_row))
            continue;
        if (!look(&watch, &error))
            note_failure(&watch, &error);
        else if (watch.last_look >= watch.next_row)
            write_rows(&watch);
    }
    close(listener);
    if (watch.profile.writer) {
        write_totals(&watch);
        journal_writer_finish(watch.profile.writer, -1, JOURNAL_PATIENCE_MILLISECONDS);
    }
    for (size_t i = 0; i < watch.clients.count; i++)
        answer(&watch.clients.items[i], watch.profile.writer ? getpid() : LINK_LEAVE);
    gpus_close(watch.gpus);
    tree_free(&watch.tree);
    array_free(&watch.clients);
    array_free(&watch.tables);
    array_free(&watch.polled);
}
