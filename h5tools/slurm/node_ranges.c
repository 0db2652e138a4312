#include "h5tools/slurm/node_ranges.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 9U

/* The length of a name without the number that ends it. */
static size_t stem_length(const char *name)
{
    const size_t length = strlen(name);
    size_t stem = length;
    while (stem > 0 && length - stem < MOST_DIGITS && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return stem;
}

static bool share_stem(const char *a, const char *b)
{
    const size_t stem = stem_length(a);
    return stem == stem_length(b) && a[stem] && b[stem] && memcmp(a, b, stem) == 0;
}

/* A range keeps the width of its first number: 09 leads to 10, but 9 does not lead to 010. */
static bool follows(const char *number, const char *next)
{
    char wanted[32];
    snprintf(wanted, sizeof wanted, "%0*lu", (int)strlen(number), strtoul(number, NULL, 10) + 1);
    return strcmp(wanted, next) == 0;
}

static void write_numbers(FILE *stream, const char *const *names, size_t count, size_t stem)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && follows(names[last] + stem, names[last + 1] + stem))
            last++;
        fprintf(stream, "%s%s", first ? "," : "", names[first] + stem);
        if (last > first)
            fprintf(stream, "-%s", names[last] + stem);
    }
}

static int compare_versions(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

char *node_ranges(const char **names, size_t count)
{
    qsort(names, count, sizeof *names, compare_versions);
    char *text = NULL;
    size_t length = 0;
    FILE *const stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && share_stem(names[first], names[end]))
            end++;
        const bool is_alone = end - first == 1;
        const size_t stem = is_alone ? strlen(names[first]) : stem_length(names[first]);
        fprintf(stream, "%s%.*s", first ? "," : "", (int)stem, names[first]);
        if (!is_alone) {
            fputc('[', stream);
            write_numbers(stream, names + first, end - first, stem);
            fputc(']', stream);
        }
    }
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}
