#include "h5tools/commands/options.h"

#include "h5tools/base/parse.h"
#include "h5tools/base/pool.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_OPTIONS = 48,
    FIRST_LONG_ONLY = 256, /* getopt's codes below this are letters. */
    HELP_COLUMN = 26,
    HELP_WIDTH = 96,
};

/* A command's table with --help added, and the same in the two forms that getopt_long takes. */
struct option_table {
    size_t count;
    struct cli_option options[MOST_OPTIONS];
    struct option names[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
};

static void add_option(struct option_table *table, const struct cli_option *option)
{
    assert(table->count < MOST_OPTIONS);
    const size_t index = table->count++;
    table->options[index] = *option;
    table->names[index] =
        (struct option){option->name, option->value_name ? required_argument : no_argument, NULL,
                        option->letter ? option->letter : FIRST_LONG_ONLY + (int)index};
    if (option->letter) {
        char *const end = strchr(table->letters, '\0');
        end[0] = option->letter;
        end[1] = option->value_name ? ':' : '\0';
    }
}

static const struct cli_option *find_option(const struct option_table *table, int code)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->names[i].val == code)
            return &table->options[i];
    return NULL;
}

static void print_option(const struct cli_option *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s %s", option->name, option->value_name ? option->value_name : "");
    /* help2man needs two spaces, or a new line, to tell an option from its description. */
    bool is_full = column + 2 > HELP_COLUMN;
    for (const char *word = option->help; *word; is_full = false) {
        const int length = (int)strcspn(word, " ");
        if (is_full || column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length + (word[length] == ' ');
    }
    putchar('\n');
}

static bool is_abbreviation(const struct option_table *table, const char *name, size_t length)
{
    for (size_t i = 0; i < table->count; i++)
        if (strncmp(table->options[i].name, name, length) == 0)
            return true;
    return false;
}

static enum exit_status explain_refusal(const struct option_table *table, int code, char **argv)
{
    const char *const word = argv[optind - 1];
    const int length = (int)strcspn(word, "=");
    char help[80];
    if (strcmp(program_invocation_short_name, basename(argv[0])) == 0)
        snprintf(help, sizeof help, "try '%s --help'", program_invocation_short_name);
    else
        snprintf(help, sizeof help, "try '%s %s --help'", program_invocation_short_name, argv[0]);

    if (code == ':')
        return cli_wrong_usage("option '%s' needs a value; %s", word, help);
    if (find_option(table, optopt))
        return cli_wrong_usage("option '%.*s' takes no value; %s", length, word, help);
    if (optopt)
        return cli_wrong_usage("unknown option '-%c'; %s", optopt, help);
    if (length > 2 && is_abbreviation(table, word + 2, (size_t)length - 2))
        return cli_wrong_usage("option '%.*s' is ambiguous; %s", length, word, help);
    return cli_wrong_usage("unknown option '%.*s'; %s", length, word, help);
}

static bool store(const struct cli_option *option, const char *value, struct error *error)
{
    char name[64] = {'-', option->letter};
    if (!option->letter)
        snprintf(name, sizeof name, "--%s", option->name);
    if (option->parse)
        return option->parse(value, option->target, error) || fail_within(error, "%s", name);
    if (option->flag) {
        *option->flag = true;
        return true;
    }
    if (option->list_of && *option->text)
        return fail(error, "%s is given twice; give it once, with commas between the %s", name,
                    option->list_of);
    *option->text = value;
    return true;
}

static void print_help(const char *usage, const struct option_table *table)
{
    printf("%s\nOptions:\n", usage);
    for (size_t i = 0; i < table->count; i++)
        print_option(&table->options[i]);
}

/* `table` is empty at first, except for the leading characters that choose getopt's mode. */
static bool parse(struct option_table table, int argc, char **argv, const char *usage,
                  const struct cli_option *options, enum exit_status *status)
{
    for (; options->name; options++)
        add_option(&table, options);
    add_option(&table, &(struct cli_option){'h', "help", .help = "show this help"});

    *status = EXIT_DONE;
    for (int code; (code = getopt_long(argc, argv, table.letters, table.names, NULL)) != -1;) {
        const struct cli_option *const option = find_option(&table, code);
        struct error error;
        if (!option)
            *status = explain_refusal(&table, code, argv);
        else if (option->reply)
            puts(option->reply);
        else if (!option->flag && !option->text && !option->parse)
            print_help(usage, &table);
        else if (!store(option, optarg, &error))
            *status = cli_wrong_usage("%s", error.message);
        else
            continue;
        return false;
    }
    return true;
}

bool cli_parse(int argc, char **argv, const char *usage, const struct cli_option *options,
               enum exit_status *status)
{
    return parse((struct option_table){.letters = ":"}, argc, argv, usage, options, status);
}

bool cli_parse_until_operand(int argc, char **argv, const char *usage,
                             const struct cli_option *options, enum exit_status *status)
{
    return parse((struct option_table){.letters = "+:"}, argc, argv, usage, options, status);
}

bool cli_parse_workers(const char *text, void *target, struct error *error)
{
    uint64_t workers = 0;
    const bool parsed = parse_unsigned(text, 1, MAX_WORKERS, &workers, error);
    *(size_t *)target = (size_t)workers;
    return parsed;
}
