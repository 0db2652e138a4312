/* HPCG's report. */
#include "h5tools/runs/results.h"
#include "test/fuzz/fuzz_lines.h"

#include <math.h>

static void check_rating(struct line_reader *lines)
{
    struct error error;
    double rating;
    bool is_report = false;
    if (hpcg_read_rating(lines, &rating, &is_report, &error))
        require(is_report ? isfinite(rating) : isnan(rating));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_rating, data, size);
    return 0;
}
