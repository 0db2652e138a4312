#include "h5tools/hdf5/error.h"

#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The innermost entry names the cause; for a failed system call, it quotes the system's words. */
static herr_t take_innermost(unsigned depth, const H5E_error2_t *entry, void *user)
{
    static const char marker[] = "error message = '";
    if (depth > 0 || !entry->desc)
        return 0;
    const char *const quoted = strstr(entry->desc, marker);
    const char *const text = quoted ? quoted + strlen(marker) : entry->desc;
    error_set(user, "%.*s", (int)strcspn(text, quoted ? "'" : "\n"), text);
    return 0;
}

void error_set_hdf5(struct error *error, const char *format, ...)
{
    struct error cause = {"HDF5 error"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    struct error subject;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject.message, sizeof subject.message, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %.1500s", subject.message, cause.message);
}
