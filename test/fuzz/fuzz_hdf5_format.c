/*
 * Our own readers of HDF5's format (plain_tables, single_chunk and superblock) against libhdf5. A
 * merge reads its inputs through them, so its read-back could not notice a mistake of theirs.
 *
 * libhdf5 crashes on random bytes, so an input is not a file but a recipe. libhdf5 writes a file by
 * it, and the rest of the input then damages that file. Our readers may always decline a table or
 * report an error. Any rows that they do give must be the rows that libhdf5 gives.
 */
#include "h5tools/base/memory.h"
#include "h5tools/hdf5/creation.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/plain_tables.h"
#include "h5tools/hdf5/superblock.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/random.h"

#include <errno.h>
#include <h5prof.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#define TABLES 3U
#define MOST_ROWS 1024U
#define MOST_FIELDS 4U
#define MOST_BYTES ((size_t)MOST_ROWS * MOST_FIELDS * sizeof(uint64_t))
#define MOST_DAMAGES 4U

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

static void give_up(const char *condition)
{
    fprintf(stderr, "not so: %s\n", condition);
    abort();
}

struct recipe {
    const uint8_t *next;
    size_t left;
};

/* A number below `limit`. Past the recipe's end it is 0, which is always the usual choice. */
static unsigned choose(struct recipe *recipe, unsigned limit)
{
    unsigned number = 0;
    for (unsigned range = limit - 1; range > 0 && recipe->left > 0; range >>= 8, recipe->left--)
        number = number << 8 | *recipe->next++;
    return number % limit;
}

enum file_style {
    AS_SLURM,
    AS_MERGE,
    WITH_SMALL_TREE_NODES,
    WITH_LARGE_TREE_NODES,
    WITH_USER_BLOCK,
    WITH_SHORT_ADDRESSES,
    WITH_SHARED_MESSAGES,
    IN_FORMAT_OF_1_8,
    FILE_STYLES,
};

enum table_oddity {
    USUAL,
    COMPRESSED_HARDER,
    SHUFFLED,
    WITH_CHECKSUM,
    WITH_FILL_VALUE,
    WITH_OTHER_MAXIMUM,
    WITH_RAW_EDGE_CHUNK,
    WITH_RAW_FIRST_CHUNK,
    WITH_GAP,
    SHRUNK,
    SHRUNK_AND_GROWN,
    WRITTEN_TWICE,
    WITH_ATTRIBUTE,
    WITH_DELETED_ATTRIBUTE,
    OF_OTHER_BYTE_ORDER,
    OF_OTHER_FIELDS,
    TABLE_ODDITIES,
};

struct sample {
    char path[64];
    int descriptor;
    enum file_style style;
    unsigned fields, chunk_rows;
};

static const char *const table_names[TABLES] = {"0", "1", "2"};

static hid_t create_file(const struct sample *sample)
{
    SCOPED hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    SCOPED hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const enum file_style style = sample->style;
    if (style == AS_MERGE)
        return file_create(sample->path, creation, &(struct group_size){.links = TABLES}, 1U << 16);
    if (style == WITH_SMALL_TREE_NODES || style == WITH_LARGE_TREE_NODES)
        H5Pset_istore_k(creation, style == WITH_SMALL_TREE_NODES ? 2 : 64);
    if (style == WITH_USER_BLOCK)
        H5Pset_userblock(creation, 512);
    if (style == WITH_SHORT_ADDRESSES)
        H5Pset_sizes(creation, 4, 4);
    if (style == WITH_SHARED_MESSAGES) {
        H5Pset_shared_mesg_nindexes(creation, 1);
        H5Pset_shared_mesg_index(creation, 0, H5O_SHMESG_ALL_FLAG, 1);
    }
    H5Pset_libver_bounds(access, style == IN_FORMAT_OF_1_8 ? H5F_LIBVER_V18 : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    return H5Fcreate(sample->path, H5F_ACC_TRUNC, creation, access);
}

static hid_t create_type(unsigned fields, enum table_oddity oddity)
{
    const hid_t type = H5Tcreate(H5T_COMPOUND, fields * sizeof(uint64_t));
    for (unsigned i = 0; i < fields; i++) {
        const char name[] = {(char)((oddity == OF_OTHER_FIELDS ? 'A' : 'a') + i), '\0'};
        H5Tinsert(type, name, i * sizeof(uint64_t),
                  oddity == OF_OTHER_BYTE_ORDER ? H5T_STD_U64BE : H5T_STD_U64LE);
    }
    return type;
}

static void set_filters(hid_t creation, enum file_style style, enum table_oddity oddity)
{
    if (oddity == SHUFFLED)
        H5Pset_shuffle(creation);
    if (style == AS_MERGE) {
        minimize_dataset_header(creation);
        (oddity == COMPRESSED_HARDER ? h5prof_set_fast : h5prof_set_lossless)(creation);
    } else {
        H5Pset_deflate(creation, oddity == COMPRESSED_HARDER ? 6 : 0);
    }
    if (oddity == WITH_CHECKSUM)
        H5Pset_fletcher32(creation);
    if (oddity == WITH_RAW_EDGE_CHUNK)
        H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
}

static void write_rows(hid_t table, hid_t type, hsize_t first, hsize_t count, const void *values)
{
    SCOPED hid_t memory = H5Screate_simple(1, &count, NULL);
    SCOPED hid_t space = H5Dget_space(table);
    REQUIRE(H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
            H5Dwrite(table, type, memory, space, H5P_DEFAULT, values) >= 0 && H5Dflush(table) >= 0);
}

static void write_table(const struct sample *sample, hid_t file, const char *name,
                        struct recipe *recipe)
{
    static uint64_t values[MOST_ROWS * MOST_FIELDS + 1];
    const enum table_oddity oddity = (enum table_oddity)choose(recipe, TABLE_ODDITIES);
    const hsize_t rows = 1 + choose(recipe, MOST_ROWS), part = choose(recipe, (unsigned)rows);
    uint64_t seed = XXH3_64bits_withSeed(name, strlen(name), rows);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = next_random(&seed) % 1000;
    const bool is_ours = sample->style == AS_MERGE;
    const bool is_fixed = is_ours != (oddity == WITH_OTHER_MAXIMUM);
    const hsize_t most = is_fixed ? rows : H5S_UNLIMITED;
    const hsize_t chunk_rows = is_ours ? rows : MIN(sample->chunk_rows, most);
    SCOPED hid_t type = create_type(sample->fields, oddity);
    SCOPED hid_t space = H5Screate_simple(1, &rows, &most);
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &chunk_rows);
    H5Pset_obj_track_times(creation, false);
    set_filters(creation, sample->style, oddity);
    if (oddity == WITH_FILL_VALUE)
        H5Pset_fill_value(creation, type, values);
    SCOPED hid_t table = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    REQUIRE(table >= 0);

    const bool starts_raw = oddity == WITH_RAW_FIRST_CHUNK;
    const hsize_t first = starts_raw ? chunk_rows : oddity == WITH_GAP ? part : 0;
    if (starts_raw)
        H5Dwrite_chunk(table, H5P_DEFAULT, 1, &(hsize_t){0}, chunk_rows * H5Tget_size(type),
                       values);
    if (oddity == WITH_GAP && part % 2)
        write_rows(table, type, 0, 1, values);
    if (first < rows)
        write_rows(table, type, first, rows - first, values);
    if (oddity == WRITTEN_TWICE)
        write_rows(table, type, part, rows - part, values + 1);
    if (oddity == SHRUNK || oddity == SHRUNK_AND_GROWN)
        H5Dset_extent(table, &part);
    if (oddity == SHRUNK_AND_GROWN)
        H5Dset_extent(table, &rows);
    if (oddity == WITH_ATTRIBUTE || oddity == WITH_DELETED_ATTRIBUTE) {
        SCOPED hid_t scalar = H5Screate(H5S_SCALAR);
        H5Aclose(H5Acreate2(table, "note", type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    }
    if (oddity == WITH_DELETED_ATTRIBUTE)
        H5Adelete(table, "note");
}

/* What a reader made of a table, as a hash of its type and rows. */
typedef uint64_t digest;
#define UNREAD 0U

static digest digest_of(hid_t type, const uint8_t *rows, size_t count)
{
    char name = '\0';
    char *const first_field = H5Tget_member_name(type, 0);
    if (first_field)
        name = *first_field;
    H5free_memory(first_field);
    const uint64_t kind =
        (uint64_t)name << 32 | H5Tget_size(type) << 8 | (H5Tget_order(type) & 255);
    return XXH3_64bits_withSeed(rows, count * H5Tget_size(type), kind) | 1;
}

static digest read_with_libhdf5(hid_t table)
{
    static uint8_t rows[2 * MOST_BYTES];
    memset(rows, 0, sizeof rows);
    SCOPED hid_t type = H5Dget_type(table);
    SCOPED hid_t space = H5Dget_space(table);
    const size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    return type >= 0 && count <= sizeof rows / H5Tget_size(type) &&
                   H5Dread(table, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) >= 0
               ? digest_of(type, rows, count)
               : UNREAD;
}

/* In two parts, since a read may start or end within a chunk. */
static digest read_ourselves(struct plain_tables *tables, const struct plain_table *table,
                             unsigned split)
{
    static uint8_t rows[2 * MOST_BYTES];
    struct error ignored;
    const size_t row_size = H5Tget_size(table->type), first = split % (table->rows + 1);
    return table->rows <= sizeof rows / row_size &&
                   plain_tables_read(tables, first, table->rows - first, rows + first * row_size,
                                     &ignored) &&
                   plain_tables_read(tables, 0, first, rows, &ignored)
               ? digest_of(table->type, rows, table->rows)
               : UNREAD;
}

/* In a process of its own, which a damaged file may crash or hang. */
static bool libhdf5_reads_the_same(const char *path, hobj_ref_t address, const char *name,
                                   digest ours)
{
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(10);
        hobj_ref_t found = 0;
        const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        /* The tools have libhdf5 find a table, so they would never have come to this one. */
        if (H5Rcreate(&found, file, name, H5R_OBJECT, -1) < 0 || found != address)
            _exit(EXIT_SUCCESS);
        _exit(read_with_libhdf5(H5Dopen2(file, name, H5P_DEFAULT)) == ours ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE);
    }
    int status;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

struct sound_table {
    hobj_ref_t address;
    digest values;
};

/* As job/walk.c does, it lets our reader learn each table that libhdf5 had to open. */
static void check_sound_file(const struct sample *sample, struct plain_tables *tables,
                             unsigned split, struct sound_table sound[TABLES])
{
    SCOPED hid_t file = H5Fopen(sample->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (!plain_tables_use_file(tables, sample->descriptor))
        return;
    for (unsigned i = 0; i < TABLES; i++) {
        SCOPED hid_t dataset = H5Dopen2(file, table_names[i], H5P_DEFAULT);
        SCOPED hid_t type = H5Dget_type(dataset);
        REQUIRE(H5Rcreate(&sound[i].address, dataset, ".", H5R_OBJECT, -1) >= 0);
        sound[i].values = read_with_libhdf5(dataset);
        struct plain_table table;
        if (!plain_tables_start(tables, sound[i].address, &table))
            plain_tables_learn(tables, type, TABLE_UNFILTERED);
        if (!plain_tables_start(tables, sound[i].address, &table))
            continue;
        const digest ours = read_ourselves(tables, &table, split);
        REQUIRE(ours == UNREAD || ours == sound[i].values);
        /* A merge copies no attributes from a table that it reads this way. */
        REQUIRE(H5Aexists(dataset, "note") == 0);
    }
}

/* Rows that are as they were before the damage are right, whatever libhdf5 makes of it. */
static void check_damaged_file(const struct sample *sample, struct plain_tables *tables,
                               unsigned split, const struct sound_table sound[TABLES])
{
    if (!plain_tables_use_file(tables, sample->descriptor))
        return;
    for (unsigned i = 0; i < TABLES; i++) {
        struct plain_table table;
        if (!plain_tables_start(tables, sound[i].address, &table))
            continue;
        const digest ours = read_ourselves(tables, &table, split);
        REQUIRE(ours == UNREAD || ours == sound[i].values ||
                libhdf5_reads_the_same(sample->path, sound[i].address, table_names[i], ours));
    }
}

/* Mostly near a table's header, which its index follows. */
static void damage(const struct sample *sample, const struct sound_table sound[TABLES],
                   struct recipe *recipe)
{
    const off_t size = lseek(sample->descriptor, 0, SEEK_END);
    for (unsigned i = 0; i < MOST_DAMAGES && recipe->left > 0; i++) {
        const unsigned near = choose(recipe, TABLES + 1);
        const off_t at = near < TABLES ? (off_t)sound[near].address + choose(recipe, 1024)
                                       : (off_t)choose(recipe, 1U << 16);
        const uint8_t byte = (uint8_t)choose(recipe, 256);
        REQUIRE(pwrite(sample->descriptor, &byte, 1, at % size) == 1);
    }
}

static void check_superblock(const struct sample *sample, bool is_open)
{
    const struct superblock found = superblock_read(sample->descriptor);
    REQUIRE(found.is_hdf5 == (sample->style != WITH_USER_BLOCK));
    REQUIRE(found.is_marked_as_open == (is_open && sample->style == AS_MERGE));
    REQUIRE(found.is_unclosed == found.is_marked_as_open && !found.is_truncated);
}

/* Cuts off the file's end, or adds bytes to it as a writer does that has not flushed. */
static void check_superblock_at_other_length(const struct sample *sample, unsigned change)
{
    const off_t size = lseek(sample->descriptor, 0, SEEK_END);
    const off_t cut = (off_t)(change / 2) % (size - 128);
    const bool grows = change % 2;
    REQUIRE(grows ? pwrite(sample->descriptor, "x", 1, size + cut) == 1
                  : ftruncate(sample->descriptor, size - cut) == 0);
    const struct superblock found = superblock_read(sample->descriptor);
    SCOPED hid_t file = H5Fopen(sample->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const bool is_judged =
        sample->style != WITH_USER_BLOCK && sample->style != WITH_SHORT_ADDRESSES;
    REQUIRE((found.is_truncated || found.is_unclosed) == (is_judged && (grows || file < 0)));
    REQUIRE(!found.is_truncated || file < 0);
}

static void write_file(const struct sample *sample, struct recipe *recipe)
{
    hid_t file = create_file(sample);
    for (unsigned i = 0; i < TABLES; i++)
        write_table(sample, file, table_names[i], recipe);
    REQUIRE(H5Fflush(file, H5F_SCOPE_LOCAL) >= 0);
    check_superblock(sample, true);
    REQUIRE(file_close(&file) >= 0);
    check_superblock(sample, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recipe recipe = {data, size};
    struct sample sample = {.path = P_tmpdir "/h5prof-fuzz-XXXXXX"};
    sample.descriptor = mkstemp(sample.path);
    sample.style = (enum file_style)choose(&recipe, FILE_STYLES);
    sample.fields = 1 + choose(&recipe, MOST_FIELDS);
    sample.chunk_rows = 2 + choose(&recipe, 256);
    const unsigned split = choose(&recipe, MOST_ROWS), change = choose(&recipe, 1U << 16);
    struct plain_tables *const tables = plain_tables_create();
    REQUIRE(sample.descriptor >= 0 && tables && H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0);
    write_file(&sample, &recipe);
    struct sound_table sound[TABLES] = {{0}};
    check_sound_file(&sample, tables, split, sound);
    if (recipe.left == 0) {
        check_superblock_at_other_length(&sample, change);
    } else {
        damage(&sample, sound, &recipe);
    }
    check_damaged_file(&sample, tables, split, sound);
    plain_tables_destroy(tables);
    close(sample.descriptor);
    unlink(sample.path);
    return 0;
}
