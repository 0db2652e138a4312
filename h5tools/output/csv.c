#include "h5tools/output/csv.h"

#include "h5tools/base/memory.h"

#include <string.h>

void csv_write_text(FILE *stream, const char *text)
{
    csv_write_joined(stream, text, "", "");
}

void csv_write_joined(FILE *stream, const char *first, const char *separator, const char *second)
{
    const char *const parts[] = {first, separator, second};
    char leading = '\0';
    bool quoted = false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!leading)
            leading = *parts[i];
        quoted |= strpbrk(parts[i], ",\"\r\n") != NULL;
    }
    if (quoted)
        putc_unlocked('"', stream);
    if (leading && strchr("=+-@\t\r", leading))
        putc_unlocked('\'', stream);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *c = parts[i]; *c; c++) {
            if (*c == '"')
                putc_unlocked('"', stream);
            putc_unlocked(*c, stream);
        }
    if (quoted)
        putc_unlocked('"', stream);
}
