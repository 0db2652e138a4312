#include "h5tools/base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define ESCAPE_LENGTH 4

size_t utf8_decode(const char *text, int32_t *code)
{
    const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, -1, code);
    if (length > 0)
        return (size_t)length;
    *code = UTF8_STRAY_BYTE;
    return 1;
}

static size_t width_of(int32_t code)
{
    return code == UTF8_STRAY_BYTE ? 1 : (size_t)utf8proc_charwidth(code);
}

size_t utf8_width(const char *text)
{
    size_t width = 0;
    for (int32_t code; *text; width += width_of(code))
        text += utf8_decode(text, &code);
    return width;
}

size_t utf8_prefix(const char *text, size_t most_bytes, size_t most_columns)
{
    size_t bytes = 0, columns = 0;
    while (text[bytes]) {
        int32_t code;
        const size_t length = utf8_decode(text + bytes, &code);
        columns += width_of(code);
        if (bytes + length > most_bytes || columns > most_columns)
            break;
        bytes += length;
    }
    return bytes;
}

void utf8_mend(char *text)
{
    while (*text) {
        int32_t code;
        const size_t length = utf8_decode(text, &code);
        if (code == UTF8_STRAY_BYTE)
            *text = '?';
        text += length;
    }
}

/* The byte that an escape at the start of `text` stands for, or 0 if there is no escape. */
static char escaped_byte(const char *text)
{
    if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, "0123456789abcdef") < 2)
        return 0;
    const long byte = strtol((const char[]){text[2], text[3], '\0'}, NULL, 16);
    return (char)(byte >= 0x80 || byte == '\\' ? byte : 0);
}

char *utf8_escape(const char *text)
{
    char *const escaped = malloc(ESCAPE_LENGTH * strlen(text) + 1), *end = escaped;
    if (!escaped)
        return NULL;
    while (*text) {
        int32_t code;
        const size_t length = utf8_decode(text, &code);
        if (code == UTF8_STRAY_BYTE || escaped_byte(text))
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        else
            end = mempcpy(end, text, length);
        text += length;
    }
    *end = '\0';
    return escaped;
}

void utf8_unescape(char *text)
{
    for (const char *rest = text; *rest; text++) {
        const char byte = escaped_byte(rest);
        *text = (char)(byte ? byte : *rest);
        rest += byte ? ESCAPE_LENGTH : 1;
    }
    *text = '\0';
}
