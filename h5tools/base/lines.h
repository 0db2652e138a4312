/*
 * Reading text line by line, however it was saved. Lines may end in LF, CRLF or CR, and a UTF-8
 * byte order mark is dropped. Every parser of text reads through this, so all of them accept the
 * same files, and refuse UTF-16, binary data and endless lines in the same words.
 */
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
/* Drops the colour codes that output saved from a terminal or a CI log has, in place. */
char *without_colours(char *line);

#endif
