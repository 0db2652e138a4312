/*
 * Text as characters. Names and paths come from users and may hold any bytes, so each function
 * here takes a stray byte, one that is no part of a valid UTF-8 character, as a character by
 * itself.
 */
#ifndef H5TOOLS_BASE_UTF8_H
#define H5TOOLS_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define UTF8_STRAY_BYTE (-1)

/* Returns the first character's length in bytes, and gives its code point or UTF8_STRAY_BYTE. */
size_t utf8_decode(const char *text, int32_t *code);

/* The columns that the text takes on a terminal: 2 for a wide character, 0 for a combining one. */
size_t utf8_width(const char *text);

/* The length in bytes of the longest run of whole characters at the start that fits both limits. */
size_t utf8_prefix(const char *text, size_t most_bytes, size_t most_columns);

/* Puts '?' in place of each stray byte. */
void utf8_mend(char *text);

/*
 * A copy that is valid UTF-8 and loses nothing, or NULL if memory runs out. The stray byte 0xe9
 * becomes the four characters \xe9, and a backslash that would read as such an escape becomes \x5c.
 */
char *utf8_escape(const char *text);
/* Undoes that, in place. */
void utf8_unescape(char *text);

#endif
