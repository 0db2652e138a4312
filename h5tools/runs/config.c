#include "h5tools/runs/config.h"

#include "h5tools/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t";

static size_t key_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.-", text[length])))
        length++;
    return length;
}

/* Slurm sets each of these two variables under an old name and a new one. */
static const char *usual_name(const char *key)
{
    if (strcasecmp(key, "SLURM_JOB_ID") == 0)
        return "SLURM_JOBID";
    return strcasecmp(key, "SLURM_JOB_NODELIST") == 0 ? "SLURM_NODELIST" : key;
}

static bool add_group_key(struct config_keys *keys, char *name, struct error *error)
{
    if (!*name || name[key_length(name)])
        return fail(error, "'%.200s' is not the name of a key", name);
    for (char *c = name; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    for (size_t i = KEY_FIRST_GROUP; i < keys->count; i++)
        if (strcmp(keys->names[i], name) == 0)
            return fail(error, "%.200s is given twice", name);
    if (keys->count == KEY_LIMIT)
        return fail(error, "there are more than %d keys", GROUP_KEY_LIMIT);
    keys->names[keys->count++] = name;
    return true;
}

bool config_choose_keys(char *group_by, struct config_keys *keys, struct error *error)
{
    *keys = (struct config_keys){.names = {[KEY_JOB] = "SLURM_JOBID",
                                           [KEY_START] = "START_DATE",
                                           [KEY_NODES] = "SLURM_NODELIST",
                                           [KEY_MPI] = "MPI_VER",
                                           [KEY_WALL_CLOCK] = "WALL_CLOCK"},
                                 .count = KEY_FIRST_GROUP};
    while (group_by)
        if (!add_group_key(keys, trim_space(strsep(&group_by, ",")), error))
            return false;
    return true;
}

/* Returns the key, ended in place, or NULL if the line assigns nothing. */
static char *split_assignment(char *line, char **value)
{
    static const char *const exports[] = {"export", "declare -x"};
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        const size_t length = strlen(exports[i]);
        if (strncasecmp(line, exports[i], length) == 0 && isblank((unsigned char)line[length]))
            line += length + strspn(line + length, blanks);
    }
    char *const key_end = line + key_length(line);
    char *const sign = key_end + strspn(key_end, blanks);
    if (key_end == line || *sign != '=')
        return NULL;
    *key_end = '\0';
    *value = sign + 1;
    return line;
}

/* Moves quoted text to *to. Returns what follows the closing quote, or NULL if there is none. */
static const char *unquote(const char *from, char **to)
{
    const char quote = *from++;
    for (; *from != quote; from++) {
        if (!*from)
            return NULL;
        if (quote == '"' && from[0] == '\\' && from[1] && strchr("\"\\$`", from[1]))
            from++;
        *(*to)++ = *from;
    }
    return from + 1;
}

/* Drops quotes, a comment and a last ';' in place. Returns NULL if a quote is left open. */
static char *plain_value(char *value)
{
    char *to = value;
    const char *from = value + strspn(value, blanks);
    bool after_blank = from != value;
    /* A later quote is an apostrophe, as in NOTE=Ada's run. */
    if (*from == '"' || *from == '\'') {
        from = unquote(from, &to);
        if (!from)
            return NULL;
    }
    char *const unquoted = to;
    for (; *from && !(*from == '#' && after_blank); from++) {
        after_blank = isblank((unsigned char)*from);
        *to++ = *from;
    }
    while (to > unquoted && strchr(" \t;", to[-1]))
        to--;
    *to = '\0';
    return trim_space(value);
}

static bool assign(const struct line_reader *lines, const struct config_keys *keys, const char *key,
                   char *text, struct config *config, struct error *error)
{
    const char *const value = plain_value(text);
    for (size_t i = 0; i < keys->count; i++) {
        if (strcasecmp(usual_name(keys->names[i]), usual_name(key)) != 0)
            continue;
        if (!value)
            return fail(error, "%s: line %zu: the quote after %s= is not closed", lines->name,
                        lines->number, key);
        free(config->values[i]);
        config->values[i] = NULL;
        if (*value && !(config->values[i] = copy_text(value, error)))
            return false;
    }
    return true;
}

bool config_read(struct line_reader *lines, const struct config_keys *keys, struct config *config,
                 struct error *error)
{
    bool has_assignment = false, has_other_text = false;
    for (char *line; (line = line_reader_next(lines, error));) {
        line = trim_space(plain_spaces(line));
        char *value;
        const char *const key = split_assignment(line, &value);
        if (key && !assign(lines, keys, key, value, config, error))
            return false;
        has_assignment |= key != NULL;
        has_other_text |= !key && *line && *line != '#';
    }
    if (lines->failed)
        return false;
    /* Other text is normal beside assignments: `env` prints shell functions too. */
    return has_assignment || !has_other_text ||
           fail(error, "%s holds no KEY=VALUE line", lines->name);
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < KEY_LIMIT; i++)
        free(config->values[i]);
    *config = (struct config){0};
}

static bool read_amount(const char **cursor, double *amount)
{
    char *end;
    *amount = strtod(*cursor, &end);
    const bool found = end != *cursor && end == *cursor + strspn(*cursor, "0123456789.");
    *cursor = end;
    return found;
}

static bool read_clock(const char *text, double *seconds)
{
    double days = 0, part;
    const bool has_days = strchr(text, '-') != NULL;
    if (has_days && (!read_amount(&text, &days) || *text++ != '-'))
        return false;
    int parts = 0;
    *seconds = 0;
    do {
        if (!read_amount(&text, &part))
            return false;
        *seconds = 60 * *seconds + part;
    } while (++parts < 3 && *text == ':' && ++text);
    *seconds += 86400 * days;
    return !*text && (parts == 3 || !has_days);
}

static bool read_units(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"d", 86400}, {"h", 3600}, {"min", 60}, {"m", 60}, {"sec", 1}, {"s", 1}};
    *seconds = 0;
    for (size_t unit = 0; *text; unit++) {
        double amount;
        if (!read_amount(&text, &amount))
            return false;
        text += strspn(text, blanks);
        while (unit < COUNT_OF(units) &&
               strncasecmp(text, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        if (unit == COUNT_OF(units))
            return false;
        *seconds += amount * units[unit].seconds;
        text += strlen(units[unit].name);
        text += strspn(text, blanks);
    }
    return true;
}

bool config_parse_wall_clock(const char *text, double *seconds, struct error *error)
{
    double total;
    if (!*text || !(read_clock(text, &total) || read_units(text, &total)) || !isfinite(total))
        return fail(error, "'%.200s' is not a time like 93.5, 00:01:33 or 1m33.5s", text);
    *seconds = total;
    return true;
}
