/* The journal's writer, on a disk that hangs or fails: this program has its own sync calls. */
#include "plugins/slurm/journal_writer.h"
#include "test/unit/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define LONG_PATIENCE 60000

static atomic_bool disk_hangs, disk_fails;
static atomic_int syncs_begun, complaints;

int fsync(int fd)
{
    (void)fd;
    syncs_begun++;
    while (disk_hangs)
        usleep(1000);
    errno = EIO;
    return disk_fails ? -1 : 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

static void count_complaint(const char *what, int cause)
{
    (void)what, (void)cause;
    complaints++;
}

static char folder[32], path[64];
static struct encoded_table table;
static uint64_t rows_added;

static struct journal_writer *try_start(int access)
{
    syncs_begun = complaints = 0;
    rows_added = 0;
    snprintf(folder, sizeof folder, "/tmp/h5prof-test-XXXXXX");
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/journal", folder);
    const struct journal_place place = {open(folder, O_PATH),
                                        open(path, access | O_CREAT, 0600),
                                        "journal",
                                        {geteuid(), getegid()}};
    const struct journal_step step = {.file_name = "7_0_n1.h5", .boot_id = ""};
    return journal_writer_start(&place, &step, NULL, 0, count_complaint);
}

static struct journal_writer *start(void)
{
    static const struct journal_field field = {"Count", JOURNAL_UINT64};
    struct journal_writer *const writer = try_start(O_WRONLY);
    CU_ASSERT_PTR_NOT_NULL_FATAL(writer);
    CU_ASSERT(journal_writer_add_table(writer, &(struct journal_table){"T", &field, 1, 0}, &table));
    journal_writer_set_interval(writer, 5);
    return writer;
}

static void add_rows(struct journal_writer *writer, uint64_t count)
{
    for (const uint64_t end = rows_added + count; rows_added < end; rows_added++)
        journal_writer_add_row(writer, &table, &rows_added);
}

static void await(const atomic_int *counter)
{
    for (int i = 0; i < LONG_PATIENCE && *counter == 0; i++)
        usleep(1000);
    CU_ASSERT(*counter > 0);
}

/* Checks that the journal ended and accounts for every row, removes it, and gives the lost ones. */
static uint64_t count_lost_rows(void)
{
    struct journal *journal;
    CU_ASSERT_EQUAL_FATAL(journal_open(path, &journal), JOURNAL_OK);
    const struct journal_contents *const contents = journal_contents(journal);
    const uint64_t lost = contents->lost_rows, kept = contents->tables[0].row_count;
    CU_ASSERT(contents->has_ended && contents->tail == JOURNAL_TAIL_NONE);
    CU_ASSERT_EQUAL(kept + lost, rows_added);
    size_t id;
    const uint64_t *row;
    uint64_t in_order = 0;
    while (journal_next_row(journal, &id, &row) == JOURNAL_OK && *row == in_order)
        in_order++;
    CU_ASSERT(in_order == kept && kept > 0);
    journal_close(journal);
    CU_ASSERT(unlink(path) == 0 && rmdir(folder) == 0);
    return lost;
}

static void a_synced_successor_replaces_the_journal(void)
{
    struct journal_writer *const writer = start();
    add_rows(writer, 10);
    journal_writer_finish(writer, open(folder, O_RDONLY), LONG_PATIENCE);
    CU_ASSERT(rmdir(folder) == 0 && complaints == 0);
}

static void the_journal_stays_if_its_successor_cannot_be_synced(void)
{
    disk_fails = true;
    struct journal_writer *const writer = start();
    journal_writer_finish(writer, open(folder, O_RDONLY), LONG_PATIENCE);
    disk_fails = false;
    CU_ASSERT(unlink(path) == 0 && rmdir(folder) == 0 && complaints > 0);
}

static void a_hung_disk_holds_up_no_caller_and_lost_rows_are_counted(void)
{
    disk_hangs = true;
    struct journal_writer *const writer = start();
    await(&syncs_begun);
    add_rows(writer, 100000);
    disk_hangs = false;
    journal_writer_finish(writer, -1, LONG_PATIENCE);
    CU_ASSERT(count_lost_rows() > 0 && complaints > 0);
}

static void nothing_is_lost_to_a_disk_that_was_full_for_a_while(void)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    struct journal_writer *const writer = start();
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1001, before.rlim_max});
    add_rows(writer, 1000);
    await(&complaints);
    add_rows(writer, 1000);
    setrlimit(RLIMIT_FSIZE, &before);
    journal_writer_finish(writer, -1, LONG_PATIENCE);
    CU_ASSERT_EQUAL(count_lost_rows(), 0);
}

static void a_journal_that_cannot_start_leaves_no_file(void)
{
    CU_ASSERT_PTR_NULL(try_start(O_RDONLY));
    CU_ASSERT(rmdir(folder) == 0 && complaints == 1);
}

/* It must come first, before the C library has a thread's stack to use again. */
static void a_lack_of_memory_leaves_no_file(void)
{
#ifndef __SANITIZE_ADDRESS__
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, before.rlim_max});
    const struct journal_writer *const writer = try_start(O_WRONLY);
    setrlimit(RLIMIT_AS, &before);
    CU_ASSERT(!writer && rmdir(folder) == 0 && complaints == 1);
#endif
}

/* It must come last, since it leaves the thread hanging. */
static void a_hung_disk_does_not_keep_a_step_from_ending(void)
{
    disk_hangs = true;
    journal_writer_finish(start(), open("/", O_RDONLY), 10);
    CU_ASSERT(complaints == 1 && unlink(path) == 0 && rmdir(folder) == 0);
}

CU_TestInfo suite_tests[] = {
    TEST(a_lack_of_memory_leaves_no_file),
    TEST(a_synced_successor_replaces_the_journal),
    TEST(the_journal_stays_if_its_successor_cannot_be_synced),
    TEST(a_hung_disk_holds_up_no_caller_and_lost_rows_are_counted),
    TEST(nothing_is_lost_to_a_disk_that_was_full_for_a_while),
    TEST(a_journal_that_cannot_start_leaves_no_file),
    TEST(a_hung_disk_does_not_keep_a_step_from_ending),
    CU_TEST_INFO_NULL,
};
