/*
 * How the tools fail: a function returns false and leaves one line in the caller's `struct error`.
 * Only the command line layer prints it.
 */
#ifndef H5TOOLS_BASE_ERROR_H
#define H5TOOLS_BASE_ERROR_H

#include <stdbool.h>

/* What a caller may conclude from a failure. Test the kind, and never search the message. */
enum error_kind {
    ERROR_DAMAGED,    /* The input itself is wrong, so another try gives the same answer. */
    ERROR_ABSENT,     /* There is no such file, folder or job. */
    ERROR_BUSY,       /* Another program is writing it, or holds its lock. */
    ERROR_PAST_LIMIT, /* It is larger than base/limits.h or a worker's budget allows. */
    ERROR_TOO_NEW,    /* It needs a later h5prof or HDF5, or a filter that is not installed. */
    ERROR_PASSING,    /* The system failed or refused. The same input may work next time. */
};

struct error {
    char message[2048];
    enum error_kind kind;
};

enum error_kind error_kind_of_errno(int number);

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Control characters become '?', so that a user's text cannot break the line. */
void error_set_as(enum error_kind kind, struct error *error, const char *format, ...)
    PRINTF_LIKE(3);
#define error_set(...) error_set_as(ERROR_DAMAGED, __VA_ARGS__)
/* Adds ": " and the cause that errno names, and takes the kind from errno too. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts the text and ": " before the line already there. The kind stays. */
void error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(...)`. They are macros so that static analysis sees that they give false. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_as(...) (error_set_as(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_memory(error) fail_as(ERROR_PASSING, error, "out of memory")
#define fail_within(...) (error_add_context(__VA_ARGS__), false)

#endif
