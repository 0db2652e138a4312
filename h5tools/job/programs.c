#include "h5tools/job/programs.h"

#include "h5tools/base/utf8.h"
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/node_groups.h"
#include "plugins/slurm/measurements.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Above any real figure, and low enough for two to be added. */
#define HIGHEST_FIGURE (INT64_MAX / 2)

static void remove_span(struct program *program, size_t index)
{
    program->span_count--;
    memmove(program->spans + index, program->spans + index + 1,
            (program->span_count - index) * sizeof *program->spans);
}

static int64_t pause_after(const struct program *program, size_t index)
{
    return program->spans[index + 1].start - program->spans[index].end;
}

static void add_span(struct program *program, struct span span)
{
    size_t place = program->span_count++;
    for (; place > 0 && program->spans[place - 1].start > span.start; place--)
        program->spans[place] = program->spans[place - 1];
    program->spans[place] = span;
    while (program->span_count > 1) {
        size_t closest = 0;
        for (size_t i = 1; i + 1 < program->span_count; i++)
            if (pause_after(program, i) < pause_after(program, closest))
                closest = i;
        if (pause_after(program, closest) > 0 && program->span_count <= MOST_PROGRAM_SPANS)
            return;
        program->spans[closest].end =
            MAX(program->spans[closest].end, program->spans[closest + 1].end);
        remove_span(program, closest + 1);
    }
}

static void add_use(struct program_use *sum, const struct program_use *more)
{
    sum->cpu_microseconds = MIN(sum->cpu_microseconds + more->cpu_microseconds, HIGHEST_FIGURE);
    sum->peak_memory = MAX(sum->peak_memory, more->peak_memory);
    sum->read_bytes = MIN(sum->read_bytes + more->read_bytes, HIGHEST_FIGURE);
    sum->write_bytes = MIN(sum->write_bytes + more->write_bytes, HIGHEST_FIGURE);
}

static struct program *find(struct programs *programs, const char *name)
{
    for (size_t i = 0; i < programs->count; i++)
        if (strcmp(programs->items[i].use.name, name) == 0)
            return &programs->items[i];
    return NULL;
}

/* A program that waited with much memory, or moved much data, is worth its name too. */
static double weight_of(const struct program_use *use)
{
    return (double)use->cpu_microseconds + (double)use->peak_memory / 100 +
           ((double)use->read_bytes + (double)use->write_bytes) / 1000;
}

static struct program *cheapest(struct programs *programs)
{
    struct program *found = NULL;
    for (struct program *item = programs->items; item < programs->items + programs->count; item++)
        if (strcmp(item->use.name, OTHER_PROGRAMS) != 0 &&
            (!found || weight_of(&item->use) < weight_of(&found->use)))
            found = item;
    return found;
}

static struct program *make_room(struct programs *programs)
{
    /* The last place is kept for OTHER_PROGRAMS. */
    if (programs->count == MOST_PROGRAMS - 1 && !find(programs, OTHER_PROGRAMS))
        programs->items[programs->count++] = (struct program){.use.name = OTHER_PROGRAMS};
    if (programs->count < MOST_PROGRAMS)
        return &programs->items[programs->count++];
    struct program *const others = find(programs, OTHER_PROGRAMS);
    struct program *const room = cheapest(programs);
    add_use(&others->use, &room->use);
    for (size_t i = 0; i < room->span_count; i++)
        add_span(others, room->spans[i]);
    return room;
}

void programs_add(struct programs *programs, const struct program_use *use, struct span span)
{
    char name[PROGRAM_NAME_SIZE];
    snprintf(name, sizeof name, "%s", *use->name ? use->name : "?");
    utf8_mend(name);
    for (char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    struct program *program = find(programs, name);
    if (!program) {
        program = strcmp(name, OTHER_PROGRAMS) == 0 ? &programs->items[programs->count++]
                                                    : make_room(programs);
        *program = (struct program){0};
        memcpy(program->use.name, name, sizeof name);
    }
    add_use(&program->use, use);
    add_span(program, span);
}

static int compare_programs(const void *left, const void *right)
{
    const struct program_use *const a = left, *const b = right;
    if (a->cpu_microseconds != b->cpu_microseconds)
        return a->cpu_microseconds > b->cpu_microseconds ? -1 : 1;
    if (a->peak_memory != b->peak_memory)
        return a->peak_memory > b->peak_memory ? -1 : 1;
    return strcmp(a->name, b->name);
}

void programs_sort(struct programs *programs)
{
    qsort(programs->items, programs->count, sizeof *programs->items, compare_programs);
}

char *programs_format(const struct programs *programs, struct error *error)
{
    char *text = NULL;
    size_t size;
    FILE *const stream = open_memstream(&text, &size);
    for (size_t i = 0; stream && i < programs->count; i++) {
        const struct program *const program = &programs->items[i];
        const struct program_use *const use = &program->use;
        fprintf(stream, "%s\t%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, use->name,
                use->cpu_microseconds, use->peak_memory, use->read_bytes, use->write_bytes);
        for (size_t k = 0; k < program->span_count; k++)
            fprintf(stream, " %" PRId64 " %" PRId64, program->spans[k].start,
                    program->spans[k].end);
        fputc('\n', stream);
    }
    if (stream && fclose(stream) == 0)
        return text;
    free(text);
    error_set_as(ERROR_PASSING, error, "out of memory");
    return NULL;
}

static bool take_figure(char **text, int64_t *figure)
{
    *text += **text == ' ';
    return isdigit((unsigned char)**text) && (*figure = strtoll(*text, text, 10)) <= HIGHEST_FIGURE;
}

static void add_line(struct programs *programs, char *line)
{
    struct program_use use = {0};
    snprintf(use.name, sizeof use.name, "%s", strsep(&line, "\t"));
    if (!line || !take_figure(&line, &use.cpu_microseconds) ||
        !take_figure(&line, &use.peak_memory) || !take_figure(&line, &use.read_bytes) ||
        !take_figure(&line, &use.write_bytes))
        return;
    for (struct span span;
         take_figure(&line, &span.start) && take_figure(&line, &span.end) && span.start < span.end;
         use.cpu_microseconds = use.read_bytes = use.write_bytes = 0)
        programs_add(programs, &use, span);
}

void programs_read(struct job *job, const struct node_step *node, struct programs *programs)
{
    struct error ignored;
    hid_t file;
    SCOPED hid_t group = H5I_INVALID_HID;
    char *text = NULL;
    if (job_open_node(job, node, &file, &group, &ignored) &&
        attribute_read_text(group, PROGRAMS_ATTRIBUTE, &text, &ignored))
        for (char *rest = text; rest;)
            add_line(programs, strsep(&rest, "\n"));
    free(text);
}
