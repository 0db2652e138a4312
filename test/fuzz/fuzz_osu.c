/* The output of the OSU benchmarks. */
#include "h5tools/runs/results.h"
#include "test/fuzz/fuzz_lines.h"

#include <math.h>

static void check_mean(struct line_reader *lines)
{
    struct error error;
    double mean;
    if (osu_read_mean(lines, 4096, &mean, &error))
        require(!isinf(mean));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_mean, data, size);
    return 0;
}
