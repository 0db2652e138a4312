/*
 * The journal's reader. Opening takes in every record up to the first that is not sound, and counts
 * the rows. A second pass then gives them out.
 */
#include "plugins/slurm/journal.h"

#include "plugins/slurm/journal_format.h"
#include "plugins/slurm/journal_frames.h"
#include "plugins/slurm/process.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct table_index {
    uint8_t *record; /* The table's texts point into it. */
    struct journal_field *fields;
    uint64_t last_row; /* Its offset. */
    uint64_t rows_given;
};

struct journal {
    struct journal_contents contents;
    bool recorder_was_gone;
    uint8_t *step_record;
    struct journal_attribute attributes[JOURNAL_MOST_ATTRIBUTES];
    uint8_t *attribute_records[JOURNAL_MOST_ATTRIBUTES];
    bool is_interim[JOURNAL_MOST_ATTRIBUTES];
    struct journal_table *tables;
    struct table_index *indexes;
    void *paths; /* A search tree, to find a repeated one. */
    size_t table_bytes;
    uint64_t next_offset, rows_left; /* Of the second pass. */
    uint64_t row[JOURNAL_MOST_FIELDS];
    struct frames frames;
};

/* Takes a payload apart. Past its end it gives zeros and empty texts, and is marked as overrun. */
struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

static uint64_t take_number(struct cursor *cursor, size_t size)
{
    cursor->overrun |= cursor->left < size;
    if (cursor->overrun)
        return 0;
    cursor->next += size;
    cursor->left -= size;
    return load_little(cursor->next - size, size);
}

static const char *take_text(struct cursor *cursor)
{
    const char *const text = (const char *)cursor->next;
    const size_t size = strnlen(text, cursor->left) + 1;
    cursor->overrun |= cursor->left < size;
    if (cursor->overrun)
        return "";
    cursor->next += size;
    cursor->left -= size;
    return text;
}

/* Moves the cursor to a copy of its bytes, so that texts outlast the window. */
static uint8_t *keep_payload(struct cursor *cursor)
{
    uint8_t *const copy = malloc(cursor->left + 1);
    if (copy)
        cursor->next = memcpy(copy, cursor->next, cursor->left);
    return copy;
}

/* Makes room for one more item. The capacity is the count, rounded up to a power of two. */
static void *grow(void *items, size_t count, size_t item_size)
{
    return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 1, item_size);
}

static bool is_plain_name(const char *name, size_t length)
{
    return length > 0 && !memchr(name, '/', length) && (length > 2 || strspn(name, ".") < length);
}

static bool is_table_path(const char *path)
{
    const char *const slash = strchr(path, '/'), *const name = slash ? slash + 1 : path;
    return is_plain_name(name, strlen(name)) &&
           (!slash || is_plain_name(path, (size_t)(slash - path)));
}

static enum journal_status take_step(struct journal *journal, struct cursor cursor)
{
    journal->step_record = keep_payload(&cursor);
    if (!journal->step_record)
        return JOURNAL_ERROR_SYSTEM;
    struct journal_step *const step = &journal->contents.step;
    step->start_time = (int64_t)take_number(&cursor, 8);
    step->slurm_version = (uint32_t)take_number(&cursor, 4);
    step->pid = (uint32_t)take_number(&cursor, 4);
    step->pid_namespace = take_number(&cursor, 8);
    step->boot_id = take_text(&cursor);
    step->file_name = take_text(&cursor);
    return is_plain_name(step->file_name, strlen(step->file_name)) ? JOURNAL_OK
                                                                   : JOURNAL_ERROR_DAMAGED;
}

static enum journal_status parse_attribute(struct cursor cursor,
                                           struct journal_attribute *attribute)
{
    *attribute = (struct journal_attribute){.name = take_text(&cursor)};
    const uint64_t type = take_number(&cursor, 1);
    if (type == JOURNAL_INT32)
        attribute->number = (int32_t)take_number(&cursor, 4);
    else if (type == JOURNAL_INT64)
        attribute->number = (int64_t)take_number(&cursor, 8);
    else if (type == JOURNAL_TEXT)
        attribute->text = take_text(&cursor);
    else
        return type > JOURNAL_TEXT ? JOURNAL_ERROR_NEWER_FORMAT : JOURNAL_ERROR_DAMAGED;
    attribute->type = (enum journal_type)type;
    return cursor.overrun || !*attribute->name ? JOURNAL_ERROR_DAMAGED : JOURNAL_OK;
}

static enum journal_status place_attribute(struct journal *journal,
                                           const struct journal_attribute *attribute, size_t *place)
{
    const struct journal_attribute *const earlier = journal_attribute(journal, attribute->name);
    *place = earlier ? (size_t)(earlier - journal->attributes) : journal->contents.attribute_count;
    return *place == JOURNAL_MOST_ATTRIBUTES || (earlier && !journal->is_interim[*place])
               ? JOURNAL_ERROR_DAMAGED
               : JOURNAL_OK;
}

static enum journal_status take_attribute(struct journal *journal, struct cursor cursor,
                                          bool is_interim)
{
    uint8_t *const record = keep_payload(&cursor);
    if (!record)
        return JOURNAL_ERROR_SYSTEM;
    struct journal_attribute attribute;
    size_t place = 0;
    enum journal_status status = parse_attribute(cursor, &attribute);
    if (status == JOURNAL_OK)
        status = place_attribute(journal, &attribute, &place);
    if (status != JOURNAL_OK) {
        free(record);
        return status;
    }
    free(journal->attribute_records[place]);
    journal->attribute_records[place] = record;
    journal->attributes[place] = attribute;
    journal->is_interim[place] = is_interim;
    journal->contents.attribute_count += place == journal->contents.attribute_count;
    return JOURNAL_OK;
}

static enum journal_status parse_table(struct cursor cursor, struct journal_table *table,
                                       struct table_index *index)
{
    index->record = keep_payload(&cursor);
    if (!index->record)
        return JOURNAL_ERROR_SYSTEM;
    table->path = take_text(&cursor);
    table->field_count = (size_t)take_number(&cursor, 2);
    if (!is_table_path(table->path) || table->field_count == 0 ||
        table->field_count > JOURNAL_MOST_FIELDS)
        return JOURNAL_ERROR_DAMAGED;
    table->fields = index->fields = calloc(table->field_count, sizeof *index->fields);
    if (!index->fields)
        return JOURNAL_ERROR_SYSTEM;
    for (size_t i = 0; i < table->field_count; i++) {
        const char *const name = take_text(&cursor);
        const uint64_t type = take_number(&cursor, 1);
        if (type > JOURNAL_TEXT)
            return JOURNAL_ERROR_NEWER_FORMAT;
        if (!*name || (type != JOURNAL_UINT64 && type != JOURNAL_DOUBLE))
            return JOURNAL_ERROR_DAMAGED;
        index->fields[i] = (struct journal_field){name, (enum journal_type)type};
    }
    return JOURNAL_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static enum journal_status claim_path(struct journal *journal, const char *path)
{
    const char *const *const found = tsearch(path, &journal->paths, compare_paths);
    if (!found)
        return JOURNAL_ERROR_SYSTEM;
    return *found == path ? JOURNAL_OK : JOURNAL_ERROR_DAMAGED;
}

static void free_index(struct table_index *index)
{
    free(index->record);
    free(index->fields);
}

static enum journal_status take_table(struct journal *journal, struct cursor cursor)
{
    const size_t count = journal->contents.table_count;
    journal->table_bytes += cursor.left;
    if (count == JOURNAL_MOST_TABLES || journal->table_bytes > JOURNAL_MOST_TABLE_BYTES)
        return JOURNAL_ERROR_DAMAGED;
    struct journal_table *const tables = grow(journal->tables, count, sizeof *tables);
    if (!tables)
        return JOURNAL_ERROR_SYSTEM;
    journal->contents.tables = journal->tables = tables;
    struct table_index *const indexes = grow(journal->indexes, count, sizeof *indexes);
    if (!indexes)
        return JOURNAL_ERROR_SYSTEM;
    journal->indexes = indexes;

    tables[count] = (struct journal_table){0};
    indexes[count] = (struct table_index){0};
    enum journal_status status = parse_table(cursor, &tables[count], &indexes[count]);
    if (status == JOURNAL_OK)
        status = claim_path(journal, tables[count].path);
    if (status == JOURNAL_OK)
        journal->contents.table_count++;
    else
        free_index(&indexes[count]);
    return status;
}

static size_t row_payload_size(const struct journal_table *table)
{
    return ROW_HEAD_SIZE + 8 * table->field_count;
}

static enum journal_status take_row(struct journal *journal, struct cursor cursor, uint64_t offset)
{
    const size_t size = cursor.left;
    const uint64_t id = take_number(&cursor, 4), previous = take_number(&cursor, 8);
    if (id >= journal->contents.table_count)
        return JOURNAL_ERROR_DAMAGED;
    struct journal_table *const table = &journal->tables[id];
    struct table_index *const index = &journal->indexes[id];
    if (size != row_payload_size(table) || previous != index->last_row)
        return JOURNAL_ERROR_DAMAGED;
    table->row_count++;
    journal->rows_left++;
    index->last_row = offset;
    return JOURNAL_OK;
}

/* Any record but the first. JOURNAL_ERROR_DAMAGED leaves the contents as they were. */
static enum journal_status take_record(struct journal *journal, const struct frame *frame,
                                       uint64_t offset)
{
    struct journal_contents *const contents = &journal->contents;
    struct cursor cursor = {frame->payload, frame->payload_size, false};
    if (contents->has_ended)
        return JOURNAL_ERROR_DAMAGED;
    switch (frame->kind) {
    case RECORD_ATTRIBUTE:
    case RECORD_INTERIM:
        return take_attribute(journal, cursor, frame->kind == RECORD_INTERIM);
    case RECORD_TABLE:
        return take_table(journal, cursor);
    case RECORD_ROW:
        return take_row(journal, cursor, offset);
    case RECORD_LOST: {
        const uint64_t rows = take_number(&cursor, 8);
        if (cursor.overrun || rows > UINT64_MAX - contents->lost_rows)
            return JOURNAL_ERROR_DAMAGED;
        contents->lost_rows += rows;
        return JOURNAL_OK;
    }
    case RECORD_END:
        contents->end_time = (int64_t)take_number(&cursor, 8);
        contents->has_ended = !cursor.overrun;
        return contents->has_ended ? JOURNAL_OK : JOURNAL_ERROR_DAMAGED;
    default:
        return frame->kind >= RECORD_FIRST_OPTIONAL ? JOURNAL_OK
               : frame->kind > RECORD_END           ? JOURNAL_ERROR_NEWER_FORMAT
                                                    : JOURNAL_ERROR_DAMAGED;
    }
}

/* After a power cut a file may have its full length, with zeros where the last write should be. */
static enum journal_status judge_tail(struct journal *journal, enum frame_status status,
                                      const struct frame *frame)
{
    if (status == FRAME_WRONG)
        status = frames_check_zeros(&journal->frames, frame->end - 1);
    journal->contents.tail = status == FRAME_WRONG ? JOURNAL_TAIL_DAMAGED : JOURNAL_TAIL_TORN;
    return status == FRAME_UNREADABLE ? JOURNAL_ERROR_SYSTEM : JOURNAL_OK;
}

static enum journal_status read_step(struct journal *journal)
{
    enum journal_status status = frames_check_preamble(&journal->frames);
    if (status != JOURNAL_OK)
        return status;
    struct frame frame;
    const enum frame_status framed = frames_read(&journal->frames, JOURNAL_PREAMBLE_SIZE, &frame);
    if (framed != FRAME_OK) {
        status = judge_tail(journal, framed, &frame);
        if (status != JOURNAL_OK)
            return status;
        return journal->contents.tail == JOURNAL_TAIL_TORN ? JOURNAL_ERROR_EMPTY
                                                           : JOURNAL_ERROR_DAMAGED;
    }
    if (frame.kind != RECORD_STEP)
        return JOURNAL_ERROR_DAMAGED;
    journal->contents.sound_bytes = frame.end;
    return take_step(journal, (struct cursor){frame.payload, frame.payload_size, false});
}

static enum journal_status read_records(struct journal *journal)
{
    struct journal_contents *const contents = &journal->contents;
    while (contents->sound_bytes < contents->file_bytes) {
        struct frame frame;
        const enum frame_status framed =
            frames_read(&journal->frames, contents->sound_bytes, &frame);
        if (framed != FRAME_OK)
            return judge_tail(journal, framed, &frame);
        const enum journal_status status = take_record(journal, &frame, contents->sound_bytes);
        if (status == JOURNAL_ERROR_DAMAGED) {
            contents->tail = JOURNAL_TAIL_DAMAGED;
            break;
        }
        if (status != JOURNAL_OK)
            return status;
        contents->sound_bytes = frame.end;
    }
    return JOURNAL_OK;
}

static enum journal_status measure(struct journal *journal)
{
    struct stat status;
    if (fstat(journal->frames.descriptor, &status) != 0)
        return JOURNAL_ERROR_SYSTEM;
    journal->contents.file_bytes = journal->frames.file_size = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) ? JOURNAL_OK : JOURNAL_ERROR_NOT_A_JOURNAL;
}

static enum journal_status load(struct journal *journal, const char *path)
{
    /* Without O_NONBLOCK, opening a pipe that is named like a journal would block. */
    journal->frames.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (journal->frames.descriptor < 0)
        return JOURNAL_ERROR_SYSTEM;
    enum journal_status status = measure(journal);
    if (status == JOURNAL_OK)
        status = read_step(journal);
    if (status != JOURNAL_OK)
        return status;
    /* The size is final only if it is taken after the recorder was seen to be gone. */
    journal->recorder_was_gone = recorder_is_gone(&journal->contents.step);
    status = measure(journal);
    return status == JOURNAL_OK ? read_records(journal) : status;
}

enum journal_status journal_open(const char *path, struct journal **journal)
{
    *journal = calloc(1, sizeof **journal);
    if (!*journal)
        return JOURNAL_ERROR_SYSTEM;
    (*journal)->contents.attributes = (*journal)->attributes;
    (*journal)->next_offset = JOURNAL_PREAMBLE_SIZE;
    const enum journal_status status = load(*journal, path);
    if (status != JOURNAL_OK) {
        const int cause = errno;
        journal_close(*journal);
        *journal = NULL;
        errno = cause;
    }
    return status;
}

static void keep_path(void *path)
{
    (void)path;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    if (journal->frames.descriptor >= 0)
        close(journal->frames.descriptor);
    tdestroy(journal->paths, keep_path);
    for (size_t i = 0; i < journal->contents.table_count; i++)
        free_index(&journal->indexes[i]);
    for (size_t i = 0; i < JOURNAL_MOST_ATTRIBUTES; i++)
        free(journal->attribute_records[i]);
    free(journal->step_record);
    free(journal->tables);
    free(journal->indexes);
    free(journal);
}

const struct journal_contents *journal_contents(const struct journal *journal)
{
    return &journal->contents;
}

const struct journal_attribute *journal_attribute(const struct journal *journal, const char *name)
{
    for (size_t i = 0; i < journal->contents.attribute_count; i++)
        if (strcmp(journal->attributes[i].name, name) == 0)
            return &journal->attributes[i];
    return NULL;
}

static enum journal_status give_row(struct journal *journal, const struct frame *frame,
                                    size_t *table)
{
    struct cursor cursor = {frame->payload, frame->payload_size, false};
    const size_t id = *table = (size_t)take_number(&cursor, 4);
    if (id >= journal->contents.table_count ||
        frame->payload_size != row_payload_size(&journal->tables[id]) ||
        journal->indexes[id].rows_given++ >= journal->tables[id].row_count)
        return JOURNAL_ERROR_CHANGED;
    for (size_t i = 0; i < journal->tables[id].field_count; i++)
        journal->row[i] = load_little(frame->payload + ROW_HEAD_SIZE + 8 * i, 8);
    journal->rows_left--;
    return JOURNAL_OK;
}

enum journal_status journal_next_row(struct journal *journal, size_t *table, const uint64_t **row)
{
    *row = journal->row;
    while (journal->rows_left > 0) {
        struct frame frame;
        const enum frame_status status =
            frames_read(&journal->frames, journal->next_offset, &frame);
        if (status != FRAME_OK)
            return status == FRAME_UNREADABLE ? JOURNAL_ERROR_SYSTEM : JOURNAL_ERROR_CHANGED;
        journal->next_offset = frame.end;
        if (frame.kind == RECORD_ROW)
            return give_row(journal, &frame, table);
    }
    return JOURNAL_END;
}

bool journal_is_final(const struct journal *journal)
{
    return journal->contents.has_ended || journal->recorder_was_gone;
}

const char *journal_status_text(enum journal_status status)
{
    static const char *const texts[] = {
        [JOURNAL_OK] = "no error",
        [JOURNAL_END] = "the journal has no more rows",
        [JOURNAL_ERROR_NOT_A_JOURNAL] = "not a journal",
        [JOURNAL_ERROR_EMPTY] = "the journal is empty",
        [JOURNAL_ERROR_DAMAGED] = "the start of the journal is damaged",
        [JOURNAL_ERROR_NEWER_FORMAT] = "the journal needs a newer h5prof",
        [JOURNAL_ERROR_CHANGED] = "the journal was altered while it was being read",
    };
    return status == JOURNAL_ERROR_SYSTEM ? strerror(errno) : texts[status];
}
