/*
 * Stopping long work in a process that must live on, such as a Python interpreter. A signal handler
 * makes the request, and the reader then fails at its next table or block of rows. The commands
 * make no such request: a signal ends them.
 */
#ifndef H5TOOLS_BASE_INTERRUPT_H
#define H5TOOLS_BASE_INTERRUPT_H

#include "h5tools/base/error.h"

/* The request stands until it is withdrawn. It is safe in a signal handler. */
void interrupt_request(bool is_wanted);
/* Fails while the request stands. */
bool interrupt_check(struct error *error);

#endif
