#include "h5tools/slurm/series.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Below any counter that went negative and wrapped, even after Slurm divides it by 2^20. */
#define HIGHEST_SCALED 1e12
#define HIGHEST_COUNT 1e18
/* A task's GPUs together: a hundred of them, at a terabyte and 100% each. */
#define HIGHEST_GPU_MEGABYTES 1e8
#define HIGHEST_GPU_PERCENT 1e4
/* Slurm marks an unknown wattage with 2^32 - 2. */
#define HIGHEST_WATTS 1e7
/* Amounts that rise or hold for so many samples, never falling once, are totals. */
#define SAMPLES_TO_TRUST_A_TOTAL 3U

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

static bool is_power(const char *field)
{
    const size_t length = strlen(field);
    return length >= strlen("Power") && strcmp(field + length - strlen("Power"), "Power") == 0;
}

struct field_meaning field_meaning(const char *series, const char *field)
{
    static const struct {
        const char *series; /* NULL means any. */
        const char *field;
        struct field_meaning meaning;
    } known[] = {
        {NULL, ELAPSED_TIME_NAME, {ROLE_TIME, "s", HIGHEST_SCALED}},
        {NULL, EPOCH_TIME_NAME, {ROLE_TIME, "s", HIGHEST_SCALED}},
        {NULL, "CPUFrequency", {ROLE_LEVEL, "kHz", 1e9}},
        {SERIES_TASKS, "CPUTime", {ROLE_AMOUNT, "s", 1e9}},
        {SERIES_TASKS, "CPUUtilization", {ROLE_LEVEL, "%", 1e7}},
        {SERIES_TASKS, "GPUMemMB", {ROLE_LEVEL, "MiB", HIGHEST_GPU_MEGABYTES}},
        {SERIES_TASKS, "GPUUtilization", {ROLE_LEVEL, "%", HIGHEST_GPU_PERCENT}},
        {SERIES_TASKS, "RSS", {ROLE_LEVEL, "KiB", HIGHEST_SCALED}},
        {SERIES_TASKS, "VMSize", {ROLE_LEVEL, "KiB", 1e15}},
        {SERIES_TASKS, "Pages", {ROLE_RUNNING_TOTAL, "", HIGHEST_COUNT}},
        {SERIES_TASKS, "ReadMB", {ROLE_AMOUNT, "MiB", HIGHEST_SCALED}},
        {SERIES_TASKS, "WriteMB", {ROLE_AMOUNT, "MiB", HIGHEST_SCALED}},
        {SERIES_ENERGY, "Energy", {ROLE_AMOUNT_OR_TOTAL, "J", HIGHEST_COUNT}},
        {SERIES_NETWORK, "PacketsIn", {ROLE_AMOUNT, "", HIGHEST_COUNT}},
        {SERIES_NETWORK, "PacketsOut", {ROLE_AMOUNT, "", HIGHEST_COUNT}},
        {SERIES_NETWORK, "InMB", {ROLE_AMOUNT, "MiB", HIGHEST_SCALED}},
        {SERIES_NETWORK, "OutMB", {ROLE_AMOUNT, "MiB", HIGHEST_SCALED}},
        {SERIES_FILESYSTEM, "Reads", {ROLE_AMOUNT_OR_TOTAL, "", HIGHEST_COUNT}},
        {SERIES_FILESYSTEM, "Writes", {ROLE_AMOUNT_OR_TOTAL, "", HIGHEST_COUNT}},
        {SERIES_FILESYSTEM, "ReadMB", {ROLE_AMOUNT_OR_TOTAL, "MiB", HIGHEST_SCALED}},
        {SERIES_FILESYSTEM, "WriteMB", {ROLE_AMOUNT_OR_TOTAL, "MiB", HIGHEST_SCALED}},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].field, field) == 0 &&
            (!known[i].series || strcmp(known[i].series, series) == 0))
            return known[i].meaning;
    if (strcmp(series, SERIES_ENERGY) == 0 && is_power(field))
        return (struct field_meaning){ROLE_LEVEL, "W", HIGHEST_WATTS};
    return (struct field_meaning){ROLE_LEVEL, "", HIGHEST_COUNT};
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
    return same_letters(item, "Power") && is_power(field) ? ANY_POWER : NONE;
}

void total_detector_add(struct total_detector *detector, double value)
{
    detector->has_fallen |= value < detector->last;
    detector->nonzero += value > 0;
    detector->rises += detector->last > 0 && value > detector->last;
    detector->last = value;
}

bool total_detector_saw_totals(const struct total_detector *detector)
{
    return !detector->has_fallen && detector->nonzero >= SAMPLES_TO_TRUST_A_TOTAL &&
           detector->rises > 0;
}

struct network_traffic network_traffic(double packets_field, double megabytes_field)
{
    const double bytes = megabytes_field * (1 << 20);
    /* Swapped, the "bytes" are 16 times the packets, and no real packet is as short as 16 bytes. */
    if (bytes < packets_field * 16)
        return (struct network_traffic){packets_field, megabytes_field * 65536};
    return (struct network_traffic){bytes, packets_field};
}
