#include "h5tools/base/lines.h"

#include <ctype.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Judges the byte that stopped the reading of a line. */
static bool ends_line(struct line_reader *reader, int stop, struct error *error)
{
    if (stop == '\r') {
        const int next = getc_unlocked(reader->stream);
        if (next != '\n' && next != EOF)
            ungetc(next, reader->stream);
    }
    if (ferror(reader->stream))
        return fail_errno(error, "cannot read %s", reader->name);
    if (reader->number == 1 &&
        (starts_with(reader->line, "\xff\xfe") || starts_with(reader->line, "\xfe\xff")))
        return fail(error, "%s is UTF-16; save it as UTF-8", reader->name);
    if (stop == '\0')
        return fail(error, "%s is not text: line %zu holds a NUL byte", reader->name,
                    reader->number);
    if (stop != '\r' && stop != '\n' && stop != EOF)
        return fail(error, "%s: line %zu is longer than %d bytes", reader->name, reader->number,
                    LINE_LIMIT);
    return true;
}

char *line_reader_next(struct line_reader *reader, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (reader->failed)
        return NULL;
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(reader->stream)) > 0 && c != '\n' && c != '\r' && length < LINE_LIMIT)
        reader->line[length++] = (char)c;
    reader->line[length] = '\0';
    if (c == EOF && length == 0 && !ferror(reader->stream))
        return NULL;
    reader->number++;
    reader->failed = !ends_line(reader, c, error);
    if (reader->failed)
        return NULL;
    /* On any line, since files get joined. */
    return reader->line +
           (starts_with(reader->line, byte_order_mark) ? strlen(byte_order_mark) : 0);
}

char *trim_space(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

char *plain_spaces(char *line)
{
    char *to = line;
    for (const char *from = line; *from; from++, to++) {
        *to = *from;
        if (from[0] == '\xc2' && from[1] == '\xa0') {
            *to = ' ';
            from++;
        }
    }
    *to = '\0';
    return line;
}

char *without_colours(char *line)
{
    char *to = line;
    for (const char *from = line; *from; from++) {
        const char *const end =
            starts_with(from, "\033[") ? from + 2 + strspn(from + 2, "0123456789;") : "";
        if (*end == 'm' || *end == 'K')
            from = end;
        else
            *to++ = *from;
    }
    *to = '\0';
    return line;
}
