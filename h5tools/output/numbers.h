/*
 * Numbers as text, for the row sink. printf takes longer over one number than we have for a whole
 * row, so the usual values are spelled here, eight digits at a time, and only the rare ones go to
 * printf. The digits are the same.
 */
#ifndef H5TOOLS_OUTPUT_NUMBERS_H
#define H5TOOLS_OUTPUT_NUMBERS_H

#include <stdint.h>

/* The room that a number needs. The longest is %f of the most negative double. */
#define NUMBER_ROOM 320U

/* Each returns the end of its text, which has no terminator. Bytes after it may be overwritten. */
char *spell_unsigned(char *text, uint64_t value);
char *spell_signed(char *text, int64_t value);
/* As %f. */
char *spell_fixed(char *text, double value);
/* Digits that read back as the same double: 17 only where 15 or 16 do not, and no ending zeros. */
char *spell_exact(char *text, double value);
/* A finite value with at most this many decimals, up to 15. From 1e15 on it has an exponent. */
char *spell_rounded(char *text, double value, int decimals);

#endif
