#include "h5tools/commands/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    LETTERS_SIZE = 256
};

static void list_letters(const struct option *options, char letters[LETTERS_SIZE])
{
    size_t length = 0;
    letters[length++] = ':';
    for (; options->name && length + 4 <= LETTERS_SIZE; options++)
        if (options->val < OPTION_LONG_ONLY) {
            letters[length++] = (char)options->val;
            for (int colons = options->has_arg; colons > 0; colons--)
                letters[length++] = ':';
        }
    letters[length] = '\0';
}

static const struct option *find_option(const struct option *options, int value)
{
    for (; options->name; options++)
        if (options->val == value)
            return options;
    return NULL;
}

static bool is_abbreviation(const struct option *options, const char *name, size_t length)
{
    for (; options->name; options++)
        if (strncmp(options->name, name, length) == 0)
            return true;
    return false;
}

static void report(int failure, char **argv, const struct option *options)
{
    const char *const word = argv[optind - 1];
    const int length = (int)strcspn(word, "=");
    char help[80];
    if (strcmp(program_invocation_short_name, basename(argv[0])) == 0)
        snprintf(help, sizeof help, "try '%s --help'", program_invocation_short_name);
    else
        snprintf(help, sizeof help, "try '%s %s --help'", program_invocation_short_name, argv[0]);

    if (failure == ':')
        cli_say("option '%s' needs a value; %s", word, help);
    else if (find_option(options, optopt))
        cli_say("option '%.*s' takes no value; %s", length, word, help);
    else if (optopt)
        cli_say("unknown option '-%c'; %s", optopt, help);
    else if (length > 2 && is_abbreviation(options, word + 2, (size_t)length - 2))
        cli_say("option '%.*s' is ambiguous; %s", length, word, help);
    else
        cli_say("unknown option '%.*s'; %s", length, word, help);
}

int cli_next_option(int argc, char **argv, const struct option *options)
{
    char letters[LETTERS_SIZE];
    list_letters(options, letters);
    const int option = getopt_long(argc, argv, letters, options, NULL);
    if (option != ':' && option != '?')
        return option;
    report(option, argv, options);
    return OPTION_WRONG;
}

bool cli_take_list(const char *option_name, const char **list)
{
    if (*list) {
        cli_say("%s is given twice; give it once, with commas between the values", option_name);
        return false;
    }
    *list = optarg;
    return true;
}
