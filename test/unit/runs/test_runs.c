#include "h5tools/base/memory.h"
#include "h5tools/runs/config.h"
#include "h5tools/runs/results.h"
#include "h5tools/runs/statistics.h"
#include "test/unit/suite.h"

#include <math.h>
#include <string.h>

static struct error error;
static struct line_reader reader;

/* Serves one text at a time. */
static struct line_reader *lines_of(const char *text)
{
    static char copy[256];
    if (reader.stream)
        fclose(reader.stream);
    snprintf(copy, sizeof copy, "%s", text);
    reader = (struct line_reader){.stream = fmemopen(copy, strlen(copy), "r"), .name = "f"};
    return &reader;
}

#define PICK(choices, seed) ((choices)[next_random(seed) % COUNT_OF(choices)])

static void any_mix_of_spellings_gives_the_same_value(void)
{
    static const char *const starts[] = {"", "\xef\xbb\xbf", "\n\n", "# MPI_VER=0\r\n", "A=it's\n"};
    static const char *const exports[] = {"", "  ", "export ", "\texport\t", "declare -x "};
    static const char *const names[] = {"MPI_VER=", "mpi_ver=", "Mpi_Ver = "};
    static const char *const quotes[] = {"", "\"", "'"};
    static const char *const ends[] = {"", "\n", "\r\n", "\r", " \t\n", ";\n", " # \"it's\n"};
    struct config_keys keys;
    CU_ASSERT_FATAL(config_choose_keys(NULL, &keys, &error));
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        const char *const start = PICK(starts, &seed), *const export = PICK(exports, &seed);
        const char *const name = PICK(names, &seed), *const quote = PICK(quotes, &seed);
        char text[100];
        snprintf(text, sizeof text, "%s%s%s%sOpen MPI 1.10%s%s", start, export, name, quote, quote,
                 PICK(ends, &seed));
        struct config config = {0};
        CU_ASSERT(config_read(lines_of(text), &keys, &config, &error));
        CU_ASSERT(config.values[KEY_MPI] && strcmp(config.values[KEY_MPI], "Open MPI 1.10") == 0);
        CU_ASSERT_PTR_NULL(config.values[KEY_JOB]);
        config_free(&config);
    }
}

static void a_key_matches_only_its_whole_name(void)
{
    char group_by[] = " exported , mpi";
    struct config_keys keys;
    CU_ASSERT_FATAL(config_choose_keys(group_by, &keys, &error));
    struct config config = {0};
    CU_ASSERT_FATAL(config_read(lines_of("exported=1\nMPI_VERSION=2\nOLD_MPI_VER=3\n"), &keys,
                                &config, &error));
    CU_ASSERT_STRING_EQUAL(config.values[KEY_FIRST_GROUP], "1");
    CU_ASSERT(!config.values[KEY_FIRST_GROUP + 1] && !config.values[KEY_MPI]);
    config_free(&config);
}

static void notations_of_a_time_agree(void)
{
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        const int total = (int)(next_random(&seed) % 1000000);
        const int s = total % 60, m = total / 60 % 60, h = total / 3600 % 24, d = total / 86400;
        char texts[5][60];
        snprintf(texts[0], sizeof *texts, "%d", total);
        snprintf(texts[1], sizeof *texts, "%d-%02d:%02d:%02d", d, h, m, s);
        snprintf(texts[2], sizeof *texts, "%02d:%02d:%02d", total / 3600, m, s);
        snprintf(texts[3], sizeof *texts, "%dm%d.000s", total / 60, s);
        snprintf(texts[4], sizeof *texts, "%dd %dh %dmin %dsec", d, h, m, s);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            double seconds = -1;
            CU_ASSERT(config_parse_wall_clock(texts[i], &seconds, &error) && seconds == total);
        }
    }
}

static void osu_mean_covers_the_sizes_up_to_the_limit(void)
{
    static const char text[] = "# Size Latency\n1 1.0\n2 2.0\n4 6.0\n";
    static const double means[] = {1, 1.5, 1.5, 3};
    double mean = 0;
    CU_ASSERT(osu_read_mean(lines_of(text), 0, &mean, &error) && isnan(mean));
    for (size_t limit = 1; limit <= COUNT_OF(means); limit++)
        CU_ASSERT(osu_read_mean(lines_of(text), limit, &mean, &error) && mean == means[limit - 1]);
    CU_ASSERT_FALSE(osu_read_mean(lines_of("1 1e308\n2 1e308\n"), 2, &mean, &error));
}

#define RATING "HPCG result is VALID with a GFLOP/s rating of"

static void hpcg_rating_is_the_last_one(void)
{
    double rating = 0;
    bool is_report = false;
    CU_ASSERT(hpcg_read_rating(lines_of(RATING " 4\n"), &rating, &is_report, &error));
    CU_ASSERT(isnan(rating) && !is_report);
    CU_ASSERT(hpcg_read_rating(lines_of(RATING ": 1\n" RATING "=2.5\n# " RATING "=3\n"), &rating,
                               &is_report, &error));
    CU_ASSERT(rating == 2.5 && is_report);
}

static void statistics_skip_missing_values(void)
{
    const struct sample_statistics four = sample_describe((double[]){9, NAN, 2, 4, NAN, 1}, 6);
    CU_ASSERT(four.mean == 4 && four.median == 3);
    CU_ASSERT_DOUBLE_EQUAL(four.standard_deviation, sqrt(38.0 / 3), 1e-12);
    CU_ASSERT_FALSE(sample_is_outlier(&four, NAN));

    const struct sample_statistics one = sample_describe((double[]){NAN, 5}, 2);
    CU_ASSERT(one.mean == 5 && isnan(one.standard_deviation) && !sample_is_outlier(&one, 500));
    CU_ASSERT(isnan(sample_describe((double[]){NAN}, 1).mean));
    CU_ASSERT_EQUAL(sample_describe((double[]){0.1, 0.1, 0.1}, 3).standard_deviation, 0);
}

static void a_far_minority_is_found_at_any_scale(void)
{
    uint64_t seed = 3;
    for (int round = 0; round < 1000; round++) {
        double values[20], scratch[COUNT_OF(values)];
        const size_t count = 3 + next_random(&seed) % (COUNT_OF(values) - 2);
        const size_t far = next_random(&seed) % ((count + 1) / 2);
        const double scale = pow(10, (double)(next_random(&seed) % 19) - 6);
        for (size_t i = 0; i < count; i++)
            scratch[i] = values[i] =
                scale * (i < far ? 21.69 : 1.71) * (1 + (double)(next_random(&seed) % 100) / 1000);
        const struct sample_statistics statistics = sample_describe(scratch, count);
        for (size_t i = 0; i < count; i++)
            CU_ASSERT_EQUAL(sample_is_outlier(&statistics, values[i]), i < far);
    }
}

CU_TestInfo suite_tests[] = {TEST(any_mix_of_spellings_gives_the_same_value),
                             TEST(a_key_matches_only_its_whole_name),
                             TEST(notations_of_a_time_agree),
                             TEST(osu_mean_covers_the_sizes_up_to_the_limit),
                             TEST(hpcg_rating_is_the_last_one),
                             TEST(statistics_skip_missing_values),
                             TEST(a_far_minority_is_found_at_any_scale),
                             CU_TEST_INFO_NULL};
