/*
 * Times one filter pipeline through H5Dwrite and H5Dread, on a file in memory.
 *
 *     filter_speed INPUT READ_BACK SECONDS [ID[,VALUE...]]...
 *
 * INPUT holds chunked datasets named 0, 1, 2 and so on. Passes over them all are repeated for
 * SECONDS, and each prints its stored bytes and the CPU seconds to write and to read. What the last
 * pass read goes to the file READ_BACK, for the caller to check.
 */
#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_FILTER_VALUES = 20,
    NAME_SIZE = 24,
    METADATA_BYTES_PER_DATASET = 8192
};

struct dataset {
    char name[NAME_SIZE];
    hid_t type;
    hid_t space;
    hid_t creation;
    hid_t id; /* In the file of the current pass. */
    size_t size;
    void *values;
    void *read_back;
};

struct workload {
    struct dataset *datasets;
    size_t count;
    size_t size;
};

static void require(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "filter_speed: cannot %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static double cpu_seconds(void)
{
    struct timespec now;
    require(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) == 0, "read the clock");
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void add_filter(hid_t creation, const char *text)
{
    char *rest = NULL;
    const H5Z_filter_t id = (H5Z_filter_t)strtol(text, &rest, 10);
    unsigned values[MAX_FILTER_VALUES];
    size_t count = 0;
    while (*rest == ',' && count < MAX_FILTER_VALUES) {
        values[count++] = (unsigned)strtoul(rest + 1, &rest, 10);
    }
    require(*rest == '\0', "parse a filter");
    /* Blosc has to be optional, and HDF5 skips an optional filter that it has not loaded. */
    require(H5Zfilter_avail(id) > 0, "find a filter's plugin");
    require(H5Pset_filter(creation, id, H5Z_FLAG_OPTIONAL, count, values) >= 0, "set a filter");
}

static void load_dataset(hid_t file, size_t index, struct dataset *dataset)
{
    (void)snprintf(dataset->name, sizeof dataset->name, "%zu", index);
    const hid_t source = H5Dopen2(file, dataset->name, H5P_DEFAULT);
    require(source >= 0, "open an input dataset");
    dataset->type = H5Dget_type(source);
    dataset->space = H5Dget_space(source);
    dataset->creation = H5Dget_create_plist(source);
    dataset->size =
        H5Tget_size(dataset->type) * (size_t)H5Sget_simple_extent_npoints(dataset->space);
    dataset->values = malloc(dataset->size);
    dataset->read_back = malloc(dataset->size);
    require(dataset->values != NULL && dataset->read_back != NULL, "allocate a dataset");
    require(H5Dread(source, dataset->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset->values) >= 0 &&
                H5Dclose(source) >= 0,
            "read an input dataset");
}

static struct workload load_workload(const char *path, char *const *filters)
{
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    H5G_info_t root;
    require(file >= 0 && H5Gget_info(file, &root) >= 0 && root.nlinks > 0, "open the input");
    struct workload workload = {.count = (size_t)root.nlinks};
    workload.datasets = calloc(workload.count, sizeof *workload.datasets);
    require(workload.datasets != NULL, "allocate the datasets");
    for (size_t i = 0; i < workload.count; i++) {
        load_dataset(file, i, &workload.datasets[i]);
        workload.size += workload.datasets[i].size;
        for (char *const *filter = filters; *filter != NULL; filter++) {
            add_filter(workload.datasets[i].creation, *filter);
        }
    }
    require(H5Fclose(file) >= 0, "close the input");
    return workload;
}

/* It has no chunk cache, so the filter runs inside each H5Dwrite and H5Dread. */
static hid_t create_memory_file(const struct workload *workload)
{
    const size_t room = 2 * workload->size + workload->count * METADATA_BYTES_PER_DATASET;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    require(H5Pset_fapl_core(access, room, false) >= 0 && H5Pset_cache(access, 0, 0, 0, 0) >= 0 &&
                H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0,
            "set up a file in memory");
    const hid_t file = H5Fcreate("filter_speed in memory", H5F_ACC_EXCL, H5P_DEFAULT, access);
    /* The flush allocates all of the room before the clock starts. */
    require(file >= 0 && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Pclose(access) >= 0,
            "create a file in memory");
    return file;
}

static double time_writing(const struct workload *workload)
{
    const double start = cpu_seconds();
    for (size_t i = 0; i < workload->count; i++) {
        const struct dataset *dataset = &workload->datasets[i];
        require(H5Dwrite(dataset->id, dataset->type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                         dataset->values) >= 0,
                "write a dataset");
    }
    return cpu_seconds() - start;
}

static double time_reading(const struct workload *workload)
{
    const double start = cpu_seconds();
    for (size_t i = 0; i < workload->count; i++) {
        const struct dataset *dataset = &workload->datasets[i];
        require(H5Dread(dataset->id, dataset->type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                        dataset->read_back) >= 0,
                "read a dataset");
    }
    return cpu_seconds() - start;
}

static void run_pass(const struct workload *workload)
{
    struct dataset *const end = workload->datasets + workload->count;
    const hid_t file = create_memory_file(workload);
    for (struct dataset *dataset = workload->datasets; dataset < end; dataset++) {
        memset(dataset->read_back, 0xA5, dataset->size);
        dataset->id = H5Dcreate2(file, dataset->name, dataset->type, dataset->space, H5P_DEFAULT,
                                 dataset->creation, H5P_DEFAULT);
        require(dataset->id >= 0, "create a dataset");
    }
    const double writing = time_writing(workload);
    for (struct dataset *dataset = workload->datasets; dataset < end; dataset++) {
        require(H5Dclose(dataset->id) >= 0, "close a dataset");
        dataset->id = H5Dopen2(file, dataset->name, H5P_DEFAULT);
        require(dataset->id >= 0, "open a dataset");
    }
    const double reading = time_reading(workload);
    uintmax_t stored = 0;
    for (const struct dataset *dataset = workload->datasets; dataset < end; dataset++) {
        stored += H5Dget_storage_size(dataset->id);
        require(H5Dclose(dataset->id) >= 0, "close a dataset");
    }
    printf("%ju %.9f %.9f\n", stored, writing, reading);
    require(H5Fclose(file) >= 0, "close the file in memory");
}

static void save_and_free(struct workload *workload, const char *path)
{
    FILE *file = fopen(path, "wb");
    require(file != NULL, "create the read-back file");
    for (size_t i = 0; i < workload->count; i++) {
        const struct dataset *dataset = &workload->datasets[i];
        require(fwrite(dataset->read_back, dataset->size, 1, file) == 1, "save what was read");
        free(dataset->values);
        free(dataset->read_back);
    }
    require(fclose(file) == 0, "save what was read");
    free(workload->datasets);
}

int main(int argc, char **argv)
{
    require(argc >= 4, "run without INPUT READ_BACK SECONDS");
    struct workload workload = load_workload(argv[1], argv + 4);
    const double end = cpu_seconds() + strtod(argv[3], NULL);
    do {
        run_pass(&workload);
    } while (cpu_seconds() < end);
    save_and_free(&workload, argv[2]);
    return EXIT_SUCCESS;
}
