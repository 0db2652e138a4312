/*
 * Numbers as CSV cells. printf takes longer over one number than we have for a row, so the usual
 * values are spelled here, and only the rare ones go to printf.
 */
#ifndef H5TOOLS_OUTPUT_CELLS_H
#define H5TOOLS_OUTPUT_CELLS_H

#include <stdint.h>
#include <stdio.h>

/* The room that a cell needs. The longest is %f of the most negative double. */
#define CELL_ROOM 320U

/* Each returns the end of its text, which has no terminator. Bytes after it may be overwritten. */
char *cell_format_unsigned(char *text, uint64_t value);
char *cell_format_signed(char *text, int64_t value);
/* As %f. */
char *cell_format_fixed(char *text, double value);
/* Digits that read back as the same double: 17 only where 15 or 16 do not, and no ending zeros. */
char *cell_format_exact(char *text, double value);
/* A finite value with at most so many decimals, up to 15. From 1e15 on it has an exponent. */
char *cell_format_rounded(char *text, double value, int decimals);

void cell_write_unsigned(FILE *stream, uint64_t value);
void cell_write_fixed(FILE *stream, double value);
void cell_write_exact(FILE *stream, double value);
/* As csv_write_text(), except that a step such as -4 stays a number. */
void cell_write_step(FILE *stream, const char *step);

#endif
