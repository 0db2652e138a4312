/* Rows alone do not show that a job is running or has lost a node, so the binding warns of it. */
#ifndef PYTHON_NATIVE_LACKS_H
#define PYTHON_NATIVE_LACKS_H

#include "python/native/call.h"

/* Warns with the summary's notes on what is running or missing, if the files show a sign of it. */
void warn_of_lacks(struct call *call, struct job *job);

#endif
