#include "filter/codec.h"

const char *prof_status_text(enum prof_status status)
{
    switch (status) {
    case PROF_OK:
        return "no error";
    case PROF_ERROR_ARGUMENT:
        return "invalid filter parameters";
    case PROF_ERROR_MEMORY:
        return "out of memory";
    case PROF_ERROR_TOO_LARGE:
        return "chunk is larger than the limit of 4 GiB";
    case PROF_ERROR_CHECKSUM:
        return "chunk is damaged (checksum mismatch)";
    case PROF_ERROR_MALFORMED:
        return "chunk is damaged (malformed contents)";
    case PROF_ERROR_WRONG_SIZE:
        return "chunk does not have the size that its dataset declares";
    case PROF_ERROR_NEWER_FORMAT:
        return "chunk has a newer format version: upgrade h5prof";
    case PROF_ERROR_OTHER_ZFP:
        return "this libzfp decodes the chunk differently from the one that wrote it";
    }
    return "unknown error";
}
