#include "h5tools/slurm/series.h"

#include "h5tools/slurm/fields.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_task_number(const char *text)
{
    const size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits <= 10 && text[digits] == '\0';
}

struct series_choice series_choose(const char *text)
{
    static const char *const aliases[][2] = {
        {"Task", SERIES_TASKS},         {SERIES_TASKS, SERIES_TASKS},
        {SERIES_ENERGY, SERIES_ENERGY}, {SERIES_NETWORK, SERIES_NETWORK},
        {"Lustre", SERIES_FILESYSTEM},  {SERIES_FILESYSTEM, SERIES_FILESYSTEM},
    };
    struct series_choice choice = {0};
    /* An empty text names no series, rather than all. */
    snprintf(choice.series, sizeof choice.series, "%s", *text ? text : " ");
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        const size_t length = strlen(aliases[i][0]);
        if (strncasecmp(text, aliases[i][0], length) != 0)
            continue;
        const char *rest = text + length;
        const bool names_task = strcmp(aliases[i][1], SERIES_TASKS) == 0 && *rest &&
                                strchr("_-", *rest) && is_task_number(rest + 1);
        if (*rest && !names_task)
            continue;
        snprintf(choice.series, sizeof choice.series, "%s", aliases[i][1]);
        if (names_task) {
            for (rest++; rest[0] == '0' && rest[1];)
                rest++;
            snprintf(choice.task, sizeof choice.task, "%s", rest);
        }
    }
    return choice;
}

bool series_choice_names(const struct series_choice *choice, const char *series)
{
    return !choice->series[0] || strcasecmp(choice->series, series) == 0;
}

bool series_choice_matches(const struct series_choice *choice, const char *series, const char *task)
{
    return series_choice_names(choice, series) &&
           (!choice->task[0] || (task && strcmp(choice->task, task) == 0));
}

bool series_list_add(struct name_list *series, const char *name, struct error *error)
{
    if (series->count >= MAX_SERIES && !name_list_contains(series, name))
        return fail_as(ERROR_PAST_LIMIT, error, "the job holds more than the limit of %u series",
                       MAX_SERIES);
    return name_list_insert(series, name, error);
}

static const char *skip_separators(const char *text)
{
    return text + strspn(text, "_- ");
}

/* Ignores case and separators, which takes CPU_Time to CPUTime. */
static bool same_letters(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

int item_match(const char *item, const char *field)
{
    enum {
        NONE,
        ANY_POWER,
        ALIAS,
        SAME_LETTERS,
        EXACT
    };
    static const char *const aliases[][2] = {
        {"Read_Megabytes", "ReadMB"},   {"Megabytes_Read", "ReadMB"},
        {"Write_Megabytes", "WriteMB"}, {"Megabytes_Write", "WriteMB"},
        {"Megabytes_In", "InMB"},       {"Megabytes_Out", "OutMB"},
        {"Power", "NodePower"},         {"Power", "CurrPower"},
    };
    if (strcmp(item, field) == 0)
        return EXACT;
    if (same_letters(item, field))
        return SAME_LETTERS;
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (same_letters(item, aliases[i][0]) && same_letters(field, aliases[i][1]))
            return ALIAS;
    return same_letters(item, "Power") && power_scope(field) != POWER_NONE ? ANY_POWER : NONE;
}
