/*
 * Keeps names from steering a terminal. Any user can put an escape sequence into the name of a
 * node, a field or a file, and root may be the one who lists it. So each control character is shown
 * as '?': C0, DEL and C1, the last both as UTF-8 and as a bare byte, and the Unicode characters
 * that break a line or change the direction of text. Everything else is left as it is.
 */
#ifndef H5TOOLS_BASE_TERMINAL_H
#define H5TOOLS_BASE_TERMINAL_H

#include <stdio.h>

/* In place. The text never grows. */
void make_printable(char *text);
void write_printable(FILE *stream, const char *text);

/*
 * A stream that makes each line printable and passes it on to `terminal`. Closing it closes that
 * too, unless it is stdout. NULL means out of memory.
 */
FILE *terminal_guard(FILE *terminal);

#endif
