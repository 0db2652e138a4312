#include "h5tools/base/memory.h"
#include "h5tools/output/sink.h"
#include "test/unit/suite.h"

#include <math.h>
#include <string.h>

static struct error error;
static struct output output;
static char written[1 << 20];

static struct sink *open_sink(enum sink_format format, const struct sink_column *columns)
{
    output = (struct output){.stream = fmemopen(written, sizeof written, "w")};
    struct sink *const sink = sink_open(format, columns, &output, &error);
    if (!sink)
        abort();
    return sink;
}

static const char *closed(struct sink *sink)
{
    CU_ASSERT(sink_close(sink, true, &error));
    fclose(output.stream);
    return written;
}

static void csv_cells_stay_text(void)
{
    static const char *const cases[][2] = {{"n-1", "n-1,n-1\n"},
                                           {"", ",\n"},
                                           {"a\"b", "\"a\"\"b\",\"a\"\"b\"\n"},
                                           {"=1", "'=1,'=1\n"},
                                           {"+1", "'+1,'+1\n"},
                                           {"a\nb", "\"a\nb\",\"a\nb\"\n"},
                                           {"-4", "'-4,-4\n"},
                                           {"-4x", "'-4x,'-4x\n"},
                                           {"@a,b", "\"'@a,b\",\"'@a,b\"\n"}};
    static const struct sink_column columns[] = {{"t", SINK_TEXT}, {"s", SINK_STEP}, {0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sink *const sink = open_sink(SINK_CSV, columns);
        sink_text(sink, cases[i][0]);
        sink_text(sink, cases[i][0]);
        CU_ASSERT_STRING_EQUAL(closed(sink) + strlen("t,s\n"), cases[i][1]);
    }
}

static const char *two_rows_as(enum sink_format format)
{
    static const struct sink_column columns[] = {{"name", SINK_TEXT}, {"n", SINK_UNSIGNED}, {0}};
    struct sink *const sink = open_sink(format, columns);
    sink_add_column(sink, SINK_REAL, "%s", "rate");
    sink_text(sink, "=\xc3\xa9\n");
    sink_unsigned(sink, 1000);
    sink_rounded(sink, 10.004, 2);
    sink_text(sink, "\xff");
    sink_null(sink);
    sink_rounded(sink, (double)NAN, 2);
    return closed(sink);
}

static void wide_and_combining_characters_align(void)
{
    static const struct sink_column columns[] = {{"name", SINK_TEXT}, {"n", SINK_UNSIGNED}, {0}};
    struct sink *const sink = open_sink(SINK_TABLE, columns);
    sink_text(sink, "計算機");
    sink_unsigned(sink, 1);
    sink_text(sink, "e\xcc\x81");
    sink_unsigned(sink, 2);
    CU_ASSERT_STRING_EQUAL(closed(sink), "name    n\n"
                                         "計算機  1\n"
                                         "e\xcc\x81       2\n");
}

static void unknown_values_stay_unknown(void)
{
    CU_ASSERT_STRING_EQUAL(two_rows_as(SINK_TABLE), "name     n  rate\n"
                                                    "=\xc3\xa9?   1000    10\n"
                                                    "\xff        -     -\n");
    CU_ASSERT_STRING_EQUAL(two_rows_as(SINK_CSV),
                           "name,n,rate\n\"'=\xc3\xa9\n\",1000,10\n\xff,,\n");
    CU_ASSERT_STRING_EQUAL(two_rows_as(SINK_JSON),
                           "[\n{\"name\": \"=\xc3\xa9\\n\", \"n\": 1000, \"rate\": 10},\n"
                           "{\"name\": \"?\", \"n\": null, \"rate\": null}\n]\n");
}

static void no_rows_leave_a_header_or_an_empty_array(void)
{
    static const struct sink_column columns[] = {{"a", SINK_TEXT}, {"b", SINK_REAL}, {0}};
    CU_ASSERT_STRING_EQUAL(closed(open_sink(SINK_CSV, columns)), "a,b\n");
    CU_ASSERT_STRING_EQUAL(closed(open_sink(SINK_JSON, columns)), "[]\n");
}

enum {
    ROWS = 3000
};

static const struct sink_column sample_columns[] = {
    {"node", SINK_TEXT},  {"time", SINK_UNSIGNED}, {"count", SINK_UNSIGNED},
    {"mean", SINK_FIXED}, {"first", SINK_REAL},    {0}};

static struct sample {
    uint64_t time, count;
    double mean;
} samples[ROWS];

static void a_batch_is_its_cells(void)
{
    static const char node[] = "a node, whose name is longer than the usual label";
    static char by_cell[sizeof written];
    for (enum sink_format format = SINK_TABLE; format <= SINK_JSON_INDENTED; format++) {
        struct sink *sink = open_sink(format, sample_columns);
        for (size_t i = 0; i < ROWS; i++) {
            samples[i] = (struct sample){i, i * i % 101, i % 97 ? (double)(i % 7) / 3 : 1e30};
            sink_text(sink, node);
            sink_unsigned(sink, samples[i].time);
            sink_unsigned(sink, samples[i].count);
            sink_real(sink, format == SINK_TABLE ? (samples[i].mean = 0.5) : samples[i].mean);
            sink_real(sink, samples->mean);
        }
        memcpy(by_cell, closed(sink), sizeof by_cell);

        const struct sink_vector vectors[] = {
            {SINK_TEXT, .values = node},
            {SINK_UNSIGNED, &samples->time, sizeof *samples, .seldom_repeats = true},
            {SINK_UNSIGNED, &samples->count, .stride = sizeof *samples},
            {SINK_FIXED, &samples->mean, .stride = sizeof *samples},
            {SINK_REAL, .values = &samples->mean}};
        sink = open_sink(format, sample_columns);
        sink_batch(sink, vectors, ROWS);
        /* Most rows are out before the end, except a table's. */
        CU_ASSERT_EQUAL(ftell(output.stream) > (long)strlen(by_cell) / 2, format != SINK_TABLE);
        CU_ASSERT_STRING_EQUAL(closed(sink), by_cell);
    }
}

static void the_same_bits_are_spelled_anew_in_another_type(void)
{
    static const struct sink_column columns[] = {{"t", SINK_TEXT}, {"v", SINK_SIGNED}, {0}};
    const int64_t value = -1;
    struct sink_vector vectors[] = {{SINK_TEXT, .values = "a"}, {SINK_SIGNED, .values = &value}};
    struct sink *const sink = open_sink(SINK_CSV, columns);
    sink_batch(sink, vectors, 1);
    vectors[1].type = SINK_UNSIGNED;
    sink_batch(sink, vectors, 1);
    vectors[1].values = NULL;
    sink_batch(sink, vectors, 1);
    CU_ASSERT_STRING_EQUAL(closed(sink), "t,v\na,-1\na,18446744073709551615\na,\n");
}

static void formats_go_by_name(void)
{
    enum sink_format format = SINK_TABLE;
    CU_ASSERT(sink_parse_format("JSON", &format, &error) && format == SINK_JSON);
    CU_ASSERT_FALSE(sink_parse_format("xml", &format, &error));
}

CU_TestInfo suite_tests[] = {
    TEST(csv_cells_stay_text),         TEST(wide_and_combining_characters_align),
    TEST(unknown_values_stay_unknown), TEST(no_rows_leave_a_header_or_an_empty_array),
    TEST(a_batch_is_its_cells),        TEST(the_same_bits_are_spelled_anew_in_another_type),
    TEST(formats_go_by_name),          CU_TEST_INFO_NULL,
};
