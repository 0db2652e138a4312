#include "h5tools/base/terminal.h"

#include "h5tools/base/memory.h"

#include <stdint.h>
#include <string.h>

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||      /* C0, DEL and C1 */
           code == 0x061c || code == 0x200e || code == 0x200f || /* Direction marks */
           (code >= 0x2028 && code <= 0x202e) ||                 /* Line breaks and overrides */
           (code >= 0x2066 && code <= 0x2069);                   /* Isolates */
}

/* Returns the first character's length. A byte that starts no valid UTF-8 is read as Latin-1. */
static size_t decode(const unsigned char *text, uint32_t *code)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 1;
    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t wide = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 1;
        wide = wide << 6 | (text[i] & 0x3fU);
    }
    if (wide < least_of_length[length] || wide > 0x10ffff || (wide >= 0xd800 && wide <= 0xdfff))
        return 1;
    *code = wide;
    return length;
}

/* Puts what stands for the first character of `*text` in `shown`, and moves past it. */
static size_t show_next(const char **text, char *shown)
{
    const char *const character = *text;
    uint32_t code;
    const size_t length = decode((const unsigned char *)character, &code);
    *text += length;
    if (is_control(code)) {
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
