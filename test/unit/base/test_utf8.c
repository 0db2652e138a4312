/* Measuring, cutting and escaping text that may hold any bytes. */
#include "h5tools/base/memory.h"
#include "h5tools/base/utf8.h"
#include "test/unit/suite.h"

#include <string.h>

#define WIDE "\xe8\xa8\x88"
#define ACCENT "\xcc\x81"

static void characters_take_their_columns(void)
{
    CU_ASSERT_EQUAL(utf8_width(""), 0);
    CU_ASSERT_EQUAL(utf8_width("x" WIDE WIDE), 5);
    CU_ASSERT_EQUAL(utf8_width("e" ACCENT), 1);
    CU_ASSERT_EQUAL(utf8_width("\xb5m\xe8\xa8"), 4);
}

static void a_prefix_ends_between_characters(void)
{
    CU_ASSERT_EQUAL(utf8_prefix(WIDE WIDE, 5, SIZE_MAX), 3);
    CU_ASSERT_EQUAL(utf8_prefix(WIDE WIDE, SIZE_MAX, 3), 3);
    CU_ASSERT_EQUAL(utf8_prefix(WIDE WIDE, 6, 4), 6);
    CU_ASSERT_EQUAL(utf8_prefix("e" ACCENT "x", SIZE_MAX, 1), 3);
    CU_ASSERT_EQUAL(utf8_prefix("\xb5\xb5\xb5", 2, SIZE_MAX), 2);
}

static void only_stray_bytes_are_mended_or_escaped(void)
{
    static const struct {
        const char *text, *mended, *escaped;
    } cases[] = {
        {WIDE "\xe9", WIDE "?", WIDE "\\xe9"},
        {"\xc0\xaf", "??", "\\xc0\\xaf"},                     /* Overlong. */
        {"\xed\xa0\x80", "???", "\\xed\\xa0\\x80"},           /* A surrogate. */
        {"\xf4\x90\x80\x80", "????", "\\xf4\\x90\\x80\\x80"}, /* Past U+10FFFF. */
        {"\\xe9", "\\xe9", "\\x5cxe9"},
        {"C:\\x41\\n\\", "C:\\x41\\n\\", "C:\\x41\\n\\"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *const mended = strdup(cases[i].text), *const escaped = utf8_escape(cases[i].text);
        utf8_mend(mended);
        CU_ASSERT_STRING_EQUAL(mended, cases[i].mended);
        CU_ASSERT_STRING_EQUAL(escaped, cases[i].escaped);
        free(mended);
        free(escaped);
    }
}

/* Every text of six bytes from those that matter to an escape. */
static void escaping_loses_nothing(void)
{
    static const char bytes[] = "\\x5ce9\xc3\xa9";
    size_t wrong = 0;
    for (unsigned number = 0; number < 1U << 18; number++) {
        char text[7] = "";
        for (unsigned i = 0; i < 6; i++)
            text[i] = bytes[number >> 3 * i & 7];
        char *const escaped = utf8_escape(text);
        utf8_mend(escaped); /* It would spoil a byte that had been left stray. */
        utf8_unescape(escaped);
        wrong += strcmp(escaped, text) != 0;
        free(escaped);
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

CU_TestInfo suite_tests[] = {
    TEST(characters_take_their_columns),
    TEST(a_prefix_ends_between_characters),
    TEST(only_stray_bytes_are_mended_or_escaped),
    TEST(escaping_loses_nothing),
    CU_TEST_INFO_NULL,
};
