#include "h5tools/base/terminal.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/utf8.h"

#include <stdint.h>
#include <string.h>

static bool is_control(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||      /* C0, DEL and C1 */
           code == 0x061c || code == 0x200e || code == 0x200f || /* Direction marks */
           (code >= 0x2028 && code <= 0x202e) ||                 /* Line breaks and overrides */
           (code >= 0x2066 && code <= 0x2069);                   /* Isolates */
}

/* Puts what stands for the first character of `*text` in `shown`, and moves past it. */
static size_t show_next(const char **text, char *shown)
{
    const char *const character = *text;
    int32_t code;
    const size_t length = utf8_decode(character, &code);
    *text += length;
    /* A terminal that is not set to UTF-8 reads a stray byte as Latin-1. */
    if (is_control(code == UTF8_STRAY_BYTE ? (unsigned char)*character : code)) {
        *shown = '?';
        return 1;
    }
    memmove(shown, character, length);
    return length;
}

void make_printable(char *text)
{
    for (const char *rest = text; *rest;)
        text += show_next(&rest, text);
    *text = '\0';
}

void write_printable(FILE *stream, const char *text)
{
    for (char shown[4]; *text;)
        fwrite(shown, 1, show_next(&text, shown), stream);
}

/* Holds a line until it ends, since a write may stop in the middle of a character. */
struct guard {
    FILE *terminal;
    ARRAY(char) line;
};

static bool pass_on(struct guard *guard, const char *ending)
{
    if (guard->line.count > 0) {
        guard->line.items[guard->line.count] = '\0';
        write_printable(guard->terminal, guard->line.items);
        guard->line.count = 0;
    }
    return fputs(ending, guard->terminal) != EOF && fflush(guard->terminal) == 0;
}

static ssize_t guard_write(void *cookie, const char *bytes, size_t count)
{
    struct guard *const guard = cookie;
    struct error ignored;
    if (!array_reserve(&guard->line, guard->line.count + count + 1, &ignored))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (bytes[i] != '\n')
            guard->line.items[guard->line.count++] = bytes[i];
        else if (!pass_on(guard, "\n"))
            return 0;
    return (ssize_t)count;
}

static int guard_close(void *cookie)
{
    struct guard *const guard = cookie;
    const bool passed = pass_on(guard, "");
    const bool closed = guard->terminal == stdout || fclose(guard->terminal) == 0;
    array_free(&guard->line);
    free(guard);
    return passed && closed ? 0 : EOF;
}

FILE *terminal_guard(FILE *terminal)
{
    const cookie_io_functions_t functions = {.write = guard_write, .close = guard_close};
    struct guard *const guard = calloc(1, sizeof *guard);
    FILE *const stream = guard ? fopencookie(guard, "w", functions) : NULL;
    if (!stream) {
        free(guard);
        return NULL;
    }
    guard->terminal = terminal;
    setlinebuf(stream);
    return stream; /* NOLINT(clang-analyzer-unix.Malloc): the stream owns the guard. */
}
