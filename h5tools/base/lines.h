/* Reads text line by line, however it was saved: LF, CRLF or CR, with or without a UTF-8 BOM. */
#ifndef H5TOOLS_BASE_LINES_H
#define H5TOOLS_BASE_LINES_H

#include "h5tools/base/error.h"

#include <stdio.h>

enum {
    LINE_LIMIT = 65536
}; /* Bytes. */

/*
 *     struct line_reader lines = {.stream = stream, .name = path};
 *     for (char *line; (line = line_reader_next(&lines, error));) ...
 *     return !lines.failed;
 */
struct line_reader {
    FILE *stream;
    const char *name; /* For messages. */
    size_t number;    /* Of the line last returned, from 1. */
    bool failed;      /* A read error, a line past the limit, UTF-16, or a NUL byte. */
    char line[LINE_LIMIT + 1];
};

/* The next line without its ending, which the caller may change. NULL at the end or on failure. */
char *line_reader_next(struct line_reader *reader, struct error *error);

/* Cuts white space off both ends, in place. */
char *trim_space(char *text);
/* Turns no-break spaces, as in text copied from a web page, to ordinary ones in place. */
char *plain_spaces(char *line);

#endif
