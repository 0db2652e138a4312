#include "h5tools/base/error.h"

#include "h5tools/base/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum error_kind error_kind_of_errno(int number)
{
    if (number == ENOENT || number == ENOTDIR)
        return ERROR_ABSENT;
    return number == EWOULDBLOCK || number == EBUSY ? ERROR_BUSY : ERROR_PASSING;
}

__attribute__((format(printf, 4, 0))) static void compose(struct error *error, enum error_kind kind,
                                                          const char *cause, const char *format,
                                                          va_list arguments)
{
    struct error line;
    line.kind = kind;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    if (cause) {
        const size_t length = strlen(line.message);
        snprintf(line.message + length, sizeof line.message - length, ": %.1500s", cause);
    }
    make_printable(line.message);
    *error = line;
}

#define COMPOSE(error, kind, cause, format)             \
    do {                                                \
        va_list arguments;                              \
        va_start(arguments, format);                    \
        compose(error, kind, cause, format, arguments); \
        va_end(arguments);                              \
    } while (0)

void error_set_as(enum error_kind kind, struct error *error, const char *format, ...)
{
    COMPOSE(error, kind, NULL, format);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    const enum error_kind kind = error_kind_of_errno(errno);
    const char *const cause = strerror(errno);
    COMPOSE(error, kind, cause, format);
}

void error_add_context(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    COMPOSE(error, cause.kind, cause.message, format);
}
