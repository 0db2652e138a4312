#include "h5tools/base/error.h"

#include "h5tools/base/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void compose(struct error *error, const char *cause,
                                                          const char *format, va_list arguments)
{
    struct error line;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    if (cause) {
        const size_t length = strlen(line.message);
        snprintf(line.message + length, sizeof line.message - length, ": %.1500s", cause);
    }
    make_printable(line.message);
    *error = line;
}

#define COMPOSE(error, cause, format)             \
    do {                                          \
        va_list arguments;                        \
        va_start(arguments, format);              \
        compose(error, cause, format, arguments); \
        va_end(arguments);                        \
    } while (0)

void error_set(struct error *error, const char *format, ...)
{
    COMPOSE(error, NULL, format);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    const char *const cause = strerror(errno);
    COMPOSE(error, cause, format);
}

void error_add_context(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    COMPOSE(error, cause.message, format);
}
