/* Lines read, and progress bars written. */
#include "h5tools/base/lines.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/progress.h"
#include "test/unit/suite.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static struct error error;
static char written[2 * LINE_LIMIT];

static FILE *capture(void)
{
    written[0] = '\0';
    return fmemopen(written, sizeof written, "w");
}

/* The lines with a '|' after each, or the error. */
static const char *lines_of(const char *text, size_t size)
{
    FILE *const file = tmpfile(), *const joined = capture();
    fwrite(text, 1, size, file);
    rewind(file);
    struct line_reader lines = {.stream = file, .name = "f"};
    for (char *line; (line = line_reader_next(&lines, &error));)
        fprintf(joined, "%s|", trim_space(line));
    fclose(file);
    fclose(joined);
    return lines.failed ? error.message : written;
}

#define LINES_OF(literal) lines_of(literal, sizeof(literal) - 1)

static void lines_do_not_depend_on_how_they_were_saved(void)
{
    CU_ASSERT_STRING_EQUAL(LINES_OF("x\n\n y \n"), "x||y|");
    CU_ASSERT_STRING_EQUAL(LINES_OF("\xef\xbb\xbfx\r\n\r\ny\r\n"), "x||y|");
    CU_ASSERT_STRING_EQUAL(LINES_OF("x\r\ry"), "x||y|");
    CU_ASSERT_STRING_EQUAL(LINES_OF(""), "");
}

static void what_is_not_text_is_named(void)
{
    CU_ASSERT_STRING_EQUAL(LINES_OF("\xff\xfex\0"), "f is UTF-16; save it as UTF-8");
    CU_ASSERT_STRING_EQUAL(LINES_OF("x\ny\0z"), "f is not text: line 2 holds a NUL byte");
    static char line[LINE_LIMIT + 1];
    memset(line, 'x', sizeof line);
    CU_ASSERT_EQUAL(strlen(lines_of(line, LINE_LIMIT)), LINE_LIMIT + 1);
    CU_ASSERT_STRING_EQUAL(lines_of(line, sizeof line), "f: line 1 is longer than 65536 bytes");
}

static void draw_half(FILE *stream)
{
    struct progress progress = progress_start(stream, "Work");
    progress_update(&progress, 1, 100);
    progress.next_draw = 0;
    progress_update(&progress, 50, 100);
    progress_clear(&progress);
}

static void progress_shows_only_on_a_terminal(void)
{
    FILE *const file = tmpfile();
    draw_half(file);
    CU_ASSERT_EQUAL(ftell(file), 0);
    fclose(file);

    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    CU_ASSERT_FATAL(master >= 0 && unlockpt(master) == 0);
    FILE *const terminal = fdopen(open(ptsname(master), O_WRONLY | O_NOCTTY), "w");
    draw_half(terminal);
    fclose(terminal);
    FILE *const screen = fdopen(master, "r");
    written[fread(written, 1, sizeof written - 1, screen)] = '\0';
    fclose(screen);
    CU_ASSERT(strstr(written, "\rWork [###############               ]  50%") == written);
    CU_ASSERT_PTR_NOT_NULL(strstr(written, "left\033[K\r\033[K"));
}

CU_TestInfo suite_tests[] = {
    TEST(lines_do_not_depend_on_how_they_were_saved),
    TEST(what_is_not_text_is_named),
    TEST(progress_shows_only_on_a_terminal),
    CU_TEST_INFO_NULL,
};
