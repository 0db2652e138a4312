#include "h5tools/output/screen.h"

#include "h5tools/base/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Counts bytes, which are never fewer than columns. A word that fills a line is cut. */
static size_t length_of_line(const char *text, size_t room)
{
    size_t length = strnlen(text, room + 1);
    if (length <= room)
        return length;
    const char *const space = memrchr(text, ' ', length);
    if (space && space > text)
        return (size_t)(space - text);
    length = room;
    while (length > room - 3 && ((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    return length;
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
