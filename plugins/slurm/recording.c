/*
 * Follows what Slurm's plugin is told, and repeats it to the journal.
 *
 * No release of Slurm is trusted by its number. Each table's fields are read from Slurm's file, and
 * its first row is compared with the one that Slurm stored. A table that differs is left out.
 *
 * Slurm does not hold its own mutex at a step's end, when a polling thread may still deliver a row,
 * so a lock of ours covers each call that reaches HDF5. It is never held while the journal or
 * Slurm's file is synced.
 */
#include "plugins/slurm/recording.h"

#include "plugins/slurm/journal_writer.h"
#include "plugins/slurm/process.h"
#include "plugins/slurm/site.h"
#include "plugins/slurm/slurm_file.h"
#include "plugins/slurm/start_time.h"
#include "plugins/slurm/step_meter.h"
#include "plugins/slurm/user_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIME_FIELD_COUNT 2
#define JOB_END_ATTRIBUTE "Job End Time"
#define MOST_FACTS 32
/* Well below the minute after which Slurm calls a step unkillable and drains its node. */
#define END_PATIENCE_MILLISECONDS 10000U

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_flag has_complained = ATOMIC_FLAG_INIT;
/* A forked child may find the lock taken by a thread that it does not have. */
static bool is_forked_child;

struct table {
    struct encoded_table encoded; /* Without fields if the table is not in the journal. */
    char *unchecked_path;         /* NULL once its first row has been compared. */
};

static struct {
    bool has_file, file_lacks_rows;
    struct slurm_file file;
    time_t start_time;
    uint32_t sync_milliseconds;    /* 0 until it is chosen. */
    struct journal_writer *writer; /* NULL while we only forward. */

    struct table *tables; /* By Slurm's id. */
    size_t table_capacity;
    struct journal_attribute facts[MOST_FACTS];
    size_t fact_count;
    _Atomic int64_t *task_facts; /* Shared with the tasks until they exec. It may be NULL. */

    /* Here, to keep them off the stacks of Slurm's threads. */
    struct slurm_table new_table;
    uint64_t row[SLURM_MOST_FIELDS];
} recording;

void recording_complain(const char *what, int cause)
{
    if (!atomic_flag_test_and_set(&has_complained))
        host_log(LOG_AS_ERROR, what, cause);
}

/* This recurs in every job and no user can fix it, so it goes only to the node's log. */
static void note_changed_slurm(const char *what)
{
    if (!atomic_flag_test_and_set(&has_complained))
        host_log(LOG_AS_NOTICE, what, 0);
}

static void take_lock(void)
{
    if (!is_forked_child)
        pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    if (!is_forked_child)
        pthread_mutex_unlock(&lock);
}

static void forget_in_child(void)
{
    is_forked_child = true;
    if (recording.writer)
        journal_writer_disown(recording.writer);
    recording.writer = NULL;
    recording.has_file = false;
}

static const struct journal_attribute *find_fact(const char *name)
{
    for (size_t i = 0; i < recording.fact_count; i++)
        if (strcmp(recording.facts[i].name, name) == 0)
            return &recording.facts[i];
    return NULL;
}

static void keep_fact(const struct journal_attribute *fact)
{
    /* Each task sends the same facts, and a site may have listed the recorder twice. */
    if (recording.fact_count == MOST_FACTS || find_fact(fact->name))
        return;
    struct journal_attribute *const kept = &recording.facts[recording.fact_count];
    *kept = *fact;
    kept->text = fact->text ? strdup(fact->text) : NULL;
    if (fact->text && !kept->text) {
        recording_complain("cannot keep the job's facts", errno);
        return;
    }
    recording.fact_count++;
    if (recording.writer)
        journal_writer_add_attribute(recording.writer, kept);
}

static void keep_number(const char *name, int64_t number)
{
    keep_fact(&(struct journal_attribute){name, JOURNAL_INT64, number, NULL});
}

static void expect_task_facts(void)
{
    void *const shared = mmap(NULL, TASK_FACT_COUNT * sizeof *recording.task_facts,
                              PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        recording_complain("cannot keep the job's facts", errno);
    else
        recording.task_facts = shared;
}

static void receive_task_facts(void)
{
    static const char *const names[TASK_FACT_COUNT] = {
        [FACT_JOB_START_TIME] = "Job Start Time",
        [FACT_JOB_END_TIME] = JOB_END_ATTRIBUTE,
        [FACT_RESTART_COUNT] = "Restart Count",
    };
    for (size_t i = 0; recording.task_facts && i < TASK_FACT_COUNT; i++) {
        const int64_t number = atomic_exchange(&recording.task_facts[i], 0);
        if (number > 0)
            keep_number(names[i], number);
    }
}

static void choose_interval(const char *seconds)
{
    if (!parse_sync_seconds(seconds, &recording.sync_milliseconds))
        host_log(LOG_AS_NOTICE, "ignoring a sync interval that is not " SYNC_RANGE, 0);
}

static void start_journal(uint32_t slurm_version)
{
    const char *const seconds = getenv(SYNC_VARIABLE);
    if (recording.sync_milliseconds == 0 && seconds)
        choose_interval(seconds);
    if (recording.sync_milliseconds == 0)
        recording.sync_milliseconds = DEFAULT_SYNC_MILLISECONDS;
    const struct pid_scope scope = own_pid_scope();
    const struct journal_step step = {
        .file_name = basename(recording.file.path),
        .start_time = recording.start_time,
        .slurm_version = slurm_version,
        .pid = (uint32_t)getpid(),
        .pid_namespace = scope.pid_namespace,
        .boot_id = scope.boot_id,
    };

    struct journal_place place;
    errno = ENAMETOOLONG;
    if (!journal_name_format(step.file_name, step.start_time, place.name) ||
        !user_folder_create(&recording.file, &place)) {
        recording_complain("cannot create the journal", errno);
        return;
    }
    recording.writer = journal_writer_start(&place, &step, recording.file.attributes,
                                            SLURM_ATTRIBUTE_COUNT, recording_complain);
    if (!recording.writer)
        return;
    journal_writer_set_interval(recording.writer, recording.sync_milliseconds);
    for (size_t i = 0; i < recording.fact_count; i++)
        journal_writer_add_attribute(recording.writer, &recording.facts[i]);
}

static void begin(const struct slurm_plugin *slurm, time_t called_at)
{
    const enum slurm_file_status status = slurm_file_find(slurm->library, &recording.file);
    if (status == SLURM_FILE_NONE)
        return;
    if (status == SLURM_FILE_STRANGE ||
        !find_start_time(recording.file.start_time, called_at, time(NULL), &recording.start_time)) {
        note_changed_slurm("keeping no journal, since Slurm's node-step file is not as expected");
        return;
    }
    const int cause = pthread_atfork(NULL, NULL, forget_in_child);
    if (cause != 0) {
        recording_complain("cannot start the journal", cause);
        return;
    }
    recording.has_file = true;
    /* Slurm lets tasks inherit this descriptor, if a node's series has begun before they do. */
    fcntl(recording.file.descriptor, F_SETFD, FD_CLOEXEC);
    keep_number("Step Start Time", recording.start_time);
    expect_task_facts();
    start_journal(slurm->version);
    step_meter_start();
}

int recording_start(const struct slurm_plugin *slurm, void *step)
{
    take_lock();
    const time_t called_at = time(NULL);
    const int answer = slurm->node_step_start(step);
    if (answer == 0 && !recording.has_file)
        begin(slurm, called_at);
    release_lock();
    return answer;
}

int64_t recording_add_group(const struct slurm_plugin *slurm, const char *name)
{
    take_lock();
    const int64_t id = slurm->create_group(name);
    release_lock();
    return id;
}

static bool make_room_for_table(size_t id)
{
    if (id < recording.table_capacity)
        return true;
    const size_t capacity = 2 * id + 16;
    struct table *const tables = reallocarray(recording.tables, capacity, sizeof *tables);
    if (!tables)
        return false;
    for (size_t i = recording.table_capacity; i < capacity; i++)
        tables[i] = (struct table){0};
    recording.tables = tables;
    recording.table_capacity = capacity;
    return true;
}

static void journal_table(size_t id, const char *name, int64_t parent)
{
    struct slurm_table *const made = &recording.new_table;
    if (!slurm_file_describe_table(&recording.file, parent, name, made) ||
        made->field_count < TIME_FIELD_COUNT) {
        note_changed_slurm("the journal lacks a table of an unknown form");
        return;
    }
    if (!make_room_for_table(id) || !(recording.tables[id].unchecked_path = strdup(made->path))) {
        recording_complain("the journal lacks a table", errno);
        return;
    }
    const struct journal_table table = {made->path, made->fields, made->field_count, 0};
    journal_writer_add_table(recording.writer, &table, &recording.tables[id].encoded);
}

int recording_add_table(const struct slurm_plugin *slurm, const char *name, int64_t parent,
                        void *fields)
{
    take_lock();
    const int id = slurm->create_dataset(name, parent, fields);
    if (recording.writer && id >= 0)
        journal_table((size_t)id, name, parent);
    release_lock();
    return id;
}

/*
 * A sensor's reading can be older than the step. C leaves open what a negative double becomes, and
 * processors differ, so this must be the very conversion that Slurm makes.
 */
__attribute__((no_sanitize("float-cast-overflow"))) static uint64_t elapsed_time(time_t time)
{
    return (uint64_t)difftime(time, recording.start_time);
}

static bool first_row_agrees(struct table *table)
{
    const bool agrees = slurm_file_has_only_row(&recording.file, table->unchecked_path,
                                                recording.row, table->encoded.field_count);
    free(table->unchecked_path);
    table->unchecked_path = NULL;
    if (!agrees) {
        note_changed_slurm("the journal lacks rows that Slurm stores in an unknown way");
        table->encoded.field_count = 0;
    }
    return agrees;
}

/* Returns false for a row that the journal cannot have. */
static bool make_row(struct table *table, const void *values, time_t time, bool slurm_stored_it)
{
    if (table->encoded.field_count == 0)
        return false;
    recording.row[0] = elapsed_time(time);
    recording.row[1] = (uint64_t)time;
    memcpy(recording.row + TIME_FIELD_COUNT, values,
           sizeof *recording.row * (table->encoded.field_count - TIME_FIELD_COUNT));
    return !table->unchecked_path || !slurm_stored_it || first_row_agrees(table);
}

static void journal_row(size_t id, const void *values, time_t time, bool slurm_stored_it)
{
    const bool is_made = id < recording.table_capacity &&
                         make_row(&recording.tables[id], values, time, slurm_stored_it);
    journal_writer_add_row(recording.writer, is_made ? &recording.tables[id].encoded : NULL,
                           recording.row);
}

int recording_add_row(const struct slurm_plugin *slurm, int table, void *row, time_t time)
{
    take_lock();
    const int answer = slurm->add_sample_data(table, row, time);
    if (recording.writer && table >= 0) {
        recording.file_lacks_rows |= answer != 0;
        receive_task_facts();
        journal_row((size_t)table, row, time, answer == 0);
    }
    release_lock();
    return answer;
}

static void keep_measurements(void)
{
    const struct step_measurements found = step_meter_finish();
    if (found.peak_memory >= 0)
        keep_number(PEAK_MEMORY_ATTRIBUTE, found.peak_memory);
    if (found.cpu_microseconds >= 0)
        keep_number(CPU_TIME_ATTRIBUTE, found.cpu_microseconds);
    if (found.state != END_UNKNOWN)
        keep_fact(&(struct journal_attribute){END_STATE_ATTRIBUTE, JOURNAL_TEXT, 0,
                                              end_state_name(found.state)});
}

/*
 * The facts go in last, so that while the step runs, Slurm's file is just as without the recorder.
 */
static void prepare_for_closing(void)
{
    receive_task_facts();
    keep_measurements();
    for (size_t i = 0; i < recording.fact_count; i++)
        if (!slurm_file_add_attribute(&recording.file, &recording.facts[i]))
            recording_complain("cannot add the job's facts to Slurm's file", 0);
    if (!slurm_file_flush(&recording.file)) {
        recording.file_lacks_rows = true;
        slurm_file_abandon(&recording.file);
    }
}

/*
 * If Slurm's file has every row and so can replace the journal, returns a descriptor of it that
 * stays open after Slurm closes its own.
 */
static int hold_whole_file(void)
{
    if (recording.file_lacks_rows) {
        recording_complain("the journal stays, since Slurm could not write its own file", 0);
        return -1;
    }
    if (!user_folder_holds(&recording.file)) {
        recording_complain("the journal stays, since Slurm's own file has been removed", 0);
        return -1;
    }
    const int descriptor = fcntl(recording.file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        recording_complain("the journal stays, since Slurm's file cannot be synced", errno);
    return descriptor;
}

int recording_end(const struct slurm_plugin *slurm)
{
    take_lock();
    struct journal_writer *const writer = recording.writer;
    if (recording.has_file)
        prepare_for_closing();
    const int successor = writer ? hold_whole_file() : -1;
    const int answer = slurm->node_step_end();
    recording.has_file = false;
    recording.writer = NULL;
    release_lock();

    /* Our descriptor shares HDF5's lock, which would otherwise keep readers out during the sync. */
    if (successor >= 0)
        flock(successor, LOCK_UN);
    if (writer)
        journal_writer_finish(writer, successor, END_PATIENCE_MILLISECONDS);
    return answer;
}

void recording_end_if_open(const struct slurm_plugin *slurm)
{
    if (recording.has_file)
        recording_end(slurm);
}

void recording_add_fact(const struct journal_attribute *fact)
{
    take_lock();
    keep_fact(fact);
    release_lock();
}

void recording_add_task_exit(int status)
{
    take_lock();
    receive_task_facts();
    const struct journal_attribute *const limit = find_fact(JOB_END_ATTRIBUTE);
    step_meter_add_task(status, limit ? limit->number : 0);
    release_lock();
}

void recording_send_fact(enum task_fact fact, int64_t number)
{
    if (recording.task_facts)
        recording.task_facts[fact] = number;
}

void recording_set_interval(const char *seconds)
{
    take_lock();
    choose_interval(seconds);
    if (recording.writer)
        journal_writer_set_interval(recording.writer, recording.sync_milliseconds);
    release_lock();
}
