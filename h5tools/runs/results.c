#include "h5tools/runs/results.h"

#include "h5tools/base/parse.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const char blanks[] = " \t";

struct osu_totals {
    double sum;
    size_t results; /* Those in the sum. */
    size_t sized_rows, bare_rows;
    bool has_result;       /* Whatever its size. */
    bool in_message_rates; /* The current table is in messages a second. */
};

/* Skips "3: " or "P1 3: " from srun --label, and "[3] " from MPICH's and Intel's mpirun -l. */
static char *skip_rank_label(char *line)
{
    int end = 0;
    sscanf(line, " %*[0-9]:%n", &end);
    if (end == 0)
        sscanf(line, " P%*[0-9] %*[0-9]:%n", &end);
    if (end == 0)
        sscanf(line, " [%*[0-9]]%n", &end);
    return line[end] == '\0' || isblank((unsigned char)line[end]) ? line + end : line;
}

/*
 * Open MPI's --tag-output puts "[1,0]<stdout>:" before each piece that a rank writes, so there may
 * be more of them inside a line. Only a time stamp can stand before the first.
 */
static char *without_labels(char *line)
{
    static const char tag_end[] = "<stdout>:";
    char *const first = strstr(line, tag_end);
    if (!first)
        return skip_rank_label(line);
    line = first + strlen(tag_end);
    for (char *end; (end = strstr(line, tag_end));) {
        char *const start = memrchr(line, '[', (size_t)(end - line));
        const char *const rest = end + strlen(tag_end);
        memmove(start ? start : end, rest, strlen(rest) + 1);
    }
    return line;
}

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
    /*
     * The barrier benchmarks have no message size, so their row starts with the result. A size has
     * no decimal point.
     */
    const bool is_bare = strchr(first, '.') != NULL;
    totals->bare_rows += is_bare;
    totals->sized_rows += !is_bare;
    uint64_t size = 0;
    if (!is_bare && !parse_unsigned(first, 0, UINT64_MAX, &size, error))
        return false;
    const char *const text = is_bare ? first : second;
    if (!text)
        return true; /* A run that was cut short ends in a size. */
    double result;
    if (!parse_number(text, &result, error))
        return false;
    totals->has_result = true;
    if (size <= max_size) {
        totals->sum += result;
        totals->results++;
    }
    return true;
}

/* osu_mbw_mr -V follows its table of MB/s with one of messages a second. */
static void read_heading(const char *heading, struct osu_totals *totals)
{
    if (strcasestr(heading, "Bandwidth") || strstr(heading, "OSU"))
        totals->in_message_rates = false;
    else if (strcasestr(heading, "Message Rate"))
        totals->in_message_rates = true;
}

/* With validation on, each row has a verdict. Cuts the line there. */
static bool cut_verdict(char *line, const char *verdict)
{
    char *const found = strcasestr(line, verdict);
    const char *const after = found ? found + strlen(verdict) : "";
    if (!found || found == line || !isblank((unsigned char)found[-1]) || !is_numeric_row(after))
        return false;
    *found = '\0';
    return true;
}

static bool read_osu_line(char *line, uint64_t max_size, struct osu_totals *totals,
                          struct error *error)
{
    char *const comment = strchr(line, '#');
    if (comment) {
        read_heading(comment, totals);
        *comment = '\0';
    }
    const bool has_failed = !cut_verdict(line, "Pass") && cut_verdict(line, "Fail");
    if (totals->in_message_rates || !strpbrk(line, "0123456789") || !is_numeric_row(line))
        return true;
    if (has_failed)
        return fail(error, "the row says Fail: the benchmark received wrong data");
    return add_osu_row(line, max_size, totals, error);
}

bool osu_read_mean(struct line_reader *lines, uint64_t max_size, double *mean, struct error *error)
{
    struct osu_totals totals = {0};
    for (char *line; (line = line_reader_next(lines, error));)
        if (!read_osu_line(without_labels(plain_spaces(without_colours(line))), max_size, &totals,
                           error))
            return fail_within(error, "%s: line %zu", lines->name, lines->number);
    if (lines->failed)
        return false;
    if (!totals.has_result)
        return fail(error, "%s: holds no result", lines->name);
    if (totals.bare_rows > 0 && totals.sized_rows > 0)
        return fail(error, "%s: a result has no message size", lines->name);
    if (!isfinite(totals.sum))
        return fail(error, "%s: the results are too large to add up", lines->name);
    *mean = totals.results ? totals.sum / (double)totals.results : (double)NAN;
    return true;
}

/* HPCG writes "key=value" or, as YAML, "key: value". */
#define SIGNS_AND_QUOTES " \t:=\"'"

/* What follows `phrase` in the line, or NULL. */
static char *text_after(char *line, const char *phrase)
{
    char *const found = strcasestr(line, phrase);
    return found ? found + strlen(phrase) : NULL;
}

/* The rating's text, or NULL on any other line. */
static char *find_rating(char *line)
{
    char *text = text_after(line, "HPCG result is VALID with a GFLOP/s rating of");
    if (!text)
        return NULL;
    text += strspn(text, " \t\"'");
    if (*text != ':' && *text != '=')
        return NULL;
    text += 1 + strspn(text + 1, " \t\"'");
    text[strcspn(text, " \t\"'")] = '\0';
    return *text ? text : NULL;
}

static bool says_invalid(char *line)
{
    const char *const text = text_after(line, "HPCG result is");
    return text &&
           strncasecmp(text + strspn(text, SIGNS_AND_QUOTES), "INVALID", strlen("INVALID")) == 0;
}

bool hpcg_read_rating(struct line_reader *lines, double *rating, bool *is_report,
                      struct error *error)
{
    double last = NAN;
    bool is_invalid = false;
    for (char *line; (line = line_reader_next(lines, error));) {
        line = trim_space(without_labels(plain_spaces(without_colours(line))));
        if (*line == '#')
            continue;
        const char *const text = find_rating(line);
        if (!text && !says_invalid(line) && strcmp(line, HPCG_REPORT_TITLE) != 0)
            continue;
        *is_report = true;
        is_invalid = says_invalid(line);
        last = NAN;
        if (text && !parse_number(text, &last, error))
            return fail_within(error, "%s: line %zu", lines->name, lines->number);
    }
    if (lines->failed)
        return false;
    if (*is_report && isnan(last))
        return fail(error, "%s: %s", lines->name,
                    is_invalid ? "HPCG says that its result is INVALID" : "holds no HPCG result");
    *rating = last;
    return true;
}
