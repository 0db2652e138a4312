#include "h5tools/job/copies.h"
#include "test/unit/suite.h"

#define T 1700000000.0

/* `clock` is the node's wall clock at the start, and `epoch` what the samples show, or 0. */
static struct inspection copy(enum holder holder, double clock, double epoch, int64_t rows)
{
    struct inspection made =
        inspection_of_nothing(holder, rows > 0 ? FILE_WITH_TABLES : FILE_NO_TABLES);
    made.trace.started = clock;
    made.trace.began_at = epoch;
    made.trace.written = T + 1000;
    made.rows = rows;
    return made;
}

static struct inspection cut_short(struct inspection whole)
{
    whole.is_cut_short = true;
    return whole;
}

static struct inspection unclosed(double written)
{
    struct inspection made = inspection_of_nothing(HOLDER_SLURMS_FILE, FILE_UNCLOSED);
    made.trace.written = written;
    return made;
}

static void each_pair_has_its_rank_from_either_side(void)
{
    const struct inspection merged = copy(HOLDER_JOB_FILE, T, T, 50);
    const struct inspection journal = cut_short(copy(HOLDER_JOURNAL, T, T, 50));
    const struct {
        struct inspection copy, other;
        enum copy_rank rank;
    } cases[] = {
        {copy(HOLDER_SLURMS_FILE, T, T, 50), merged, COPY_EQUAL},
        {copy(HOLDER_SLURMS_FILE, T + 600, T + 600, 5), merged, COPY_OF_LATER_RUN},
        {copy(HOLDER_SAVED_FILE, T - 600, T - 600, 500), merged, COPY_OF_EARLIER_RUN},
        /* Summer time ended between the runs, with and without samples to show it. */
        {copy(HOLDER_SLURMS_FILE, T - 3000, T + 600, 5), merged, COPY_OF_LATER_RUN},
        {copy(HOLDER_SLURMS_FILE, T - 3000, 0, 0), merged, COPY_OF_LATER_RUN},
        {copy(HOLDER_SLURMS_FILE, T - 4000, 0, 0), merged, COPY_OF_EARLIER_RUN},
        {copy(HOLDER_SLURMS_FILE, T, 0, 0), journal, COPY_LESSER},
        {copy(HOLDER_SLURMS_FILE, T, T, 50), journal, COPY_FULLER},
        {copy(HOLDER_SLURMS_FILE, T, T, 49), journal, COPY_LESSER},
        {journal, merged, COPY_LESSER},
        {unclosed(T + 1010), journal, COPY_LESSER},
        {unclosed(T + 2000), journal, COPY_OF_LATER_RUN},
        {unclosed(T), merged, COPY_OF_LATER_RUN},
        {unclosed(T), cut_short(merged), COPY_LESSER},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CU_ASSERT_EQUAL(copy_rank_beside(&cases[i].copy, &cases[i].other), cases[i].rank);
        CU_ASSERT_EQUAL(copy_rank_beside(&cases[i].other, &cases[i].copy),
                        COPY_OF_LATER_RUN - cases[i].rank);
    }
}

CU_TestInfo suite_tests[] = {TEST(each_pair_has_its_rank_from_either_side), CU_TEST_INFO_NULL};
