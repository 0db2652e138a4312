#include "plugins/hdf5/parameters.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum value_index {
    MODE,
    MANTISSA,
    EXPONENT,
    FLAGS,
    CHUNK_SIZE,
    ELEMENT_SIZE,
    TRAILING_DIMS
};

enum flag {
    FLAG_RANK_MASK = 3,
    FLAG_ALLOW_ZFP = 4,
    FLAG_SHUFFLED = 8,
    FLAG_REVISION_SHIFT = 8,
};

#define REVISION 1U
#define MAX_EXPONENT 308U

/* A hint byte is a pattern of seven little-endian 8-byte slots, or a run of like numbers. */
enum hint {
    HINT_PATTERN = 0x80,
    HINT_PATTERN_SLOTS = 7,
    HINT_BIG_ENDIAN = 0x40,
    HINT_KIND_SHIFT = 4, /* The kind plus one, so that no hint is the zero that pads a word. */
    HINT_WIDTH_SHIFT = 2,
    HINT_SHORT_COUNT = 3,
    HINT_MAX_BYTES = 6,
};

static double decimal(unsigned mantissa, unsigned exponent)
{
    char text[32];
    snprintf(text, sizeof text, "%ue-%u", mantissa, exponent);
    return strtod(text, NULL);
}

bool prof_read_request(size_t count, const unsigned *values, struct prof_request *request)
{
    *request = (struct prof_request){H5PROF_LOSSLESS, 0};
    if (count == 0 || values[MODE] == H5PROF_LOSSLESS)
        return true;
    if (values[MODE] > H5PROF_ZFP || count < PROF_USER_VALUES || values[MANTISSA] == 0 ||
        values[EXPONENT] > MAX_EXPONENT)
        return false;
    *request = (struct prof_request){(enum h5prof_mode)values[MODE],
                                     decimal(values[MANTISSA], values[EXPONENT])};
    return true;
}

bool prof_write_request(struct prof_request request, unsigned values[PROF_USER_VALUES])
{
    if ((request.mode != H5PROF_GRID && request.mode != H5PROF_ZFP) ||
        !(request.bound >= 1e-300 && request.bound <= 4e9))
        return false;
    unsigned exponent = (unsigned)fmax(0, 8 - floor(log10(request.bound)));
    unsigned mantissa = (unsigned)llround(request.bound / decimal(1, exponent));
    while (decimal(mantissa, exponent) > request.bound)
        mantissa--;
    for (; exponent > 0 && mantissa % 10 == 0; exponent--)
        mantissa /= 10;
    values[MODE] = request.mode;
    values[MANTISSA] = mantissa;
    values[EXPONENT] = exponent;
    return true;
}

/* A place among a layout's numbers. */
struct cursor {
    const struct prof_field *field;
    const struct prof_field *end;
    uint32_t used;
};

static void advance(struct cursor *cursor, uint32_t count)
{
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

static size_t take_hint(struct cursor *cursor, uint8_t hint[HINT_MAX_BYTES])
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

size_t prof_write_dataset(const struct prof_dataset *dataset, unsigned values[PROF_MAX_VALUES])
{
    const struct prof_layout *const layout = &dataset->layout;
    values[FLAGS] = REVISION << FLAG_REVISION_SHIFT | (layout->rank - 1) |
                    (layout->lossy_codecs & PROF_LOSSY_ZFP ? FLAG_ALLOW_ZFP : 0U) |
                    (layout->shuffled ? FLAG_SHUFFLED : 0U);
    values[CHUNK_SIZE] = dataset->chunk_size;
    values[ELEMENT_SIZE] = dataset->element_size;
    size_t count = TRAILING_DIMS;
    for (uint32_t i = 1; i < layout->rank; i++)
        values[count++] = layout->dims[i];
    memset(values + count, 0, (PROF_MAX_VALUES - count) * sizeof *values);

    size_t at = 4 * count;
    struct cursor cursor = {layout->fields, layout->fields + layout->field_count, 0};
    while (cursor.field < cursor.end) {
        uint8_t hint[HINT_MAX_BYTES];
        const size_t length = take_hint(&cursor, hint);
        if (at + length > 4 * (size_t)PROF_MAX_VALUES)
            break;
        for (size_t i = 0; i < length; i++, at++)
            values[at / 4] |= (unsigned)hint[i] << 8 * (at % 4);
    }
    return (at + 3) / 4;
}

uint32_t prof_read_chunk_size(size_t count, const unsigned *values)
{
    return count >= TRAILING_DIMS && values[FLAGS] >> FLAG_REVISION_SHIFT ? values[CHUNK_SIZE] : 0;
}

struct hint_reader {
    const unsigned *values;
    size_t at, end;  /* In bytes. */
    uint32_t unread; /* Bytes of the element that no field covers yet. */
    double bound;
    struct prof_field *fields;
    uint32_t field_count;
};

static unsigned next_byte(struct hint_reader *reader)
{
    const size_t at = reader->at++;
    return at < reader->end ? reader->values[at / 4] >> 8 * (at % 4) & 0xff : 0;
}

/* Adds as much of the run as the element has room for. */
static void add_run(struct hint_reader *reader, struct prof_field run)
{
    if (run.count > reader->unread / run.width)
        run.count = reader->unread / run.width;
    run.bound = run.kind == PROF_FIELD_FLOAT ? reader->bound : 0;
    reader->unread -= run.count * run.width;
    if (run.count > 0)
        reader->fields[reader->field_count++] = run;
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

static bool read_hints(struct hint_reader *reader)
{
    for (unsigned hint; (hint = next_byte(reader)) != 0;) {
        if (!(hint & HINT_PATTERN) && !read_run(reader, hint))
            return false;
        for (unsigned slot = 0; hint & HINT_PATTERN && slot < HINT_PATTERN_SLOTS; slot++)
            add_run(reader, (struct prof_field){.kind = hint >> slot & 1 ? PROF_FIELD_FLOAT
                                                                         : PROF_FIELD_UNSIGNED,
                                                .width = 8,
                                                .count = 1});
    }
    for (uint8_t width = 8; width > 0; width /= 2)
        add_run(reader, (struct prof_field){.width = width, .count = UINT32_MAX});
    return true;
}

static bool read_shape(size_t count, const unsigned *values, uint32_t size,
                       struct prof_layout *layout)
{
    if (count > PROF_MAX_VALUES || size == 0 || prof_read_chunk_size(count, values) != size ||
        values[FLAGS] >> FLAG_REVISION_SHIFT != REVISION)
        return false;
    layout->rank = (values[FLAGS] & FLAG_RANK_MASK) + 1;
    if (count < ELEMENT_SIZE + layout->rank)
        return false;
    /* The element size and the trailing dimensions lie side by side, and each divides the size. */
    for (uint32_t i = 0; i < layout->rank; i++) {
        layout->dims[i] = values[ELEMENT_SIZE + i];
        if (layout->dims[i] == 0 || size % layout->dims[i] != 0)
            return false;
        size /= layout->dims[i];
    }
    layout->dims[0] = size;
    layout->lossy_codecs = values[FLAGS] & FLAG_ALLOW_ZFP ? PROF_LOSSY_ZFP : PROF_LOSSY_GRID;
    layout->shuffled = values[FLAGS] & FLAG_SHUFFLED;
    return true;
}

struct prof_layout prof_read_layout(size_t count, const unsigned *values, uint32_t size,
                                    double bound, struct prof_field fields[PROF_MAX_HINTED_FIELDS])
{
    struct prof_layout layout = {.fields = fields};
    if (read_shape(count, values, size, &layout)) {
        struct hint_reader reader = {.values = values,
                                     .at = 4 * ((size_t)ELEMENT_SIZE + layout.rank),
                                     .end = 4 * count,
                                     .unread = values[ELEMENT_SIZE],
                                     .bound = bound,
                                     .fields = fields};
        if (read_hints(&reader)) {
            layout.field_count = reader.field_count;
            return layout;
        }
    }
    fields[0] = (struct prof_field){.width = 1, .count = 1};
    return (struct prof_layout){.fields = fields, .field_count = 1, .rank = 1, .dims = {size}};
}
