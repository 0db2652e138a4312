#include "h5tools/slurm/node_list.h"

#include <stdlib.h>
#include <string.h>

/* A number fits 64 bits, and a name is a host name. */
enum {
    MOST_DIGITS = 18,
    MOST_BRACKETS = 8,
    LONGEST_NAME = 255
};

static const char separators[] = ", \t\n";

struct range {
    uint64_t low, high;
    size_t width; /* Shorter numbers are padded with zeros. */
};

static bool ends_pattern(char c)
{
    return strchr(separators, c) != NULL;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

static bool read_number(const char **cursor, uint64_t *value)
{
    const size_t digits = count_digits(*cursor);
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    *value = strtoull(*cursor, NULL, 10);
    *cursor += digits;
    return true;
}

/* Moves from the '[' or ',' before a range to the character after it. */
static bool read_range(const char **cursor, struct range *range)
{
    *range = (struct range){.width = count_digits(++*cursor)};
    if (!read_number(cursor, &range->low))
        return false;
    range->high = range->low;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return read_number(cursor, &range->high) && range->low <= range->high;
}

/* Moves from a '[' to its ']'. */
static bool count_bracket(const char **cursor, uint64_t *count)
{
    *count = 0;
    do {
        struct range range;
        if (!read_range(cursor, &range) ||
            __builtin_add_overflow(*count, range.high - range.low + 1, count))
            return false;
    } while (**cursor == ',');
    return **cursor == ']';
}

/* Moves past one pattern. */
static bool count_pattern(const char **cursor, uint64_t *count)
{
    *count = 1;
    for (int brackets = 0; !ends_pattern(**cursor); ++*cursor) {
        uint64_t choices;
        if (**cursor == ']')
            return false;
        if (**cursor == '[' && (++brackets > MOST_BRACKETS || !count_bracket(cursor, &choices) ||
                                __builtin_mul_overflow(*count, choices, count)))
            return false;
    }
    return true;
}

bool node_list_check(const char *list, uint64_t *count, struct error *error)
{
    uint64_t total = 0;
    bool valid = true;
    for (const char *cursor = list; valid && *(cursor += strspn(cursor, separators));) {
        uint64_t names;
        valid = count_pattern(&cursor, &names) && !__builtin_add_overflow(total, names, &total);
    }
    if (!valid || total == 0)
        return fail(error, "'%.200s' is not a node list like n[01-04],gpu7", list);
    if (count)
        *count = total;
    return true;
}

static bool bracket_holds(const char *bracket, const char *digits, size_t length)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++)
        value = 10 * value + (uint64_t)(digits[i] - '0');
    for (struct range range; *bracket != ']' && read_range(&bracket, &range);)
        if (value >= range.low && value <= range.high &&
            (length == range.width || (length > range.width && digits[0] != '0')))
            return true;
    return false;
}

/* `tried` marks the places in the name where each bracket has failed already. */
static bool matches(const char *pattern, const char *node, size_t at,
                    bool (*tried)[LONGEST_NAME + 1])
{
    for (; !ends_pattern(*pattern) && *pattern != '['; pattern++, at++)
        if (*pattern != node[at])
            return false;
    if (*pattern != '[')
        return node[at] == '\0';
    if (at > LONGEST_NAME || (*tried)[at])
        return false;
    (*tried)[at] = true;
    const size_t digits = count_digits(node + at);
    for (size_t length = 1; length <= digits && length <= MOST_DIGITS; length++)
        if (bracket_holds(pattern, node + at, length) &&
            matches(strchr(pattern, ']') + 1, node, at + length, tried + 1))
            return true;
    return false;
}

bool node_list_contains(const char *list, const char *node)
{
    if (!list)
        return true;
    for (const char *cursor = list; *(cursor += strspn(cursor, separators));) {
        const char *const pattern = cursor;
        uint64_t names;
        bool tried[MOST_BRACKETS][LONGEST_NAME + 1] = {{false}};
        if (!count_pattern(&cursor, &names))
            return false;
        if (matches(pattern, node, 0, tried))
            return true;
    }
    return false;
}
