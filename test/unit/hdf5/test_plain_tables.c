/* The short cut against libhdf5, on a file that Slurm wrote, whole and with each byte damaged. */
#include "h5tools/base/memory.h"
#include "h5tools/hdf5/plain_tables.h"
#include "test/unit/suite.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SAMPLE "data/root/12_0_node1.h5"
#define ROW_BYTES 80U
#define MOST_ROWS 100U

struct sample {
    struct plain_tables *tables;
    int copy;
    off_t size;
    hobj_ref_t address;
    uint64_t rows;
    uint8_t values[MOST_ROWS * ROW_BYTES];
};

static void open_sample(struct sample *sample)
{
    const int original = open(SAMPLE, O_RDONLY);
    sample->copy = memfd_create("sample", 0);
    sample->size = sendfile(sample->copy, original, NULL, INT32_MAX);
    close(original);
    sample->tables = plain_tables_create();
    CU_ASSERT_FATAL(sample->size > 0 && sample->tables);

    const hid_t file = H5Fopen(SAMPLE, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, "node1/Tasks/9", H5P_DEFAULT);
    const hid_t type = H5Dget_type(dataset);
    const hid_t space = H5Dget_space(dataset);
    sample->rows = (uint64_t)H5Sget_simple_extent_npoints(space);
    CU_ASSERT_FATAL(sample->rows > 20 && sample->rows <= MOST_ROWS);
    CU_ASSERT(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, sample->values) >= 0);
    hobj_ref_t first;
    struct plain_table table;
    CU_ASSERT(H5Rcreate(&first, file, "node1/Tasks/0", H5R_OBJECT, -1) >= 0);
    CU_ASSERT(H5Rcreate(&sample->address, dataset, ".", H5R_OBJECT, -1) >= 0);
    plain_tables_use_file(sample->tables, sample->copy);
    CU_ASSERT(!plain_tables_start(sample->tables, first, &table));
    plain_tables_learn(sample->tables, type, TABLE_UNFILTERED);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void close_sample(struct sample *sample)
{
    plain_tables_destroy(sample->tables);
    close(sample->copy);
}

static void any_range_of_rows_is_what_libhdf5_reads(void)
{
    struct sample sample;
    struct plain_table table;
    struct error error;
    uint8_t rows[sizeof sample.values];
    open_sample(&sample);
    CU_ASSERT_FATAL(plain_tables_start(sample.tables, sample.address, &table));
    CU_ASSERT_EQUAL(table.rows, sample.rows);
    for (size_t first = 0; first < sample.rows; first++)
        for (size_t count = 1; first + count <= sample.rows; count++)
            CU_ASSERT(plain_tables_read(sample.tables, first, count, rows, &error) &&
                      memcmp(rows, sample.values + first * ROW_BYTES, count * ROW_BYTES) == 0);
    close_sample(&sample);
}

/* The format has no checksum for a table's length, so only the rows that it had can be judged. */
static void damage_never_gives_wrong_rows(void)
{
    struct sample sample;
    struct error error;
    uint8_t rows[sizeof sample.values];
    size_t declined = 0, refused = 0;
    uint64_t seed = 1;
    open_sample(&sample);
    uint8_t *const bytes =
        mmap(NULL, (size_t)sample.size, PROT_READ | PROT_WRITE, MAP_SHARED, sample.copy, 0);
    CU_ASSERT_FATAL(bytes != MAP_FAILED);
    for (off_t at = 0; at < sample.size; at++) {
        const uint8_t flip = (uint8_t)(1U << next_random(&seed) % 8);
        struct plain_table table;
        bytes[at] ^= flip;
        plain_tables_use_file(sample.tables, sample.copy);
        if (!plain_tables_start(sample.tables, sample.address, &table))
            declined++;
        else if (!plain_tables_read(sample.tables, 0, sample.rows, rows, &error))
            refused++;
        else
            CU_ASSERT(memcmp(rows, sample.values, sample.rows * ROW_BYTES) == 0);
        bytes[at] ^= flip;
    }
    CU_ASSERT(declined > 500 && refused >= sample.rows * ROW_BYTES);
    munmap(bytes, (size_t)sample.size);
    close_sample(&sample);
}

CU_TestInfo suite_tests[] = {
    TEST(any_range_of_rows_is_what_libhdf5_reads),
    TEST(damage_never_gives_wrong_rows),
    CU_TEST_INFO_NULL,
};
