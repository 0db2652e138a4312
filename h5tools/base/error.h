/*
 * How the tools fail: a function returns false and leaves one line in the caller's `struct error`.
 * Only the command line layer prints it.
 */
#ifndef H5TOOLS_BASE_ERROR_H
#define H5TOOLS_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[2048];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Control characters become '?', so that a user's text cannot break the line. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Adds ": " and the cause that errno names. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts the text and ": " before the line already there. */
void error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(...)`. Macros, so that static analysis sees the false. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_within(...) (error_add_context(__VA_ARGS__), false)

#endif
