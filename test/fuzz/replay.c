/* Feeds the files named on the command line to a fuzz target, in a build without libFuzzer. */
#include "test/fuzz/fuzz.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct stat status;
        FILE *const file = fopen(argv[i], "rb");
        if (!file || fstat(fileno(file), &status) != 0)
            err(EXIT_FAILURE, "%s", argv[i]);
        const size_t size = (size_t)status.st_size;
        uint8_t *const data = malloc(size ? size : 1);
        if (!data || fread(data, 1, size, file) != size)
            err(EXIT_FAILURE, "%s", argv[i]);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    printf("replayed %d inputs\n", argc - 1);
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
