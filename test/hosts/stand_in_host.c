/* Calls the plugin's callbacks as HDF5's pipeline does, but on the stand-in allocator. */
#include "test/hosts/stand_in_allocator.h"
#include "test/unit/suite.h"

#include <dlfcn.h>
#include <hdf5.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROWS 200
#define COLUMNS 8
#define VALUES (ROWS * COLUMNS)
#define RAW_SIZE (VALUES * sizeof(double))
#define MAX_ENCODED_SIZE (RAW_SIZE + 32)

enum content {
    SMOOTH,
    COUNTERS,
    ZEROS,
    NOISE,
    CONTENT_COUNT
};

/* One dataset's filter settings, and one chunk of it. */
struct trial {
    size_t cd_count;
    unsigned cd_values[16];
    double bound;
    double raw[VALUES];
    uint8_t encoded[MAX_ENCODED_SIZE];
    size_t encoded_size;
};

static const H5Z_class2_t *filter;

static void load_plugin(void)
{
    const void *(*get_info)(void);
    void *const plugin = dlopen(PLUGIN_FILE, RTLD_LAZY | RTLD_LOCAL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(plugin);
    *(void **)&get_info = dlsym(plugin, "H5PLget_plugin_info");
    filter = get_info();
    CU_ASSERT_FATAL(H5Zregister(filter) >= 0);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t run_set_local(struct trial *trial, unsigned mode)
{
    const hsize_t dims[] = {ROWS, COLUMNS};
    const unsigned given[] = {mode, 1, 2};
    const hid_t space = H5Screate_simple(2, dims, NULL), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(dcpl, 2, dims);
    H5Pset_filter(dcpl, filter->id, H5Z_FLAG_MANDATORY, mode ? 3 : 1, given);
    const herr_t result = filter->set_local(dcpl, H5T_NATIVE_DOUBLE, space);
    trial->cd_count = 16;
    trial->bound = mode ? 0.01 : 0;
    H5Pget_filter_by_id2(dcpl, filter->id, NULL, &trial->cd_count, trial->cd_values, 0, NULL, NULL);
    H5Pclose(dcpl);
    H5Sclose(space);
    return result;
}

/*
 * Runs the filter on `input` in a buffer with `spare` bytes beyond it, and checks what must hold
 * whether it succeeds or fails. Returns the size of the output, or 0.
 */
static size_t run_filter(const struct trial *trial, unsigned flags, const void *input, size_t size,
                         size_t spare, size_t allocations_allowed, void *output)
{
    size_t capacity = size + spare;
    void *buffer = H5allocate_memory(capacity, false);
    const void *const original = buffer;
    memcpy(buffer, input, size);

    stand_in_fail_after(allocations_allowed);
    const size_t result =
        filter->filter(flags, trial->cd_count, trial->cd_values, size, &capacity, &buffer);
    stand_in_stop_failing();

    CU_ASSERT_FATAL(result <= capacity && capacity <= stand_in_block_size(buffer));
    CU_ASSERT_FATAL(result <= (flags & H5Z_FLAG_REVERSE ? RAW_SIZE : MAX_ENCODED_SIZE));
    if (result == 0)
        CU_ASSERT(buffer == original && capacity == size + spare && !memcmp(buffer, input, size));
    memcpy(output, buffer, result);
    H5free_memory(buffer);
    CU_ASSERT_EQUAL(stand_in_live_blocks(), 0);
    H5Eclear2(H5E_DEFAULT);
    return result;
}

static void fill(double *values, enum content content)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < VALUES; i++) {
        const size_t row = i / COLUMNS, column = i % COLUMNS;
        const uint64_t random = next_random(&seed);
        values[i] = content == SMOOTH     ? 1e4 * sin((double)row / 40 + (double)column / 9)
                    : content == COUNTERS ? (double)(row * column + random % 4) / 100
                                          : 0;
        if (content == NOISE)
            memcpy(&values[i], &random, sizeof random);
    }
}

static bool decodes_within_bound(const struct trial *trial, const void *encoded, size_t size,
                                 unsigned flags, size_t spare)
{
    union {
        double real;
        uint64_t bits;
    } decoded[VALUES];
    if (run_filter(trial, flags | H5Z_FLAG_REVERSE, encoded, size, spare, SIZE_MAX, decoded) !=
        RAW_SIZE)
        return false;
    for (size_t i = 0; i < VALUES; i++) {
        uint64_t bits;
        memcpy(&bits, &trial->raw[i], sizeof bits);
        if (decoded[i].bits != bits &&
            !(trial->bound > 0 && fabs(decoded[i].real - trial->raw[i]) <= trial->bound))
            return false;
    }
    return true;
}

static void for_each_trial(void (*check)(const struct trial *trial))
{
    static struct trial trial;
    load_plugin();
    for (unsigned mode = 0; mode <= 2; mode++) {
        CU_ASSERT_FATAL(run_set_local(&trial, mode) >= 0);
        for (enum content content = SMOOTH; content < CONTENT_COUNT; content++) {
            fill(trial.raw, content);
            trial.encoded_size =
                run_filter(&trial, 0, trial.raw, RAW_SIZE, 0, SIZE_MAX, trial.encoded);
            CU_ASSERT_FATAL(trial.encoded_size > 0);
            check(&trial);
        }
    }
}

static void free_rejects_the_stand_in_memory(void)
{
    void *const memory = H5allocate_memory(100, false);
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        prctl(PR_SET_DUMPABLE, 0);
        free(memory);
        _exit(0);
    }
    int status = 0;
    CU_ASSERT(waitpid(child, &status, 0) == child && status != 0);
    H5free_memory(memory);
}

static void check_capacities_and_flags(const struct trial *trial)
{
    static const size_t spares[] = {0, 1, 16, 4 * RAW_SIZE};
    static const unsigned flags[] = {0, H5Z_FLAG_OPTIONAL, H5Z_FLAG_OPTIONAL | H5Z_FLAG_SKIP_EDC};
    uint8_t encoded[MAX_ENCODED_SIZE];
    for (size_t i = 0; i < sizeof spares / sizeof *spares; i++) {
        for (size_t j = 0; j < sizeof flags / sizeof *flags; j++) {
            const size_t size =
                run_filter(trial, flags[j], trial->raw, RAW_SIZE, spares[i], SIZE_MAX, encoded);
            /* An optional filter takes no loss, so its chunk may be another. */
            static struct trial wanted;
            wanted = *trial;
            if (flags[j] & H5Z_FLAG_OPTIONAL && trial->bound > 0)
                wanted.bound = 0;
            else
                CU_ASSERT(size == trial->encoded_size && !memcmp(encoded, trial->encoded, size));
            CU_ASSERT(decodes_within_bound(&wanted, encoded, size, flags[j], spares[i]));
        }
    }
}

static void capacity_is_not_taken_for_length(void)
{
    for_each_trial(check_capacities_and_flags);
}

static void check_encoding_without_memory(const struct trial *trial)
{
    uint8_t encoded[MAX_ENCODED_SIZE];
    size_t allowed = 0;
    do {
        const size_t size = run_filter(trial, 0, trial->raw, RAW_SIZE, 0, allowed++, encoded);
        if (!stand_in_stop_failing())
            break;
        CU_ASSERT(size == 0 || decodes_within_bound(trial, encoded, size, 0, 0));
    } while (true);
    CU_ASSERT(allowed > 1);
}

static void each_allocation_of_the_encoder_can_fail(void)
{
    for_each_trial(check_encoding_without_memory);
}

static void check_decoding_without_memory(const struct trial *trial)
{
    double decoded[VALUES];
    size_t allowed = 0;
    do {
        const size_t size = run_filter(trial, H5Z_FLAG_REVERSE, trial->encoded, trial->encoded_size,
                                       0, allowed++, decoded);
        CU_ASSERT_EQUAL(size, stand_in_stop_failing() ? 0 : RAW_SIZE);
    } while (stand_in_stop_failing());
    CU_ASSERT(allowed > 1);
}

static void each_allocation_of_the_decoder_can_fail(void)
{
    for_each_trial(check_decoding_without_memory);
}

static void each_allocation_of_set_local_can_fail(void)
{
    static struct trial expected, trial;
    load_plugin();
    CU_ASSERT_FATAL(run_set_local(&expected, 1) >= 0);
    size_t allowed = 0;
    do {
        stand_in_fail_after(allowed++);
        if (run_set_local(&trial, 1) >= 0)
            CU_ASSERT(memcmp(trial.cd_values, expected.cd_values, sizeof trial.cd_values) == 0);
        CU_ASSERT_EQUAL(stand_in_live_blocks(), 0);
    } while (stand_in_stop_failing());
}

/* The spare bytes stand for the rest of a truncated chunk. SKIP_EDC must not let damage through. */
static void check_damage(const struct trial *trial)
{
    const unsigned flags = H5Z_FLAG_REVERSE | H5Z_FLAG_SKIP_EDC;
    const size_t size = trial->encoded_size;
    double decoded[VALUES];
    uint8_t damaged[MAX_ENCODED_SIZE] = {0};
    memcpy(damaged, trial->encoded, size);
    CU_ASSERT_EQUAL(run_filter(trial, flags, damaged, size - 1, 1, SIZE_MAX, decoded), 0);
    damaged[size / 2] ^= 1;
    CU_ASSERT_EQUAL(run_filter(trial, flags, damaged, size, 0, SIZE_MAX, decoded), 0);
}

static void a_damaged_chunk_leaves_the_buffer_alone(void)
{
    for_each_trial(check_damage);
}

CU_TestInfo suite_tests[] = {
    TEST(free_rejects_the_stand_in_memory),
    TEST(capacity_is_not_taken_for_length),
    TEST(each_allocation_of_the_encoder_can_fail),
    TEST(each_allocation_of_the_decoder_can_fail),
    TEST(each_allocation_of_set_local_can_fail),
    TEST(a_damaged_chunk_leaves_the_buffer_alone),
    CU_TEST_INFO_NULL,
};
