/* Text for a screen of 80 columns: wrapped paragraphs, and sparklines. */
#ifndef H5TOOLS_OUTPUT_SCREEN_H
#define H5TOOLS_OUTPUT_SCREEN_H

#include "h5tools/base/error.h"

#include <stdio.h>

enum {
    SCREEN_COLUMNS = 80,
    SCREEN_LINES = 24,
};

/* Wraps at spaces, and indents the lines after the first. Control characters become '?'. */
void screen_paragraph(FILE *stream, int indent, const char *format, ...) PRINTF_LIKE(3);

/* A mark for each value, full at `top` or at the highest value. NaN is a blank. */
void screen_sparkline(FILE *stream, const float *values, size_t count, double top, bool in_blocks);
/* A bar of `count` marks, of which the fraction `share` is filled. */
void screen_bar(FILE *stream, double share, size_t count, bool in_blocks);

#endif
