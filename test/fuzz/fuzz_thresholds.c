/* Each line is a value of --threshold. */
#include "h5tools/analysis/flags/flags.h"
#include "test/fuzz/fuzz_lines.h"

static void check_thresholds(struct line_reader *lines)
{
    struct error error;
    for (const char *line; (line = line_reader_next(lines, &error));) {
        struct thresholds thresholds = thresholds_default();
        if (!thresholds_parse(line, &thresholds, &error)) {
            require(error.message[0] && !strchr(error.message, '\n'));
            continue;
        }
        for (size_t i = 0; i < THRESHOLD_COUNT; i++)
            require(isnan(thresholds.of[i]) ? i < FLAG_COUNT
                                            : thresholds.of[i] >= 0 && isfinite(thresholds.of[i]));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_thresholds, data, size);
    return 0;
}
