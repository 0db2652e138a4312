/* The texts that `h5prof runs` reads: job.cfg, OSU's and HPCG's output, and --group-by. */
#include "h5tools/analysis/runs/config.h"
#include "h5tools/analysis/runs/results.h"
#include "test/fuzz/fuzz.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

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

static void check_osu(struct line_reader *lines)
{
    struct error error;
    double mean;
    if (osu_read_mean(lines, 4096, &mean, &error))
        require(!isinf(mean));
}

static void check_hpcg(struct line_reader *lines)
{
    struct error error;
    double rating;
    if (hpcg_read_rating(lines, &rating, &error))
        require(!isinf(rating));
}

static void read_as(void (*check)(struct line_reader *), char *text, size_t size)
{
    struct line_reader lines = {.stream = fmemopen(text, size, "r"), .name = "input"};
    require(lines.stream != NULL);
    check(&lines);
    fclose(lines.stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    char *const text = calloc(size + 1, 1);
    require(text != NULL);
    memcpy(text, data, size);
    read_as(check_config, text, size);
    read_as(check_osu, text, size);
    read_as(check_hpcg, text, size);
    check_wall_clock(text);

    struct error error;
    struct config_keys keys;
    if (config_choose_keys(text, &keys, &error))
        require(keys.count > KEY_FIRST_GROUP && keys.count <= KEY_LIMIT);
    free(text);
    return 0;
}
