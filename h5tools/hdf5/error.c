#include "h5tools/hdf5/error.h"

#include "h5tools/base/memory.h"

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

/* From superblock 2 on, every header has a checksum, which HDF5 checks before it reads a version.
 */
static bool open_files_have_checksums(void)
{
    hid_t files[8];
    const ssize_t count = H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, COUNT_OF(files), files);
    for (ssize_t i = 0; i < count; i++) {
        H5F_info2_t info;
        if (H5Fget_info2(files[i], &info) < 0 || info.super.version < 2)
            return false;
    }
    return count > 0;
}

/*
 * Only the text of its error shows that libhdf5 met a later format: "bad version number for layout
 * message".
 */
static void explain_later_format(struct error *cause)
{
    unsigned major = 0, minor = 0, release = 0;
    const bool is_superblock = strstr(cause->message, "bad superblock version number");
    if (!(is_superblock || strstr(cause->message, "bad version number for")) ||
        H5get_libversion(&major, &minor, &release) < 0)
        return;
    const bool is_sound = !is_superblock && open_files_have_checksums();
    error_set_as(is_sound ? ERROR_TOO_NEW : ERROR_DAMAGED, cause,
                 "it %sneeds a newer HDF5 than this build's, which is %u.%u.%u",
                 is_sound ? "" : "is damaged, or ", major, minor, release);
}

void error_set_hdf5(struct error *error, const char *format, ...)
{
    struct error cause = {.message = "HDF5 error"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
    explain_later_format(&cause);
    struct error subject;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject.message, sizeof subject.message, format, arguments);
    va_end(arguments);
    error_set_as(cause.kind, error, "%s: %.1500s", subject.message, cause.message);
}
