/* Users' text in CSV. */
#ifndef H5TOOLS_OUTPUT_CSV_H
#define H5TOOLS_OUTPUT_CSV_H

#include <stdio.h>

/*
 * Writes one cell, with no separator. A comma, quote or line break has it quoted (RFC 4180), and an
 * apostrophe goes before a leading = + - @, tab or CR, which a spreadsheet would run as a formula.
 */
void csv_write_text(FILE *stream, const char *text);
/* The same, for a cell that is two texts with a separator between them. */
void csv_write_joined(FILE *stream, const char *first, const char *separator, const char *second);

#endif
