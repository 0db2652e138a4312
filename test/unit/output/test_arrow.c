#include "h5tools/output/arrow.h"
#include "test/unit/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct error error;
static struct arrow_rows *rows;
static struct sink *sink;

static void start(enum arrow_text text, enum sink_type type)
{
    rows = arrow_create(text, &error);
    sink = rows ? sink_open_arrow(rows, &error) : NULL;
    if (!sink)
        abort();
    sink_add_column(sink, type, "c");
}

/* Moves the one column out of its batch, as a consumer may, and destroys all the rest. */
static struct ArrowArray finish(const char *format)
{
    struct ArrowSchema schema;
    struct ArrowArray batch;
    if (!sink_close(sink, true, &error) || !arrow_get_schema(rows, &schema, &error) ||
        !arrow_take_batch(rows, &batch, &error))
        abort();
    arrow_destroy(rows);
    CU_ASSERT_STRING_EQUAL(schema.children[0]->format, format);
    const struct ArrowArray column = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    schema.release(&schema);
    return column;
}

static bool is_null(const struct ArrowArray *column, size_t row)
{
    return !(((const uint8_t *)column->buffers[0])[row / 8] >> row % 8 & 1);
}

static void nulls_keep_their_places_as_a_column_grows(void)
{
    start(ARROW_PLAIN_TEXT, SINK_UNSIGNED);
    for (uint64_t i = 0; i < 1000; i++)
        if (i % 97 == 96)
            sink_null(sink);
        else
            sink_unsigned(sink, UINT64_MAX - i);
    struct ArrowArray column = finish("L");
    CU_ASSERT(column.length == 1000 && column.null_count == 10);
    for (size_t i = 0; i < 1000; i++)
        CU_ASSERT(i % 97 == 96 ? is_null(&column, i)
                               : !is_null(&column, i) &&
                                     ((const uint64_t *)column.buffers[1])[i] == UINT64_MAX - i);
    column.release(&column);
}

static void add_names(void)
{
    sink_batch(sink, &(struct sink_vector){SINK_TEXT, .values = "ab"}, 2);
    sink_null(sink);
    sink_text(sink, "\xe9");
    sink_text(sink, "ab");
}

static void text_is_utf8_plain_or_coded(void)
{
    start(ARROW_PLAIN_TEXT, SINK_TEXT);
    add_names();
    struct ArrowArray column = finish("u");
    CU_ASSERT(memcmp(column.buffers[1], (int32_t[]){0, 2, 4, 4, 5, 7}, 24) == 0);
    CU_ASSERT(memcmp(column.buffers[2], "abab?ab", 7) == 0 && is_null(&column, 2));
    column.release(&column);

    start(ARROW_CODED_TEXT, SINK_TEXT);
    add_names();
    column = finish("i");
    CU_ASSERT(memcmp(column.buffers[1], (int32_t[]){0, 0, 0, 1, 0}, 20) == 0);
    CU_ASSERT(column.dictionary->length == 2 && is_null(&column, 2));
    CU_ASSERT(memcmp(column.dictionary->buffers[2], "ab?", 3) == 0);
    column.release(&column);
}

static void a_time_that_is_no_date_is_null(void)
{
    static const double times[] = {1.7e9 + 0.5, -1, 1e10, NAN};
    start(ARROW_PLAIN_TEXT, SINK_TIME);
    sink_batch(sink, &(struct sink_vector){SINK_REAL, times, .stride = sizeof *times}, 4);
    sink_unsigned(sink, UINT64_MAX);
    struct ArrowArray column = finish("tss:UTC");
    CU_ASSERT(column.null_count == 4 && *(const int64_t *)column.buffers[1] == 1700000000);
    column.release(&column);
}

static bool takes(enum sink_type column, enum sink_type type, const void *value)
{
    struct ArrowArray batch;
    start(ARROW_PLAIN_TEXT, column);
    sink_batch(sink, &(struct sink_vector){type, .values = value}, 1);
    const bool taken = sink_close(sink, true, &error) && arrow_take_batch(rows, &batch, &error);
    if (taken)
        batch.release(&batch);
    arrow_destroy(rows);
    return taken;
}

static void no_number_changes_with_its_type(void)
{
    CU_ASSERT(takes(SINK_REAL, SINK_UNSIGNED, &(uint64_t){UINT64_C(1) << 63}));
    CU_ASSERT(takes(SINK_SIGNED, SINK_REAL, &(double){-3}));
    CU_ASSERT_FALSE(takes(SINK_REAL, SINK_UNSIGNED, &(uint64_t){UINT64_MAX}));
    CU_ASSERT_FALSE(takes(SINK_SIGNED, SINK_UNSIGNED, &(uint64_t){UINT64_C(1) << 63}));
    CU_ASSERT_FALSE(takes(SINK_UNSIGNED, SINK_SIGNED, &(int64_t){-1}));
    CU_ASSERT_FALSE(takes(SINK_UNSIGNED, SINK_REAL, &(double){0.5}));
    CU_ASSERT_FALSE(takes(SINK_UNSIGNED, SINK_REAL, &(double){NAN}));
}

CU_TestInfo suite_tests[] = {
    TEST(nulls_keep_their_places_as_a_column_grows),
    TEST(text_is_utf8_plain_or_coded),
    TEST(a_time_that_is_no_date_is_null),
    TEST(no_number_changes_with_its_type),
    CU_TEST_INFO_NULL,
};
