/*
 * Usage: cut_down_host PLUGIN CHUNK RAW
 *
 * A host that exports only HDF5's two memory functions. The plugin must decode for it, and must
 * refuse a damaged chunk and a new dataset without calling anything else.
 */
#include <dlfcn.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CAPACITY (1U << 22)

void *H5allocate_memory(size_t size, hbool_t clear)
{
    return clear ? calloc(1, size) : malloc(size);
}

herr_t H5free_memory(void *mem)
{
    free(mem);
    return 0;
}

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void *read_file(const char *path, size_t *size)
{
    FILE *const file = fopen(path, "rb");
    void *const bytes = malloc(CAPACITY);
    require(file && bytes, path);
    *size = fread(bytes, 1, CAPACITY, file);
    fclose(file);
    return bytes;
}

int main(int argc, char **argv)
{
    require(argc == 4, "three arguments");
    const H5Z_class2_t *(*get_info)(void);
    *(void **)&get_info = dlsym(dlopen(argv[1], RTLD_NOW), "H5PLget_plugin_info");
    require(get_info, "loading the plugin");
    const H5Z_class2_t *const plugin = get_info();

    size_t size, raw_size, capacity = CAPACITY;
    void *buffer = read_file(argv[2], &size);
    void *const raw = read_file(argv[3], &raw_size);
    require(plugin->set_local(0, 0, 0) < 0, "refusing a new dataset");
    require(plugin->filter(H5Z_FLAG_REVERSE, 0, NULL, size - 1, &capacity, &buffer) == 0,
            "refusing a damaged chunk");
    require(plugin->filter(H5Z_FLAG_REVERSE, 0, NULL, size, &capacity, &buffer) == raw_size &&
                memcmp(buffer, raw, raw_size) == 0,
            "decoding");
    free(buffer);
    free(raw);
    return EXIT_SUCCESS;
}
