#include "h5tools/commands/runs/results.h"

#include "h5tools/base/parse.h"

#include <math.h>
#include <string.h>

static const char blanks[] = " \t";

struct osu_totals {
    double sum;
    size_t results;      /* Those in the sum. */
    size_t numeric_rows; /* All that hold numbers. */
    double bare_result;
};

/* Tells a row of results, however it is damaged, from a message of MPI or Slurm. */
static bool is_numeric_row(const char *line)
{
    for (;;) {
        line += strspn(line, "0123456789+-.,;eE\" \t");
        if (strncasecmp(line, "nan", 3) != 0 && strncasecmp(line, "inf", 3) != 0)
            return !*line;
        line += 3;
    }
}

static bool add_osu_row(char *line, uint64_t max_size, struct osu_totals *totals,
                        struct error *error)
{
    char *rest;
    const char *const first = strtok_r(line, blanks, &rest);
    const char *const second = strtok_r(NULL, blanks, &rest);
    totals->numeric_rows++;
    /* osu_barrier prints one result and no size. A whole number is the size of a row cut short. */
    if (!second && strchr(first, '.'))
        return parse_number(first, &totals->bare_result, error);
    uint64_t size;
    double result;
    if (!parse_unsigned(first, 0, UINT64_MAX, &size, error) ||
        (second && !parse_number(second, &result, error)))
        return false;
    if (second && size <= max_size) {
        totals->sum += result;
        totals->results++;
    }
    return true;
}

/* With validation on, OSU ends each row with a verdict. */
static void cut_comment_and_verdict(char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *verdict = strstr(line, " Pass");
    if (verdict || (verdict = strstr(line, " Fail")))
        *verdict = '\0';
}

bool osu_read_mean(struct line_reader *lines, uint64_t max_size, double *mean, struct error *error)
{
    struct osu_totals totals = {.bare_result = NAN};
    for (char *line; (line = line_reader_next(lines, error));) {
        cut_comment_and_verdict(line);
        if (strpbrk(line, "0123456789") && is_numeric_row(line) &&
            !add_osu_row(line, max_size, &totals, error))
            return fail_within(error, "%s: line %zu", lines->name, lines->number);
    }
    if (lines->failed)
        return false;
    if (totals.numeric_rows > 1 && !isnan(totals.bare_result))
        return fail(error, "%s: a result has no message size", lines->name);
    if (!isfinite(totals.sum))
        return fail(error, "%s: the results are too large to add up", lines->name);
    *mean = totals.results ? totals.sum / (double)totals.results : totals.bare_result;
    return true;
}

/* The text that follows the sentence and its sign, or NULL on any other line. */
static char *find_rating(char *line)
{
    static const char sentence[] = "HPCG result is VALID with a GFLOP/s rating of";
    char *text = strcasestr(line, sentence);
    if (!text || line[strspn(line, blanks)] == '#')
        return NULL;
    text += strlen(sentence);
    text += strspn(text, " \t\"'");
    if (*text != ':' && *text != '=')
        return NULL;
    text += 1 + strspn(text + 1, " \t\"'");
    text[strcspn(text, " \t\"'")] = '\0';
    return *text ? text : NULL;
}

bool hpcg_read_rating(struct line_reader *lines, double *rating, struct error *error)
{
    double last = NAN;
    for (char *line; (line = line_reader_next(lines, error));) {
        const char *const text = find_rating(line);
        if (text && !parse_number(text, &last, error))
            return fail_within(error, "%s: line %zu", lines->name, lines->number);
    }
    if (!lines->failed)
        *rating = last;
    return !lines->failed;
}
