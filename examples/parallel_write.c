/*
 * Every MPI rank writes its part of one compressed dataset, through the plugin.
 *
 *     h5pcc -shlib parallel_write.c -o parallel_write
 *     mpirun -n 4 -x HDF5_PLUGIN_PATH ./parallel_write power.h5
 */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

#define H5PROF_FILTER_ID 48371
#define SAMPLES 3600

/* A rank that returned early would leave the others waiting in a collective call. */
static hid_t check(hid_t result)
{
    if (result < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

/* A column per rank, and a chunk per column, so that each rank compresses its own samples. */
static hid_t create_dataset(hid_t file, int ranks)
{
    const hsize_t dims[] = {SAMPLES, (hsize_t)ranks}, chunk[] = {SAMPLES, 1};
    const unsigned within_a_hundredth[] = {1, 1, 2}; /* Grid, 1 x 10^-2. Lossless is {0}. */
    const hid_t space = check(H5Screate_simple(2, dims, NULL));
    const hid_t dcpl = check(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(dcpl, 2, chunk));
    check(H5Pset_filter(dcpl, H5PROF_FILTER_ID, H5Z_FLAG_MANDATORY, 3, within_a_hundredth));
    const hid_t dataset =
        check(H5Dcreate2(file, "power", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    H5Pclose(dcpl);
    H5Sclose(space);
    return dataset;
}

/* A filtered write must be collective: a rank with no data still calls it, with H5Sselect_none. */
static void write_column(hid_t dataset, int rank, const double *samples)
{
    const hsize_t start[] = {0, (hsize_t)rank}, count[] = {SAMPLES, 1};
    const hid_t memory = check(H5Screate_simple(2, count, NULL));
    const hid_t selection = check(H5Dget_space(dataset));
    const hid_t transfer = check(H5Pcreate(H5P_DATASET_XFER));
    check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start, NULL, count, NULL));
    check(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, selection, transfer, samples));
    H5Pclose(transfer);
    H5Sclose(selection);
    H5Sclose(memory);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || H5Zfilter_avail(H5PROF_FILTER_ID) <= 0) {
        fputs("usage: parallel_write FILE, with the plugin on HDF5_PLUGIN_PATH\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    double watts[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        watts[i] = 200 + rank + i % 600 / 7.0;

    const hid_t access = check(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    const hid_t file = check(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access));
    const hid_t dataset = create_dataset(file, ranks);
    write_column(dataset, rank, watts);
    check(H5Dclose(dataset));
    check(H5Fclose(file));
    H5Pclose(access);
    return MPI_Finalize();
}
