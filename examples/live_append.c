/*
 * Appends the machine's load to a compressed table, and can be run again on the same file.
 *
 *     cc live_append.c $(pkg-config --cflags --libs h5prof) -o live_append
 *     ./live_append load.h5 60 1000        # 60 samples, 1000 ms apart
 */
#include <h5prof.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct sample {
    uint64_t epoch_time;
    double load;
};

static hid_t create_sample_type(void)
{
    const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct sample));
    H5Tinsert(type, "EpochTime", HOFFSET(struct sample, epoch_time), H5T_NATIVE_UINT64);
    H5Tinsert(type, "Load", HOFFSET(struct sample, load), H5T_NATIVE_DOUBLE);
    return type;
}

static hid_t create_table(hid_t file, hid_t type)
{
    const hsize_t empty = 0, unlimited = H5S_UNLIMITED, chunk_rows = 1024;
    const hid_t space = H5Screate_simple(1, &empty, &unlimited);
    const hid_t dcpl = H5Pcreate(H5P_DATASET_CREATE);
    hid_t table = H5I_INVALID_HID;

    /* Each flush encodes the last chunk again. On the grid, that adds no further error. */
    if (H5Pset_chunk(dcpl, 1, &chunk_rows) >= 0 &&
        h5prof_set_tolerance(dcpl, H5PROF_GRID, 0.005) >= 0)
        table = H5Dcreate2(file, "Load", type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT);
    H5Pclose(dcpl);
    H5Sclose(space);
    return table;
}

static bool append(hid_t table, hid_t type, const struct sample *sample)
{
    const hsize_t one = 1;
    hsize_t rows = 0;
    const hid_t space = H5Dget_space(table);
    const hid_t row = H5Screate_simple(1, &one, NULL);
    const bool measured = H5Sget_simple_extent_dims(space, &rows, NULL) == 1;
    const hsize_t grown = rows + 1;

    /* HDF5 runs the filter at the flush, so that is where an error would show. */
    const bool done = measured && H5Dset_extent(table, &grown) >= 0 &&
                      H5Sset_extent_simple(space, 1, &grown, NULL) >= 0 &&
                      H5Sselect_hyperslab(space, H5S_SELECT_SET, &rows, NULL, &one, NULL) >= 0 &&
                      H5Dwrite(table, type, row, space, H5P_DEFAULT, sample) >= 0 &&
                      H5Fflush(table, H5F_SCOPE_LOCAL) >= 0;
    H5Sclose(row);
    H5Sclose(space);
    return done;
}

static bool record(hid_t table, hid_t type, long samples, long milliseconds)
{
    const struct timespec interval = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    for (long i = 0; i < samples; i++) {
        struct sample sample = {.epoch_time = (uint64_t)time(NULL)};
        if (getloadavg(&sample.load, 1) != 1 || !append(table, type, &sample))
            return false;
        nanosleep(&interval, NULL);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: live_append FILE SAMPLES MILLISECONDS\n", stderr);
        return 2;
    }
    /* HDF5 does not look for a plugin when it appends to an existing dataset. */
    if (h5prof_register() < 0)
        return 1;

    const bool exists = access(argv[1], F_OK) == 0;
    const hid_t file = exists ? H5Fopen(argv[1], H5F_ACC_RDWR, H5P_DEFAULT)
                              : H5Fcreate(argv[1], H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    if (file < 0)
        return 1;
    const hid_t type = create_sample_type();
    const hid_t table = exists ? H5Dopen2(file, "Load", H5P_DEFAULT) : create_table(file, type);
    const bool recorded =
        table >= 0 && record(table, type, strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
    H5Tclose(type);
    return recorded && H5Dclose(table) >= 0 && H5Fclose(file) >= 0 ? 0 : 1;
}
