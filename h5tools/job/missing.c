/* The list of a job file's missing node-steps, and its form as text. */
#include "h5tools/job/missing.h"

#include "h5tools/job/layout.h"

#include <stdio.h>
#include <string.h>

bool missing_nodes_add(struct missing_nodes *missing, const char *step, const char *cause,
                       const char *node, struct error *error)
{
    if (!array_reserve(&missing->all, missing->all.count + 1, error))
        return false;
    char *const texts = format_text(error, "%s%c%s%c%s", step, '\0', cause, '\0', node);
    if (!texts)
        return false;
    const char *const own_cause = texts + strlen(step) + 1;
    missing->all.items[missing->all.count++] =
        (struct missing_node){texts, own_cause, own_cause + strlen(cause) + 1};
    return true;
}

struct place {
    const char *step, *node;
};

static int compare_with_place(const void *key, const void *item)
{
    const struct place *const place = key;
    const struct missing_node *const listed = item;
    const int order = strcmp(place->step, listed->step);
    return order ? order : strcmp(place->node, listed->node);
}

static int compare_listed(const void *left, const void *right)
{
    const struct missing_node *const listed = left;
    return compare_with_place(&(struct place){listed->step, listed->node}, right);
}

void missing_nodes_sort(struct missing_nodes *missing)
{
    if (missing->all.count > 0)
        qsort(missing->all.items, missing->all.count, sizeof *missing->all.items, compare_listed);
}

const struct missing_node *missing_nodes_find(const struct missing_nodes *missing, const char *step,
                                              const char *node)
{
    if (missing->all.count == 0)
        return NULL;
    return bsearch(&(struct place){step, node}, missing->all.items, missing->all.count,
                   sizeof *missing->all.items, compare_with_place);
}

bool missing_node_is_unfinished(const struct missing_node *listed)
{
    return listed && strcmp(listed->cause, MISSING_UNFINISHED) == 0;
}

void missing_nodes_free(struct missing_nodes *missing)
{
    for (size_t i = 0; i < missing->all.count; i++)
        free(missing->all.items[i].step);
    array_free(&missing->all);
}

/* Cuts the line into its three parts. */
static bool add_line(struct missing_nodes *missing, char *line, struct error *error)
{
    const char *const step = strsep(&line, " ");
    const char *const cause = strsep(&line, " ");
    if (!line || !*step || !*cause || !*line)
        return fail(error, "line %zu is not STEP CAUSE NODE", missing->all.count + 1);
    return missing_nodes_add(missing, step, cause, line, error);
}

bool missing_nodes_parse(const char *text, struct missing_nodes *missing, struct error *error)
{
    *missing = (struct missing_nodes){0};
    char *const copy = copy_text(text, error);
    bool parsed = copy != NULL;
    for (char *rest = copy; parsed && rest && *rest;)
        parsed = add_line(missing, strsep(&rest, "\n"), error);
    free(copy);
    if (!parsed)
        missing_nodes_free(missing);
    missing_nodes_sort(missing);
    return parsed;
}

bool missing_nodes_read(hid_t job_file, struct missing_nodes *missing, struct error *error)
{
    *missing = (struct missing_nodes){0};
    char *text = NULL;
    if (!attribute_read_text(job_file, MISSING_NODES_ATTRIBUTE, &text, error))
        return false;
    const bool read = !text || missing_nodes_parse(text, missing, error) ||
                      fail_within(error, "the attribute '" MISSING_NODES_ATTRIBUTE "'");
    free(text);
    return read;
}

char *missing_nodes_format(const struct missing_nodes *missing, struct error *error)
{
    size_t size = 1;
    for (size_t i = 0; i < missing->all.count; i++) {
        const struct missing_node *const listed = &missing->all.items[i];
        size += strlen(listed->step) + strlen(listed->cause) + strlen(listed->node) + 3;
    }
    char *const text = allocate(size, 1, error);
    for (size_t i = 0, used = 0; text && i < missing->all.count; i++) {
        const struct missing_node *const listed = &missing->all.items[i];
        char *const line = text + used;
        used += (size_t)snprintf(line, size - used, "%s %s %s", listed->step, listed->cause,
                                 listed->node);
        for (char *newline = line; (newline = strchr(newline, '\n'));)
            *newline = '?';
        text[used++] = '\n';
    }
    return text;
}
