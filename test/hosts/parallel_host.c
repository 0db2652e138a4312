/*
 * Usage: mpirun parallel_host FILE
 *
 * Writes each scenario collectively, as a table and as an array, in each of the filter's modes and
 * without it, to /SCENARIO/{table,array}/MODE. Then reopens the file and reads each collectively.
 */
#include <hdf5.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define FILTER_ID 48371
#define COLUMNS 4
#define MAX_ROWS 900

enum division {
    BLOCKS,      /* Each rank has consecutive rows; with fewer rows than ranks, some have none. */
    INTERLEAVED, /* Row i belongs to rank i % ranks. */
    ODD_RANKS_IDLE,
    LAST_RANK_ONLY,
    NO_RANK,
};

struct scenario {
    const char *name;
    hsize_t rows;
    hsize_t chunk_rows; /* 0 gives each rank a chunk of its own. */
    enum division division;
    bool noise;
    bool multi_chunk_io;
    unsigned appends; /* The dataset is extendible, and grows in this many steps. */
};

static const struct scenario scenarios[] = {
    {.name = "own_chunks", .rows = 840},
    {.name = "shared_chunks", .rows = 900, .chunk_rows = 250},
    {.name = "one_chunk", .rows = 900, .chunk_rows = 900},
    {.name = "interleaved", .rows = 900, .chunk_rows = 250, .division = INTERLEAVED},
    {.name = "idle_ranks", .rows = 900, .chunk_rows = 250, .division = ODD_RANKS_IDLE},
    {.name = "one_writer", .rows = 900, .chunk_rows = 250, .division = LAST_RANK_ONLY},
    {.name = "no_writer", .rows = 900, .chunk_rows = 250, .division = NO_RANK},
    {.name = "fewer_rows_than_ranks", .rows = 3, .chunk_rows = 2},
    {.name = "incompressible", .rows = 900, .chunk_rows = 250, .noise = true},
    {.name = "multi_chunk_io", .rows = 900, .chunk_rows = 250, .multi_chunk_io = true},
    {.name = "append", .rows = 900, .chunk_rows = 250, .appends = 5},
    {.name = "append_noise", .rows = 900, .chunk_rows = 250, .noise = true, .appends = 3},
};

struct mode {
    const char *name;
    size_t value_count;
    unsigned values[3];
    double bound;
};

static const struct mode modes[] = {
    {"plain", 0, {0}, 0},
    {"lossless", 1, {0}, 0},
    {"grid", 3, {1, 1, 2}, 0.01},
    {"zfp", 3, {2, 1, 2}, 0.01},
};

struct dataset {
    const struct scenario *scenario;
    const struct mode *mode;
    bool is_table; /* Rows are compounds whose first member is an integer, or else doubles. */
    char path[96];
    hid_t type;
    hid_t id;
};

union cell {
    uint64_t bits;
    double real;
};

static int rank, ranks;

static hid_t check(hid_t result)
{
    if (result < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static union cell expected_cell(const struct dataset *dataset, hsize_t row, unsigned column)
{
    if (dataset->scenario->division == NO_RANK)
        return (union cell){.bits = 0};
    if (dataset->scenario->noise)
        return (union cell){.bits = XXH64(&row, sizeof row, column)};
    if (dataset->is_table && column == 0)
        return (union cell){.bits = 1700000000 + row};
    return (union cell){.real = 100 * sin((double)row / 50 + column)};
}

static bool is_mine(enum division division, hsize_t index, hsize_t count)
{
    const int block = (int)(index * (hsize_t)ranks / count);
    switch (division) {
    case BLOCKS:
        return rank == block;
    case INTERLEAVED:
        return rank == (int)(index % (hsize_t)ranks);
    case ODD_RANKS_IDLE:
        return rank == block - block % 2;
    case LAST_RANK_ONLY:
        return rank == ranks - 1;
    default:
        return false;
    }
}

/* Selects this rank's share of `count` rows from `first`, and lists them. Returns their number. */
static hsize_t select_rows(hid_t space, enum division division, hsize_t first, hsize_t count,
                           hsize_t *rows)
{
    hsize_t selected = 0;
    check(H5Sselect_none(space));
    for (hsize_t i = 0; i < count; i++) {
        const hsize_t start[] = {first + i, 0}, one_row[] = {1, COLUMNS};
        if (!is_mine(division, i, count))
            continue;
        check(H5Sselect_hyperslab(space, selected ? H5S_SELECT_OR : H5S_SELECT_SET, start, NULL,
                                  one_row, NULL));
        rows[selected++] = first + i;
    }
    return selected;
}

static hid_t memory_space_for(hid_t selection)
{
    const hsize_t elements = (hsize_t)check(H5Sget_select_npoints(selection));
    return check(H5Screate_simple(1, &elements, NULL));
}

static hid_t collective_transfer(const struct scenario *scenario)
{
    const hid_t transfer = check(H5Pcreate(H5P_DATASET_XFER));
    check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    if (scenario->multi_chunk_io)
        check(H5Pset_dxpl_mpio_chunk_opt(transfer, H5FD_MPIO_CHUNK_MULTI_IO));
    return transfer;
}

static void write_rows(const struct dataset *dataset, hsize_t first, hsize_t count)
{
    hsize_t rows[MAX_ROWS];
    union cell cells[MAX_ROWS][COLUMNS];
    const hid_t space = check(H5Dget_space(dataset->id));
    const hsize_t selected = select_rows(space, dataset->scenario->division, first, count, rows);
    for (hsize_t i = 0; i < selected; i++)
        for (unsigned column = 0; column < COLUMNS; column++)
            cells[i][column] = expected_cell(dataset, rows[i], column);
    const hid_t memory = memory_space_for(space), transfer = collective_transfer(dataset->scenario);
    check(H5Dwrite(dataset->id, dataset->type, memory, space, transfer, selected ? cells : NULL));
    H5Pclose(transfer);
    H5Sclose(memory);
    H5Sclose(space);
}

static hid_t create_dataset(hid_t file, const struct dataset *dataset)
{
    const struct scenario *const scenario = dataset->scenario;
    const int dimensions = dataset->is_table ? 1 : 2;
    const hsize_t own_rows = scenario->rows / (hsize_t)ranks;
    const hsize_t chunk[] = {scenario->chunk_rows ? scenario->chunk_rows : own_rows, COLUMNS};
    const hsize_t dims[] = {scenario->appends ? 0 : scenario->rows, COLUMNS};
    const hsize_t limits[] = {scenario->appends ? H5S_UNLIMITED : scenario->rows, COLUMNS};
    const hid_t space = check(H5Screate_simple(dimensions, dims, limits));
    const hid_t lcpl = check(H5Pcreate(H5P_LINK_CREATE));
    const hid_t dcpl = check(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_create_intermediate_group(lcpl, 1));
    check(H5Pset_chunk(dcpl, dimensions, chunk));
    check(H5Pset_fill_time(dcpl, H5D_FILL_TIME_ALLOC));
    /* Optional, as h5py sets it: a chunk that the filter declined would be lost in HDF5 1.10. */
    if (dataset->mode->value_count)
        check(H5Pset_filter(dcpl, FILTER_ID, H5Z_FLAG_OPTIONAL, dataset->mode->value_count,
                            dataset->mode->values));
    const hid_t id =
        check(H5Dcreate2(file, dataset->path, dataset->type, space, lcpl, dcpl, H5P_DEFAULT));
    H5Pclose(dcpl);
    H5Pclose(lcpl);
    H5Sclose(space);
    return id;
}

static void write_dataset(hid_t file, struct dataset *dataset)
{
    const struct scenario *const scenario = dataset->scenario;
    dataset->id = create_dataset(file, dataset);
    if (!scenario->appends)
        write_rows(dataset, 0, scenario->rows);
    for (unsigned step = 0; step < scenario->appends; step++) {
        const hsize_t count = scenario->rows / scenario->appends;
        const hsize_t dims[] = {(step + 1) * count, COLUMNS};
        check(H5Dset_extent(dataset->id, dims));
        write_rows(dataset, step * count, count);
    }
}

static void check_row(const struct dataset *dataset, hsize_t row, const union cell *cells)
{
    for (unsigned column = 0; column < COLUMNS; column++) {
        const union cell expected = expected_cell(dataset, row, column);
        const bool is_exact = dataset->mode->bound == 0 || (dataset->is_table && column == 0);
        if (cells[column].bits == expected.bits ||
            (!is_exact && fabs(cells[column].real - expected.real) <= dataset->mode->bound))
            continue;
        fprintf(stderr, "%s: wrong value in row %llu\n", dataset->path, (unsigned long long)row);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void read_dataset(hid_t file, struct dataset *dataset)
{
    hsize_t rows[MAX_ROWS];
    union cell cells[MAX_ROWS][COLUMNS];
    dataset->id = check(H5Dopen2(file, dataset->path, H5P_DEFAULT));
    const hid_t space = check(H5Dget_space(dataset->id));
    const hsize_t selected = select_rows(space, BLOCKS, 0, dataset->scenario->rows, rows);
    const hid_t memory = memory_space_for(space), transfer = collective_transfer(dataset->scenario);
    check(H5Dread(dataset->id, dataset->type, memory, space, transfer, cells));
    for (hsize_t i = 0; i < selected; i++)
        check_row(dataset, rows[i], cells[i]);
    H5Pclose(transfer);
    H5Sclose(memory);
    H5Sclose(space);
}

static hid_t create_table_type(void)
{
    static const char *const names[COLUMNS] = {"Time", "A", "B", "C"};
    const hid_t type = check(H5Tcreate(H5T_COMPOUND, COLUMNS * sizeof(union cell)));
    for (unsigned column = 0; column < COLUMNS; column++)
        check(H5Tinsert(type, names[column], column * sizeof(union cell),
                        column ? H5T_NATIVE_DOUBLE : H5T_NATIVE_UINT64));
    return type;
}

/* Closes the file. */
static void visit_datasets(hid_t file, void (*visit)(hid_t file, struct dataset *dataset))
{
    const hid_t table_type = create_table_type();
    for (size_t scenario = 0; scenario < LENGTH(scenarios); scenario++) {
        for (size_t variant = 0; variant < 2 * LENGTH(modes); variant++) {
            struct dataset dataset = {.scenario = &scenarios[scenario],
                                      .mode = &modes[variant / 2],
                                      .is_table = variant % 2 == 1};
            dataset.type = dataset.is_table ? table_type : H5T_NATIVE_DOUBLE;
            snprintf(dataset.path, sizeof dataset.path, "/%s/%s/%s", dataset.scenario->name,
                     dataset.is_table ? "table" : "array", dataset.mode->name);
            visit(file, &dataset);
            check(H5Dclose(dataset.id));
        }
    }
    H5Tclose(table_type);
    check(H5Fclose(file));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || H5Zfilter_avail(FILTER_ID) <= 0)
        MPI_Abort(MPI_COMM_WORLD, 2);
    const hid_t access = check(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    /* Both kinds of chunk index get their turn. */
    if (ranks % 2 == 0)
        check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    visit_datasets(check(H5Fcreate(argv[1], H5F_ACC_EXCL, H5P_DEFAULT, access)), write_dataset);
    visit_datasets(check(H5Fopen(argv[1], H5F_ACC_RDONLY, access)), read_dataset);
    H5Pclose(access);
    return MPI_Finalize();
}
