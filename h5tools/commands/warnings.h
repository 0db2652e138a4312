/* For commands that go through many files behind a progress bar, and leave out the unreadable. */
#ifndef H5TOOLS_COMMANDS_WARNINGS_H
#define H5TOOLS_COMMANDS_WARNINGS_H

#include "h5tools/base/progress.h"
#include "h5tools/commands/command.h"

struct warnings {
    struct progress progress;
    bool any;
};

/* An `unreadable_callback` whose context is the warnings. */
static inline void warn_of_unreadable(void *context, const struct error *cause)
{
    struct warnings *const warnings = context;
    progress_clear(&warnings->progress);
    cli_say_left_out(NULL, cause);
    warnings->any = true;
}

static inline void warn_of_line(struct warnings *warnings, const char *line)
{
    struct error cause;
    error_set(&cause, "%s", line);
    warn_of_unreadable(warnings, &cause);
}

#endif
