#include "h5tools/output/screen.h"

#include "h5tools/base/terminal.h"
#include "h5tools/base/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* How many bytes of the text fit a line of `columns`. A word longer than a line is cut. */
static size_t length_of_line(const char *text, size_t columns)
{
    const size_t length = utf8_prefix(text, SIZE_MAX, columns);
    const char *const space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    return space && space > text ? (size_t)(space - text) : length;
}

void screen_paragraph(FILE *stream, int indent, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    int margin = 0;
    for (const char *rest = text; *rest; margin = indent) {
        const size_t length = length_of_line(rest, (size_t)(SCREEN_COLUMNS - margin));
        fprintf(stream, "%*s%.*s\n", margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}

void screen_sparkline(FILE *stream, const float *values, size_t count, double top, bool in_blocks)
{
    static const char *const marks[][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                           {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    for (size_t i = 0; i < count; i++)
        top = fmax(top, (double)values[i]);
    for (size_t i = 0; i < count; i++) {
        const double level = top > 0 ? round(7 * (double)values[i] / top) : 0;
        fputs(isnan(values[i]) ? " " : marks[in_blocks][level > 0 ? (size_t)fmin(level, 7) : 0],
              stream);
    }
}

void screen_bar(FILE *stream, double share, size_t count, bool in_blocks)
{
    static const char *const marks[][2] = {{"_", "#"}, {"▁", "█"}};
    for (size_t i = 0; i < count; i++)
        fputs(marks[in_blocks][(double)i + 0.5 <= share * (double)count], stream);
}
