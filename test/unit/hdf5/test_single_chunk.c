/* The short cut to our own short tables, on files that libhdf5 writes here. */
#include "h5tools/hdf5/creation.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/plain_tables.h"
#include "test/unit/suite.h"

#include <h5prof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROWS 50U

enum oddity {
    USUAL,
    WITH_ATTRIBUTE,
    WITH_FILL_VALUE,
    WITH_LOSS,
    WITH_SECOND_FILTER,
    WITH_TWO_CHUNKS,
    WITH_ROOM_TO_GROW,
    WITH_SKIPPED_FILTER,
    NEVER_WRITTEN,
    OF_ANOTHER_TYPE,
    ODDITY_COUNT,
};

struct sample {
    struct plain_tables *tables;
    char path[64];
    int descriptor;
    hobj_ref_t address; /* Of the second table. The first has been learnt. */
    double values[ROWS];
};

static hid_t type_with(const char *field)
{
    const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(double));
    CU_ASSERT(H5Tinsert(type, field, 0, H5T_NATIVE_DOUBLE) >= 0);
    return type;
}

static hobj_ref_t write_table(hid_t file, const char *name, hid_t type, const double *values,
                              enum oddity oddity)
{
    const hsize_t rows = ROWS, start = 0, most = oddity == WITH_ROOM_TO_GROW ? 2 * ROWS : ROWS;
    const hsize_t chunk_rows = oddity == WITH_TWO_CHUNKS ? ROWS / 2 : most;
    SCOPED hid_t space = H5Screate_simple(1, &rows, &most);
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    CU_ASSERT(minimize_dataset_header(creation) >= 0 &&
              H5Pset_chunk(creation, 1, &chunk_rows) >= 0);
    CU_ASSERT((oddity == WITH_LOSS ? h5prof_set_tolerance(creation, H5PROF_GRID, 0.5)
                                   : h5prof_set_lossless(creation)) >= 0);
    CU_ASSERT(oddity != WITH_SECOND_FILTER || H5Pset_fletcher32(creation) >= 0);
    CU_ASSERT(oddity != WITH_FILL_VALUE || H5Pset_fill_value(creation, type, values) >= 0);
    SCOPED hid_t table = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (oddity == WITH_SKIPPED_FILTER)
        CU_ASSERT(H5Dwrite_chunk(table, H5P_DEFAULT, 1, &start, ROWS * sizeof *values, values) >= 0)
    else if (oddity != NEVER_WRITTEN)
        CU_ASSERT(H5Dwrite(table, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
    if (oddity == WITH_ATTRIBUTE)
        CU_ASSERT(H5Aclose(H5Acreate2(table, "note", type, space, H5P_DEFAULT, H5P_DEFAULT)) >= 0);
    hobj_ref_t address = 0;
    CU_ASSERT(H5Rcreate(&address, table, ".", H5R_OBJECT, -1) >= 0);
    return address;
}

static void open_sample(struct sample *sample, const char *field, enum oddity oddity)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++)
        sample->values[i] = (double)(next_random(&seed) % 1000);
    snprintf(sample->path, sizeof sample->path, P_tmpdir "/h5prof-test-XXXXXX");
    sample->descriptor = mkstemp(sample->path);
    CU_ASSERT_FATAL(sample->descriptor >= 0);
    CU_ASSERT(h5prof_register() >= 0);
    SCOPED hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t file = file_create(sample->path, creation, &(struct group_size){.links = 2}, 1U << 16);
    SCOPED hid_t type = type_with(field);
    SCOPED hid_t second_type = type_with(oddity == OF_ANOTHER_TYPE ? "Other" : field);
    const hobj_ref_t first = write_table(file, "0", type, sample->values, USUAL);
    sample->address = write_table(file, "1", second_type, sample->values, oddity);
    sample->tables = plain_tables_create();
    CU_ASSERT_FATAL(file_close(&file) >= 0 && sample->tables);

    struct plain_table table;
    CU_ASSERT(plain_tables_use_file(sample->tables, sample->descriptor));
    CU_ASSERT(!plain_tables_start(sample->tables, first, &table));
    plain_tables_learn(sample->tables, type, TABLE_PROF);
}

static void close_sample(struct sample *sample)
{
    plain_tables_destroy(sample->tables);
    close(sample->descriptor);
    unlink(sample->path);
}

static bool reads_back(const struct sample *sample, size_t first, size_t count)
{
    struct error error;
    uint8_t rows[sizeof sample->values];
    return plain_tables_read(sample->tables, first, count, rows, &error) &&
           memcmp(rows, (const void *)(sample->values + first), count * sizeof(double)) == 0;
}

/* The checksum takes twelve bytes at a time, and a header's length follows its field's name. */
static void headers_of_any_length_give_the_rows_written(void)
{
    char field[256] = "";
    for (size_t length = 1; length < sizeof field; length++) {
        struct sample sample;
        struct plain_table table;
        field[length - 1] = 'x';
        open_sample(&sample, field, USUAL);
        CU_ASSERT_FATAL(plain_tables_start(sample.tables, sample.address, &table));
        CU_ASSERT_EQUAL(table.rows, ROWS);
        CU_ASSERT(reads_back(&sample, 0, ROWS));
        CU_ASSERT(reads_back(&sample, length % (ROWS - 3), 3));
        close_sample(&sample);
    }
}

static void any_other_table_is_left_to_libhdf5(void)
{
    for (enum oddity oddity = USUAL; oddity < ODDITY_COUNT; oddity++) {
        struct sample sample;
        struct plain_table table;
        open_sample(&sample, "Power", oddity);
        CU_ASSERT_EQUAL(plain_tables_start(sample.tables, sample.address, &table), oddity == USUAL);
        close_sample(&sample);
    }
}

static void no_damaged_bit_changes_a_row_or_their_number(void)
{
    struct sample sample;
    struct error error;
    uint8_t rows[sizeof sample.values];
    size_t declined = 0, refused = 0;
    open_sample(&sample, "Power", USUAL);
    const size_t size = (size_t)lseek(sample.descriptor, 0, SEEK_END);
    uint8_t *const bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, sample.descriptor, 0);
    CU_ASSERT_FATAL(bytes != MAP_FAILED);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        struct plain_table table;
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        plain_tables_use_file(sample.tables, sample.descriptor);
        if (!plain_tables_start(sample.tables, sample.address, &table))
            declined++;
        else if (!plain_tables_read(sample.tables, 0, ROWS, rows, &error))
            refused++;
        else
            CU_ASSERT(table.rows == ROWS && reads_back(&sample, 0, ROWS));
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    /* The header has over 100 bytes, and the chunk needs over a byte for each row. */
    CU_ASSERT(declined / 8 > 100 && refused / 8 > ROWS);
    munmap(bytes, size);
    close_sample(&sample);
}

/* libhdf5 then saves a changed header in the image, and leaves the old one intact in its place. */
static void a_file_with_a_cache_image_is_left_to_libhdf5(void)
{
    struct sample sample;
    struct plain_table table;
    open_sample(&sample, "Power", USUAL);
    H5AC_cache_image_config_t image = {.version = H5AC__CURR_CACHE_IMAGE_CONFIG_VERSION,
                                       .generate_image = true,
                                       .entry_ageout = H5AC__CACHE_IMAGE__ENTRY_AGEOUT__NONE};
    SCOPED hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    CU_ASSERT(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST) >= 0 &&
              H5Pset_mdc_image_config(access, &image) >= 0);
    hid_t file = H5Fopen(sample.path, H5F_ACC_RDWR, access);
    hid_t dataset = H5Dopen2(file, "1", H5P_DEFAULT);
    SCOPED hid_t type = type_with("Power");
    sample.values[0] = 1.0 / 3;
    CU_ASSERT(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, sample.values) >= 0);
    handle_close(&dataset);
    CU_ASSERT(file_close(&file) >= 0);
    CU_ASSERT(!plain_tables_use_file(sample.tables, sample.descriptor));
    CU_ASSERT(!plain_tables_start(sample.tables, sample.address, &table));
    close_sample(&sample);
}

CU_TestInfo suite_tests[] = {
    TEST(headers_of_any_length_give_the_rows_written),
    TEST(any_other_table_is_left_to_libhdf5),
    TEST(no_damaged_bit_changes_a_row_or_their_number),
    TEST(a_file_with_a_cache_image_is_left_to_libhdf5),
    CU_TEST_INFO_NULL,
};
