/* The journal's encoder and reader. Each value follows from its place, so any can be checked. */
#include "plugins/slurm/journal_encode.h"
#include "test/unit/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_TABLES 200
#define MOST_FIELDS 3
#define SMALL_ROWS 60

static struct {
    int file;
    char path[32];
    uint8_t bytes[1 << 16];
    struct journal_encoder encoder;
    struct encoded_table tables[MOST_TABLES];
    uint64_t row_counts[MOST_TABLES];
} sample;

static uint64_t value_at(size_t table, uint64_t row, size_t field)
{
    return (row * 1000 + table * 4 + field + 1) * 0x9e3779b97f4a7c15U;
}

static void begin(void)
{
    memset(&sample, 0, sizeof sample);
    sample.file = memfd_create("journal", 0);
    snprintf(sample.path, sizeof sample.path, "/proc/self/fd/%d", sample.file);
    sample.encoder.bytes = sample.bytes;
    sample.encoder.capacity = sizeof sample.bytes;
    const struct journal_step step = {.file_name = "7_0_n1.h5", .start_time = 99, .boot_id = ""};
    CU_ASSERT(encode_step(&sample.encoder, &step));
}

static void store(void)
{
    CU_ASSERT_EQUAL(write(sample.file, sample.bytes, sample.encoder.size),
                    (ssize_t)sample.encoder.size);
    sample.encoder.size = 0;
}

static void add_row(size_t table)
{
    static const struct journal_field fields[MOST_FIELDS] = {
        {"a", JOURNAL_UINT64}, {"b", JOURNAL_DOUBLE}, {"c", JOURNAL_UINT64}};
    if (sample.encoder.size > sizeof sample.bytes / 2)
        store();
    char path[32];
    if (sample.row_counts[table] == 0) {
        snprintf(path, sizeof path, "Tasks/%zu", table);
        const struct journal_table shape = {path, fields, 1 + table % MOST_FIELDS, 0};
        CU_ASSERT(encode_table(&sample.encoder, &shape, &sample.tables[table]));
    }
    uint64_t row[MOST_FIELDS];
    for (size_t i = 0; i < MOST_FIELDS; i++)
        row[i] = value_at(table, sample.row_counts[table], i);
    sample.row_counts[table]++;
    if (!encode_row(&sample.encoder, &sample.tables[table], row))
        CU_FAIL("no room for a row");
}

/* Reads as far as it can, and expects to stop with `last_status`. */
static uint64_t count_rows_until(struct journal *journal, enum journal_status last_status)
{
    uint64_t counts[MOST_TABLES] = {0}, total = 0, wrong = 0;
    size_t table;
    const uint64_t *row;
    enum journal_status status;
    for (; (status = journal_next_row(journal, &table, &row)) == JOURNAL_OK; total++) {
        for (size_t i = 0; i < journal_contents(journal)->tables[table].field_count; i++)
            wrong += row[i] != value_at(table, counts[table], i);
        counts[table]++;
    }
    CU_ASSERT(wrong == 0 && status == last_status);
    return total;
}

static uint64_t count_right_rows(struct journal *journal)
{
    return count_rows_until(journal, JOURNAL_END);
}

/* The offsets at which the step's record and each row's end. */
static size_t step_end, row_ends[SMALL_ROWS], small_size;

static void write_small(void)
{
    begin();
    step_end = sample.encoder.size;
    CU_ASSERT(encode_attribute(&sample.encoder,
                               &(struct journal_attribute){"Node Name", JOURNAL_TEXT, 0, "n1"}));
    for (size_t i = 0; i < SMALL_ROWS; i++) {
        add_row(i % 3);
        row_ends[i] = sample.encoder.size;
    }
    CU_ASSERT(encode_lost(&sample.encoder, 5) && encode_end(&sample.encoder, 100));
    small_size = sample.encoder.size;
    store();
}

static uint64_t rows_within(size_t size)
{
    uint64_t count = 0;
    while (count < SMALL_ROWS && row_ends[count] <= size)
        count++;
    return count;
}

static void a_journal_cut_at_any_byte_reads_as_a_prefix(void)
{
    write_small();
    for (size_t size = small_size + 1; size-- > 0;) {
        CU_ASSERT_EQUAL(ftruncate(sample.file, (off_t)size), 0);
        struct journal *journal;
        CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal),
                              size < step_end ? JOURNAL_ERROR_EMPTY : JOURNAL_OK);
        if (!journal)
            continue;
        const struct journal_contents *const contents = journal_contents(journal);
        CU_ASSERT_EQUAL(count_right_rows(journal), rows_within(size));
        CU_ASSERT_EQUAL(contents->tail,
                        contents->sound_bytes == size ? JOURNAL_TAIL_NONE : JOURNAL_TAIL_TORN);
        CU_ASSERT_EQUAL(journal_is_final(journal), size == small_size);
        journal_close(journal);
    }
    close(sample.file);
}

static void zeros_from_any_byte_on_are_a_torn_tail(void)
{
    write_small();
    for (size_t size = small_size; size >= step_end; size--) {
        CU_ASSERT(ftruncate(sample.file, (off_t)size) == 0 && ftruncate(sample.file, 8192) == 0);
        size_t unchanged = size;
        while (unchanged < small_size && sample.bytes[unchanged] == 0)
            unchanged++;
        struct journal *journal;
        CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal), JOURNAL_OK);
        CU_ASSERT_EQUAL(count_right_rows(journal), rows_within(unchanged));
        CU_ASSERT_EQUAL(journal_contents(journal)->tail, JOURNAL_TAIL_TORN);
        journal_close(journal);
    }
    close(sample.file);
}

static void a_huge_hole_is_damage_and_costs_no_row(void)
{
    write_small();
    struct journal *journal;
    const off_t rows_end = (off_t)row_ends[SMALL_ROWS - 1], huge = (off_t)15 << 40;
    const off_t holes[] = {16 << 20, 17 << 20, huge};
    for (size_t i = 0; i < sizeof holes / sizeof *holes; i++) {
        CU_ASSERT(ftruncate(sample.file, rows_end) == 0 &&
                  ftruncate(sample.file, rows_end + holes[i]) == 0);
        CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal), JOURNAL_OK);
        CU_ASSERT_EQUAL(count_right_rows(journal), SMALL_ROWS);
        CU_ASSERT_EQUAL(journal_contents(journal)->tail,
                        i == 0 ? JOURNAL_TAIL_TORN : JOURNAL_TAIL_DAMAGED);
        journal_close(journal);
    }
    CU_ASSERT(ftruncate(sample.file, 0) == 0 && ftruncate(sample.file, huge) == 0);
    CU_ASSERT_EQUAL(journal_open(sample.path, &journal), JOURNAL_ERROR_NOT_A_JOURNAL);
    close(sample.file);
}

static void flip(size_t offset, unsigned bit)
{
    sample.bytes[offset] ^= (uint8_t)(1U << bit);
    CU_ASSERT_EQUAL(pwrite(sample.file, &sample.bytes[offset], 1, (off_t)offset), 1);
}

static void a_flipped_bit_is_damage_and_gives_no_wrong_row(void)
{
    write_small();
    for (size_t offset = 0; offset < row_ends[SMALL_ROWS - 1]; offset++) {
        flip(offset, offset % 8);
        struct journal *journal;
        const enum journal_status status = journal_open(sample.path, &journal);
        CU_ASSERT_EQUAL(status == JOURNAL_OK, offset >= step_end);
        CU_ASSERT_NOT_EQUAL(status, JOURNAL_ERROR_EMPTY);
        if (journal) {
            CU_ASSERT_EQUAL(count_right_rows(journal), rows_within(offset));
            CU_ASSERT_EQUAL(journal_contents(journal)->tail, JOURNAL_TAIL_DAMAGED);
        }
        journal_close(journal);
        flip(offset, offset % 8);
    }
    close(sample.file);
}

static void a_long_journal_of_dense_and_sparse_tables_is_right(void)
{
    begin();
    for (size_t i = 0; i < 120000; i++)
        add_row(i < MOST_TABLES ? i : i % 2 ? 0 : i / 2 % MOST_TABLES);
    store();
    struct journal *journal;
    CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal), JOURNAL_OK);
    for (size_t t = 0; t < MOST_TABLES; t++)
        CU_ASSERT_EQUAL(journal_contents(journal)->tables[t].row_count, sample.row_counts[t]);
    CU_ASSERT_EQUAL(count_right_rows(journal), 120000);
    journal_close(journal);
    close(sample.file);
}

static void a_journal_is_read_as_of_its_opening(void)
{
    begin();
    for (size_t i = 0; i < 20000; i++)
        add_row(0);
    store();
    struct journal *journal;
    CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal), JOURNAL_OK);
    add_row(0);
    store();
    CU_ASSERT_EQUAL(count_right_rows(journal), 20000);
    journal_close(journal);

    CU_ASSERT_EQUAL_FATAL(journal_open(sample.path, &journal), JOURNAL_OK);
    CU_ASSERT_EQUAL(ftruncate(sample.file, 1000), 0);
    CU_ASSERT(count_rows_until(journal, JOURNAL_ERROR_CHANGED) < 100);
    journal_close(journal);
    close(sample.file);
}

static void names_lead_back_to_slurms_file(void)
{
    char text[JOURNAL_NAME_SIZE];
    struct journal_name name;
    CU_ASSERT(journal_name_format("7_batch_a.b_1.h5", 1700000000, text));
    CU_ASSERT_STRING_EQUAL(text, "journal.7_batch_a.b_1.1700000000");
    CU_ASSERT(journal_name_parse("a/journal.7_batch_a.b_1.1700000000", &name));
    CU_ASSERT_STRING_EQUAL(name.file_name, "7_batch_a.b_1.h5");
    CU_ASSERT_EQUAL(name.start_time, 1700000000);
    CU_ASSERT(!journal_name_format("7_0_a", 1, text));
    const char *const others[] = {"7_0_a.h5",       "journal.7_0_a",       "journal..1",
                                  "journal.7_0_a.", "journal.7_0_a.1.bak", "journal.7_0_a.1/x"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CU_ASSERT(!journal_name_parse(others[i], &name));
}

CU_TestInfo suite_tests[] = {
    TEST(a_journal_cut_at_any_byte_reads_as_a_prefix),
    TEST(zeros_from_any_byte_on_are_a_torn_tail),
    TEST(a_huge_hole_is_damage_and_costs_no_row),
    TEST(a_flipped_bit_is_damage_and_gives_no_wrong_row),
    TEST(a_long_journal_of_dense_and_sparse_tables_is_right),
    TEST(a_journal_is_read_as_of_its_opening),
    TEST(names_lead_back_to_slurms_file),
    CU_TEST_INFO_NULL,
};
