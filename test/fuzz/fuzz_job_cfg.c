/* A run's job.cfg, its WALL_CLOCK, and the keys of --group-by. */
#include "h5tools/runs/config.h"
#include "test/fuzz/fuzz_lines.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static void check_wall_clock(const char *text)
{
    struct error error;
    double seconds;
    if (config_parse_wall_clock(text, &seconds, &error))
        require(seconds >= 0 && isfinite(seconds));
}

static void check_config(struct line_reader *lines)
{
    struct error error;
    struct config_keys keys;
    char group_by[] = "mpi_ver,NOTE";
    require(config_choose_keys(group_by, &keys, &error));
    struct config config = {0};
    if (config_read(lines, &keys, &config, &error)) {
        for (size_t key = 0; key < keys.count; key++) {
            const char *const value = config.values[key];
            require(!value || (*value && !isspace((unsigned char)*value)));
        }
        const char *const fixed = config.values[KEY_MPI];
        const char *const grouped = config.values[KEY_FIRST_GROUP];
        require(fixed && grouped ? strcmp(fixed, grouped) == 0 : fixed == grouped);
        if (config.values[KEY_WALL_CLOCK])
            check_wall_clock(config.values[KEY_WALL_CLOCK]);
    }
    config_free(&config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_config, data, size);

    char *const text = strndup((const char *)data, size);
    require(text != NULL);
    check_wall_clock(text);
    struct error error;
    struct config_keys keys;
    if (config_choose_keys(text, &keys, &error))
        require(keys.count > KEY_FIRST_GROUP && keys.count <= KEY_LIMIT);
    free(text);
    return 0;
}
