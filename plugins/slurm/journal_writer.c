#include "plugins/slurm/journal_writer.h"

#include "plugins/slurm/site.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Each buffer takes about 2,500 rows of a task. Pages that are never filled cost no memory. */
#define BUFFER_SIZE (320U << 10)
/*
 * Rows may fill only this much. The rest is kept for tables and attributes, whose loss costs more.
 */
#define ROW_LIMIT (256U << 10)
/* Once a buffer holds this much, the thread writes it without waiting for the interval. */
#define URGENT_SIZE (64U << 10)

struct journal_writer {
    struct journal_place place;
    journal_complaint *complain;
    pthread_t thread;

    pthread_mutex_t lock; /* Never held during I/O. It guards this group. */
    pthread_cond_t changed;
    struct journal_encoder encoder;
    uint64_t lost_rows; /* Not yet recorded. */
    uint32_t interval;
    bool is_ending, is_cut_short, is_done;
    int successor;

    /* The thread's own: bytes that belong at `batch_offset`, and are not yet safely there. */
    uint8_t *batch;
    size_t batch_size;
    uint64_t batch_offset;

    uint8_t *buffers;
};

static struct timespec time_after(struct timespec time, uint32_t milliseconds)
{
    const int64_t nanoseconds = time.tv_nsec + (int64_t)milliseconds * 1000000;
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static struct timespec now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time;
}

/* Returns false once the deadline has passed. */
static bool wait_until(struct journal_writer *writer, struct timespec deadline)
{
    return pthread_cond_timedwait(&writer->changed, &writer->lock, &deadline) == 0;
}

static bool write_at(int file, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(file, bytes + done, size - done, (off_t)(offset + done)));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

/*
 * A batch that fails is kept, and later written again whole: the same bytes at the same place. A
 * failed sync may have dropped any of them, and a full disk may have room again by then.
 */
static bool store_batch(struct journal_writer *writer)
{
    if (writer->batch_size == 0)
        return true;
    if (!write_at(writer->place.file, writer->batch, writer->batch_size, writer->batch_offset) ||
        fdatasync(writer->place.file) != 0) {
        writer->complain("cannot write the journal", errno);
        return false;
    }
    writer->batch_offset += writer->batch_size;
    writer->batch_size = 0;
    return true;
}

/* Stores all that has been added so far. */
static bool store_records(struct journal_writer *writer)
{
    if (!store_batch(writer))
        return false;
    pthread_mutex_lock(&writer->lock);
    const uint64_t lost_rows = writer->lost_rows;
    if (lost_rows > 0 && encode_lost(&writer->encoder, lost_rows))
        writer->lost_rows = 0;
    uint8_t *const empty = writer->batch;
    writer->batch = writer->encoder.bytes;
    writer->batch_size = writer->encoder.size;
    writer->encoder.bytes = empty;
    writer->encoder.size = 0;
    pthread_mutex_unlock(&writer->lock);
    if (lost_rows > 0)
        writer->complain("the journal lacks rows that came faster than it could be written", 0);
    return store_batch(writer);
}

/* Returns false when the journal is to end. */
static bool await_turn(struct journal_writer *writer, struct timespec last_turn, bool is_failing)
{
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_ending && (is_failing || writer->encoder.size < URGENT_SIZE) &&
           wait_until(writer, time_after(last_turn, writer->interval)))
        continue;
    const bool goes_on = !writer->is_ending;
    pthread_mutex_unlock(&writer->lock);
    return goes_on;
}

static void conclude(struct journal_writer *writer)
{
    if (writer->successor >= 0) {
        if (fsync(writer->successor) != 0)
            writer->complain("the journal stays, since Slurm's file cannot be synced", errno);
        else if (user_folder_remove(&writer->place) || errno == ENOENT)
            return;
        else
            writer->complain("cannot remove the journal", errno);
    }
    /* Twice, since the count of lost rows may not have fitted into a full buffer. */
    for (int i = 0; i < 2; i++)
        if (!store_records(writer))
            return;
    if (!writer->is_cut_short && encode_end(&writer->encoder, time(NULL)))
        store_records(writer);
}

static void *run_thread(void *argument)
{
    struct journal_writer *const writer = argument;
    bool is_failing = false;
    for (struct timespec turn = now(); await_turn(writer, turn, is_failing);) {
        turn = now();
        is_failing = !store_records(writer);
    }
    conclude(writer);
    /* Closing may wait for a network file system, too. */
    journal_writer_disown(writer);
    pthread_mutex_lock(&writer->lock);
    writer->is_done = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

/* The thread blocks all signals: they are the host's, and SIGXFSZ would end the process. */
static bool start_thread(struct journal_writer *writer)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int cause = pthread_create(&writer->thread, NULL, run_thread, writer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return cause == 0;
}

/*
 * This is not synced, so that a step does not wait for the disk before it starts. The bytes stay in
 * the buffer, and the first batch repeats them.
 */
static bool write_beginning(struct journal_writer *writer, const struct journal_step *step,
                            const struct journal_attribute *attributes, size_t attribute_count)
{
    struct journal_encoder *const encoder = &writer->encoder;
    bool fits = encode_step(encoder, step);
    for (size_t i = 0; fits && i < attribute_count; i++)
        fits = encode_attribute(encoder, &attributes[i]);
    errno = EOVERFLOW;
    return fits && write_at(writer->place.file, encoder->bytes, encoder->size, 0);
}

struct journal_writer *journal_writer_start(const struct journal_place *place,
                                            const struct journal_step *step,
                                            const struct journal_attribute *attributes,
                                            size_t attribute_count, journal_complaint *complain)
{
    struct journal_writer *const writer = malloc(sizeof *writer);
    uint8_t *const buffers = malloc(2 * BUFFER_SIZE);
    if (writer && buffers) {
        *writer = (struct journal_writer){
            .place = *place,
            .complain = complain,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .encoder = {.bytes = buffers, .capacity = BUFFER_SIZE},
            .interval = DEFAULT_SYNC_MILLISECONDS,
            .successor = -1,
            .batch = buffers + BUFFER_SIZE,
            .buffers = buffers,
        };
        if (write_beginning(writer, step, attributes, attribute_count) && start_thread(writer))
            return writer;
    }
    complain("cannot start the journal", errno);
    close(place->file);
    user_folder_remove(place);
    close(place->folder);
    free(buffers);
    free(writer);
    return NULL;
}

void journal_writer_set_interval(struct journal_writer *writer, uint32_t milliseconds)
{
    pthread_mutex_lock(&writer->lock);
    writer->interval = milliseconds;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

void journal_writer_add_attribute(struct journal_writer *writer,
                                  const struct journal_attribute *attribute)
{
    pthread_mutex_lock(&writer->lock);
    const bool added = encode_attribute(&writer->encoder, attribute);
    pthread_mutex_unlock(&writer->lock);
    if (!added)
        writer->complain("the journal has no room for an attribute", 0);
}

void journal_writer_add_interim(struct journal_writer *writer,
                                const struct journal_attribute *attribute)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->encoder.size < URGENT_SIZE)
        encode_interim(&writer->encoder, attribute);
    pthread_mutex_unlock(&writer->lock);
}

/* Call it with the lock held, after adding to a buffer that had `size_before` bytes. */
static void hurry_if_filling(struct journal_writer *writer, size_t size_before)
{
    if (size_before < URGENT_SIZE && writer->encoder.size >= URGENT_SIZE)
        pthread_cond_broadcast(&writer->changed);
}

bool journal_writer_add_table(struct journal_writer *writer, const struct journal_table *table,
                              struct encoded_table *encoded)
{
    pthread_mutex_lock(&writer->lock);
    const size_t size = writer->encoder.size;
    const bool added = encode_table(&writer->encoder, table, encoded);
    hurry_if_filling(writer, size);
    pthread_mutex_unlock(&writer->lock);
    if (!added)
        writer->complain("the journal has no room for a table", 0);
    return added;
}

void journal_writer_add_row(struct journal_writer *writer, struct encoded_table *table,
                            const void *row)
{
    pthread_mutex_lock(&writer->lock);
    const size_t size = writer->encoder.size;
    if (!table || size >= ROW_LIMIT || !encode_row(&writer->encoder, table, row))
        writer->lost_rows++;
    hurry_if_filling(writer, size);
    pthread_mutex_unlock(&writer->lock);
}

void journal_writer_cut_short(struct journal_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->is_cut_short = true;
    pthread_mutex_unlock(&writer->lock);
}

void journal_writer_finish(struct journal_writer *writer, int successor, uint32_t patience)
{
    const struct timespec deadline = time_after(now(), patience);
    pthread_mutex_lock(&writer->lock);
    writer->successor = successor;
    writer->is_ending = true;
    pthread_cond_broadcast(&writer->changed);
    while (!writer->is_done && wait_until(writer, deadline))
        continue;
    const bool is_done = writer->is_done;
    pthread_mutex_unlock(&writer->lock);
    if (!is_done) {
        writer->complain("the journal may stay, since the file system does not answer", 0);
        pthread_detach(writer->thread);
        return;
    }
    pthread_join(writer->thread, NULL);
    pthread_cond_destroy(&writer->changed);
    free(writer->buffers);
    free(writer);
}

void journal_writer_disown(const struct journal_writer *writer)
{
    close(writer->place.file);
    close(writer->place.folder);
    if (writer->successor >= 0)
        close(writer->successor);
}
