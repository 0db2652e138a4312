#include "h5tools/hdf5/error.h"

#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * The innermost entry names the cause. For a failed system call it quotes errno and the system's
 * words, and libhdf5 hands those over in no other form.
 */
static herr_t take_innermost(unsigned depth, const H5E_error2_t *entry, void *user)
{
    static const char marker[] = "error message = '";
    static const char errno_marker[] = "errno = ";
    if (depth > 0 || !entry->desc)
        return 0;
    const char *const quoted = strstr(entry->desc, marker);
    const char *const text = quoted ? quoted + strlen(marker) : entry->desc;
    const char *const number = quoted ? strstr(entry->desc, errno_marker) : NULL;
    const enum error_kind kind =
        number ? error_kind_of_errno((int)strtol(number + strlen(errno_marker), NULL, 10))
        : entry->min_num == H5E_NOSPACE ? ERROR_PASSING
                                        : ERROR_DAMAGED;
    error_set_as(kind, user, "%.*s", (int)strcspn(text, quoted ? "'" : "\n"), text);
    return 0;
}

void error_set_hdf5(struct error *error, const char *format, ...)
{
    struct error cause = {.message = "HDF5 error"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    struct error subject;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject.message, sizeof subject.message, format, arguments);
    va_end(arguments);
    error_set_as(cause.kind, error, "%s: %.1500s", subject.message, cause.message);
}
