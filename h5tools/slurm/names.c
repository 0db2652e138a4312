#include "h5tools/slurm/names.h"

#include "h5tools/base/memory.h"
#include "plugins/slurm/journal.h"
#include "plugins/slurm/site.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BATCH_STEP "batch"
#define EXTENSION ".h5"

static bool read_number(const char *text, size_t length, uint32_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        value = value * 10 + (uint64_t)(text[i] - '0');
        if (value > UINT32_MAX)
            return false;
    }
    *number = (uint32_t)value;
    return length > 0;
}

bool step_name_parse(const char *text, size_t length, struct step_name *step)
{
    static const struct {
        const char *word;
        struct step_name step;
    } named[] = {{BATCH_STEP, {BATCH_STEP}}, {"extern", {"-4"}}, {"interactive", {"-6"}}};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (length == strlen(named[i].word) && memcmp(text, named[i].word, length) == 0) {
            *step = named[i].step;
            return true;
        }
    }
    const size_t sign = length > 0 && text[0] == '-';
    uint32_t number = 0;
    if (!read_number(text + sign, length - sign, &number) || (sign && number > 1U << 31))
        return false;
    *step = (struct step_name){0};
    snprintf(step->text, sizeof step->text, "%" PRId32, (int32_t)(sign ? 0U - number : number));
    return true;
}

bool step_is_batch(const char *step)
{
    /* Older releases numbered it 2^32 - 2. */
    return strcmp(step, BATCH_STEP) == 0 || strcmp(step, "-2") == 0;
}

bool step_is_extern(const char *step)
{
    /* Older releases numbered it 2^32 - 1. */
    return strcmp(step, "-4") == 0 || strcmp(step, "-1") == 0;
}

bool step_is_numbered(const char *step)
{
    return step[0] >= '0' && step[0] <= '9';
}

bool step_is_made_up(const char *step)
{
    uint32_t number = 0;
    return read_number(step, strlen(step), &number) && number >= FIRST_MADE_UP_NUMBER;
}

bool step_list_check(const char *list, struct error *error)
{
    for (const char *item = list;; item++) {
        const size_t length = strcspn(item, ",");
        struct step_name step;
        if (!step_name_parse(item, length, &step))
            return fail(error, "'%.*s' is not a step: give a number, batch, extern or interactive",
                        (int)length, item);
        item += length;
        if (!*item)
            return true;
    }
}

bool step_list_contains(const char *list, const char *step)
{
    for (const char *item = list; item; item = *item ? item + 1 : NULL) {
        const size_t length = strcspn(item, ",");
        struct step_name listed;
        if (step_name_parse(item, length, &listed) && strcmp(listed.text, step) == 0)
            return true;
        item += length;
    }
    return !list;
}

/* The part of a path between its folders and ".h5". NULL if it ends otherwise. */
static const char *stem_of(const char *path, size_t *length)
{
    const char *const name = basename(path);
    const char *const dot = strrchr(name, '.');
    if (!dot || strcmp(dot, EXTENSION) != 0)
        return NULL;
    *length = (size_t)(dot - name);
    return name;
}

/* Of "earlier.<n>.", or 0 if the name starts otherwise. */
static size_t length_of_saved_prefix(const char *name)
{
    const size_t word = strlen(EARLIER_RUN_PREFIX);
    if (strncmp(name, EARLIER_RUN_PREFIX, word) != 0)
        return 0;
    const size_t digits = strspn(name + word, "0123456789");
    return digits > 0 && name[word + digits] == '.' ? word + digits + 1 : 0;
}

bool node_step_name_parse(const char *path, struct node_step_name *name)
{
    size_t length = 0;
    const char *stem = stem_of(path, &length);
    struct journal_name journal;
    name->journal_start = !stem && journal_name_parse(path, &journal) ? journal.start_time : -1;
    if (name->journal_start >= 0) {
        stem = strchr(basename(path), '.') + 1;
        length = strlen(journal.file_name) - strlen(EXTENSION);
    }
    const size_t prefix = stem && name->journal_start < 0 ? length_of_saved_prefix(stem) : 0;
    name->is_saved = prefix > 0;
    if (name->is_saved) {
        stem += prefix;
        length -= prefix;
    }
    const char *const after_job = stem ? strchr(stem, '_') : NULL;
    const char *const after_step = after_job ? strchr(after_job + 1, '_') : NULL;
    if (!after_step)
        return false;
    name->node = after_step + 1;
    name->node_length = length - (size_t)(name->node - stem);
    return name->node_length > 0 && read_number(stem, (size_t)(after_job - stem), &name->job) &&
           step_name_parse(after_job + 1, (size_t)(after_step - after_job - 1), &name->step);
}

int64_t journal_start_of(const char *path)
{
    struct node_step_name name;
    return node_step_name_parse(path, &name) ? name.journal_start : -1;
}

bool job_file_name_parse(const char *path, uint32_t *job)
{
    const size_t prefix = strlen("job_");
    size_t length = 0;
    const char *const stem = stem_of(path, &length);
    return stem && strncmp(stem, "job_", prefix) == 0 &&
           read_number(stem + prefix, length - prefix, job);
}

bool is_saved_name(const char *path)
{
    struct node_step_name name;
    return node_step_name_parse(path, &name) && name.is_saved;
}

bool has_hdf5_extension(const char *path)
{
    size_t length = 0;
    return stem_of(path, &length);
}

bool is_backup_name(const char *path)
{
    size_t length = 0;
    const char *const stem = stem_of(path, &length);
    const char *const dot = stem ? memrchr(stem, '.', length) : NULL;
    const size_t prefix = strlen(".bak");
    uint32_t number;
    return dot && strncmp(dot, ".bak", prefix) == 0 &&
           read_number(dot + prefix, (size_t)(stem + length - dot) - prefix, &number);
}

struct job_file_name job_file_name(uint32_t job)
{
    struct job_file_name name;
    snprintf(name.text, sizeof name.text, "job_%" PRIu32 EXTENSION, job);
    return name;
}

struct job_file_name record_file_name(uint32_t job)
{
    struct job_file_name name;
    snprintf(name.text, sizeof name.text, "record_%" PRIu32 EXTENSION, job);
    return name;
}

char *numbered_file_name(const char *path, unsigned number, struct error *error)
{
    const size_t stem = strlen(path) - (has_hdf5_extension(path) ? strlen(EXTENSION) : 0);
    return number == 1 ? copy_text(path, error)
                       : format_text(error, "%.*s.%u%s", (int)stem, path, number, path + stem);
}

static bool parse_choice(const char *text, size_t length, struct job_choice *choice,
                         struct error *error)
{
    const size_t digits = strspn(text, "0123456789");
    if (digits > 0 && (text[digits] == '_' || text[digits] == '+'))
        return fail(error, "%s IDs not supported: '%.*s'; give the JobIDRaw that sacct shows",
                    text[digits] == '_' ? "Job array" : "Het job", (int)length, text);
    const bool parsed = read_number(text, digits, &choice->job) && choice->job > 0 &&
                        (digits == length ||
                         (text[digits] == '.' &&
                          step_name_parse(text + digits + 1, length - digits - 1, &choice->step)));
    return parsed || fail(error, "Failed to parse job ID: '%.*s'", (int)length, text);
}

bool job_selection_parse(const char *text, struct job_selection *selection, struct error *error)
{
    size_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == ',';
    *selection = (struct job_selection){allocate(count, sizeof *selection->choices, error), 0};
    if (!selection->choices)
        return false;
    for (; selection->count < count; selection->count++) {
        const size_t length = strcspn(text, ",");
        if (!parse_choice(text, length, &selection->choices[selection->count], error)) {
            job_selection_free(selection);
            return false;
        }
        text += length + 1;
    }
    return true;
}

bool job_selection_contains(const struct job_selection *selection, uint32_t job, const char *step)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct job_choice *const choice = &selection->choices[i];
        if (choice->job == job &&
            (!step || !choice->step.text[0] || strcmp(choice->step.text, step) == 0))
            return true;
    }
    return false;
}

bool job_selection_takes_whole(const struct job_selection *selection, uint32_t job)
{
    /* Only a choice without a step contains a step without a name. */
    return job_selection_contains(selection, job, "");
}

bool job_selection_is_first(const struct job_selection *selection, size_t index)
{
    const struct job_selection earlier = {selection->choices, index};
    return !job_selection_contains(&earlier, selection->choices[index].job, NULL);
}

void job_selection_free(struct job_selection *selection)
{
    free(selection->choices);
    *selection = (struct job_selection){0};
}
