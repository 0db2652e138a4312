#include "h5tools/commands/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    struct error line;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    error_set(&line, "%s", line.message);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line.message);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_say_left_out(void *context, const struct error *cause)
{
    (void)context;
    cli_say("%s; left out", cause->message);
}

enum exit_status cli_failed(const struct error *error)
{
    cli_say("%s", error->message);
    return EXIT_FAILED;
}

enum exit_status cli_wrong_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}
