#include "plugins/hdf5/hints.h"

#include "filter/column/floats.h"
#include "filter/table/transpose.h"

enum hint {
    HINT_END = 0,
    HINT_EXACT = 1, /* The floats after it take no loss. */
    /* Each is also the width of the number that follows it. */
    HINT_FLOAT_MARKER = 4,
    HINT_DOUBLE_MARKER = 8,

    HINT_PATTERN = 0x80,
    HINT_PATTERN_SLOTS = 7,

    HINT_BIG_ENDIAN = 0x40,
    HINT_KIND_SHIFT = 4, /* The kind plus one, which sets a run apart from the hints above. */
    HINT_WIDTH_SHIFT = 2,
    HINT_SHORT_COUNT = 3,
    HINT_MAX_RUN_BYTES = 6,
};

static bool has_marker(const struct prof_hinted_markers *markers, double value)
{
    for (uint32_t i = 0; i < markers->count; i++)
        if (markers->values[i] == value)
            return true;
    return false;
}

/* The room for hints limits their count. */
static void add_marker(struct prof_hinted_markers *markers, double value)
{
    uint32_t at = markers->count++;
    for (; at > 0 && markers->values[at - 1] > value; at--)
        markers->values[at] = markers->values[at - 1];
    markers->values[at] = value;
}

/* A place among a layout's numbers. */
struct cursor {
    const struct prof_field *field;
    const struct prof_field *end;
    uint32_t used;
    size_t offset; /* In the element. */
};

static void advance(struct cursor *cursor, uint32_t count)
{
    cursor->offset += (size_t)count * cursor->field->width;
    cursor->used += count;
    if (cursor->used == cursor->field->count) {
        cursor->field++;
        cursor->used = 0;
    }
}

static bool alike(const struct prof_field *a, const struct prof_field *b)
{
    return a->kind == b->kind && a->width == b->width && a->big_endian == b->big_endian;
}

/* The last pattern may reach past the element's end; the reader stops there. */
static bool take_pattern(struct cursor *cursor, uint8_t *hint)
{
    *hint = HINT_PATTERN;
    for (unsigned slot = 0; slot < HINT_PATTERN_SLOTS && cursor->field < cursor->end; slot++) {
        if (cursor->field->width != 8 || cursor->field->big_endian)
            return false;
        *hint |= (uint8_t)((cursor->field->kind == PROF_FIELD_FLOAT) << slot);
        advance(cursor, 1);
    }
    return true;
}

static size_t take_hint(struct cursor *cursor, uint8_t hint[HINT_MAX_RUN_BYTES])
{
    const struct prof_field *const first = cursor->field;
    struct cursor run = *cursor;
    uint32_t count = 0;
    while (run.field < run.end && alike(run.field, first)) {
        count += run.field->count - run.used;
        advance(&run, run.field->count - run.used);
    }
    if (count <= HINT_PATTERN_SLOTS && take_pattern(cursor, hint))
        return 1;
    *cursor = run;
    hint[0] = (uint8_t)((first->big_endian ? HINT_BIG_ENDIAN : 0U) |
                        (first->kind + 1U) << HINT_KIND_SHIFT |
                        (unsigned)__builtin_ctz(first->width) << HINT_WIDTH_SHIFT |
                        (count <= HINT_SHORT_COUNT ? count : 0));
    size_t length = 1;
    for (count = count <= HINT_SHORT_COUNT ? 0 : count; count > 0; count >>= 7)
        hint[length++] = (uint8_t)((count & 0x7f) | (count > 0x7f ? 0x80 : 0));
    return length;
}

struct hint_writer {
    struct prof_hints hints;
    size_t room;
    struct prof_hinted_markers markers; /* Those written so far. */
};

static bool put_bytes(struct hint_writer *writer, const uint8_t *bytes, size_t size)
{
    if (size > writer->room - writer->hints.size)
        return false;
    memcpy(writer->hints.bytes + writer->hints.size, bytes, size);
    writer->hints.size += size;
    return true;
}

static bool put_marker(struct hint_writer *writer, double value)
{
    /* NaN and the infinities need none: they always come back, and nothing becomes one. */
    if (!isfinite(value) || has_marker(&writer->markers, value))
        return true;
    const bool narrow = fabs(value) <= (double)FLT_MAX && (double)(float)value == value;
    const struct prof_field form = {.width = narrow ? HINT_FLOAT_MARKER : HINT_DOUBLE_MARKER};
    uint8_t hint[1 + sizeof value] = {form.width};
    prof_store_number(hint + 1, &form, prof_pattern(value, narrow));
    if (!put_bytes(writer, hint, 1U + form.width))
        return false;
    add_marker(&writer->markers, value);
    return true;
}

/* Writes the fill value's floats from the cursor up to the offset `end`. */
static bool put_markers(struct hint_writer *writer, const uint8_t *fill, struct cursor at,
                        size_t end)
{
    for (; at.offset < end; advance(&at, 1))
        if (at.field->kind == PROF_FIELD_FLOAT &&
            !put_marker(writer, prof_value(prof_load_number(fill + at.offset, at.field),
                                           at.field->width == 4)))
            return false;
    return true;
}

struct prof_hints prof_write_hints(const struct prof_layout *layout, const uint8_t *fill,
                                   size_t room)
{
    struct hint_writer writer = {.room = room};
    struct cursor cursor = {.field = layout->fields, .end = layout->fields + layout->field_count};
    while (cursor.field < cursor.end) {
        const struct cursor start = cursor;
        uint8_t hint[HINT_MAX_RUN_BYTES];
        const size_t size = take_hint(&cursor, hint);
        /* Markers go first, so that no float is ever described without its own. */
        struct hint_writer trial = writer;
        if (fill && put_markers(&trial, fill, start, cursor.offset) &&
            put_bytes(&trial, hint, size)) {
            writer = trial;
            continue;
        }
        if (fill && !put_bytes(&writer, (const uint8_t[]){HINT_EXACT}, 1))
            break;
        fill = NULL;
        if (!put_bytes(&writer, hint, size))
            break;
    }
    return writer.hints;
}

struct hint_reader {
    const struct prof_hints *hints;
    size_t at;
    uint32_t unread; /* Bytes of the element that no field covers yet. */
    double bound;
    struct prof_hinted_element *element;
};

static unsigned next_byte(struct hint_reader *reader)
{
    return reader->at < reader->hints->size ? reader->hints->bytes[reader->at++] : HINT_END;
}

/* Adds as much of the run as the element has room for. */
static void add_run(struct hint_reader *reader, struct prof_field run)
{
    if (run.count > reader->unread / run.width)
        run.count = reader->unread / run.width;
    run.bound = run.kind == PROF_FIELD_FLOAT ? reader->bound : 0;
    reader->unread -= run.count * run.width;
    if (run.count > 0)
        reader->element->fields[reader->element->field_count++] = run;
}

static void read_pattern(struct hint_reader *reader, unsigned hint)
{
    for (unsigned slot = 0; slot < HINT_PATTERN_SLOTS; slot++) {
        const enum prof_field_kind kind = hint >> slot & 1 ? PROF_FIELD_FLOAT : PROF_FIELD_UNSIGNED;
        add_run(reader, (struct prof_field){.kind = kind, .width = 8, .count = 1});
    }
}

static bool read_run(struct hint_reader *reader, unsigned hint)
{
    const unsigned kind = hint >> HINT_KIND_SHIFT & 3;
    struct prof_field run = {.width = (uint8_t)(1U << (hint >> HINT_WIDTH_SHIFT & 3)),
                             .big_endian = hint & HINT_BIG_ENDIAN,
                             .count = hint & HINT_SHORT_COUNT};
    if (kind == 0 || (kind - 1 == PROF_FIELD_FLOAT && run.width < 4))
        return false;
    run.kind = (enum prof_field_kind)(kind - 1);
    for (unsigned shift = 0, byte = run.count ? 0 : 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = next_byte(reader);
        run.count |= (byte & 0x7f) << shift;
    }
    add_run(reader, run);
    return true;
}

static bool read_marker(struct hint_reader *reader, uint8_t width)
{
    if (width > reader->hints->size - reader->at)
        return false;
    const struct prof_field form = {.width = width};
    const double value =
        prof_value(prof_load_number(reader->hints->bytes + reader->at, &form), width == 4);
    reader->at += width;
    if (!isfinite(value))
        return false;
    add_marker(&reader->element->markers, value);
    return true;
}

static bool read_hint(struct hint_reader *reader, unsigned hint)
{
    if (hint == HINT_FLOAT_MARKER || hint == HINT_DOUBLE_MARKER)
        return read_marker(reader, (uint8_t)hint);
    if (hint == HINT_EXACT)
        reader->bound = 0;
    else if (hint & HINT_PATTERN)
        read_pattern(reader, hint);
    else
        return read_run(reader, hint);
    return true;
}

bool prof_read_hints(const struct prof_hints *hints, uint32_t element_size, double bound,
                     struct prof_hinted_element *element)
{
    struct hint_reader reader = {
        .hints = hints, .unread = element_size, .bound = bound, .element = element};
    element->field_count = element->markers.count = 0;
    for (unsigned hint; (hint = next_byte(&reader)) != HINT_END;)
        if (!read_hint(&reader, hint))
            return false;
    for (uint8_t width = 8; width > 0; width /= 2)
        add_run(&reader, (struct prof_field){.width = width, .count = UINT32_MAX});
    for (uint32_t i = 0; i < element->field_count; i++) {
        element->fields[i].markers = element->markers.values;
        element->fields[i].marker_count = element->markers.count;
    }
    return true;
}
