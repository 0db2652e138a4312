/*
 * Every text format goes through one buffer. CSV is written straight into it. JSON gathers a row as
 * a jansson object, and dumps that. A table keeps all its cells there, each ended by a null, and
 * lays them out when it is closed. Arrow is not text, so its cells go straight to arrow.c.
 */
#include "h5tools/output/sink.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/terminal.h"
#include "h5tools/base/utf8.h"
#include "h5tools/output/arrow.h"
#include "h5tools/output/json.h"
#include "h5tools/output/numbers.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    FLUSH_BYTES = 32 << 10, /* Text is passed on in pieces of this size, while still in cache. */
    USUAL_LABEL_BYTES = 32,
    MEMO_BITS = 6,
};

struct column {
    char *name;
    enum sink_type type;
    size_t width; /* In a table. */
};

/* Most fields keep returning to a few values, whose text is then copied instead of made again. */
struct memo {
    uint64_t bits;
    char text[23];
    uint8_t length; /* 0 if unused. */
};

struct column_memos {
    enum sink_type type;
    struct memo by_hash[1U << MEMO_BITS];
};

struct sink {
    enum sink_format format;
    const struct output *output;
    sink_writer *write;
    void *context;
    ARRAY(struct column) columns;
    size_t next_column;
    bool has_begun, has_rows, is_out_of_memory;
    ARRAY(char) buffer;

    struct arrow_rows *arrow;
    json_t *object;                   /* JSON's current row. */
    ARRAY(char) label;                /* The cells that start every row of a batch, as CSV. */
    ARRAY(struct column_memos) memos; /* For batches. */
};

bool sink_parse_format(const char *text, void *format, struct error *error)
{
    static const char *const names[] = {
        [SINK_TABLE] = "table", [SINK_CSV] = "csv", [SINK_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0) {
            *(enum sink_format *)format = (enum sink_format)i;
            return true;
        }
    return fail(error, "'%s' is not a format; use table, csv or json", text);
}

static bool is_text(enum sink_type type)
{
    return type == SINK_TEXT || type == SINK_STEP;
}

static bool is_json(const struct sink *sink)
{
    return sink->format == SINK_JSON || sink->format == SINK_JSON_INDENTED;
}

/* The buffer */

static void write_to_output(void *context, const char *text, size_t length)
{
    fwrite(text, 1, length, ((const struct sink *)context)->output->stream);
}

static void drain(struct sink *sink)
{
    if (sink->format == SINK_TABLE || sink->is_out_of_memory || sink->buffer.count == 0)
        return;
    sink->write(sink->context, sink->buffer.items, sink->buffer.count);
    sink->buffer.count = 0;
}

/* Where the next text, of up to `bytes` bytes, can be written. NULL if memory has run out. */
static inline char *room_for(struct sink *sink, size_t bytes)
{
    struct error ignored;
    const size_t wanted = sink->buffer.count + bytes;
    if (wanted <= sink->buffer.capacity || array_reserve(&sink->buffer, wanted, &ignored))
        return sink->buffer.items + sink->buffer.count;
    sink->is_out_of_memory = true;
    return NULL;
}

static void append(struct sink *sink, const char *text, size_t length)
{
    char *const at = room_for(sink, length);
    if (at) {
        memcpy(at, text, length);
        sink->buffer.count += length;
    }
}

/* Cells */

/* Returns whether that was the last cell of its row. */
static inline bool next_column(struct sink *sink)
{
    if (++sink->next_column < sink->columns.count)
        return false;
    sink->next_column = 0;
    return true;
}

static void put_arrow_cell(struct sink *sink, const void *value, enum sink_type type)
{
    arrow_append(sink->arrow, sink->next_column, &(struct sink_vector){type, .values = value}, 1);
    next_column(sink);
}

/* Ends a cell of a table or of CSV, whose text goes up to `end`. */
static inline void end_cell(struct sink *sink, char *end)
{
    const bool ends_row = next_column(sink);
    *end = (char)(sink->format == SINK_TABLE ? '\0' : ends_row ? '\n' : ',');
    sink->buffer.count = (size_t)(end + 1 - sink->buffer.items);
    if (ends_row && sink->buffer.count >= FLUSH_BYTES)
        drain(sink);
}

static size_t room_of_text(const char *text)
{
    return 2 * strlen(text) + sizeof "\"'\"";
}

/*
 * A cell with a comma, quote or line break is quoted (RFC 4180). An apostrophe goes before a first
 * character that a spreadsheet would take for the start of a formula.
 */
static char *spell_csv_text(char *at, const char *text, enum sink_type type)
{
    const bool is_quoted = strpbrk(text, ",\"\r\n") != NULL;
    const bool is_step_number = type == SINK_STEP && text[0] == '-' && text[1] &&
                                text[1 + strspn(text + 1, "0123456789")] == '\0';
    if (is_quoted)
        *at++ = '"';
    if (*text && strchr("=+-@\t\r", *text) && !is_step_number)
        *at++ = '\'';
    for (; *text; *at++ = *text++)
        if (*text == '"')
            *at++ = '"';
    if (is_quoted)
        *at++ = '"';
    return at;
}

static char *spell_text(const struct sink *sink, char *at, const char *text, enum sink_type type)
{
    char *const end = sink->format == SINK_CSV ? spell_csv_text(at, text, type) : stpcpy(at, text);
    if (sink->format == SINK_CSV && !sink->output->is_terminal)
        return end;
    *end = '\0';
    make_printable(at);
    return strchr(at, '\0');
}

static void put_text(struct sink *sink, const char *text, enum sink_type type)
{
    char *const at = room_for(sink, room_of_text(text));
    if (at)
        end_cell(sink, spell_text(sink, at, text, type));
}

/* The header waits for the first cell, since columns may be added until then. */
static void write_header(struct sink *sink)
{
    sink->has_begun = true;
    if (is_json(sink))
        append(sink, "[", 1);
    else if (!sink->arrow)
        for (size_t i = 0; i < sink->columns.count; i++)
            put_text(sink, sink->columns.items[i].name, SINK_TEXT);
}

/* False once memory has run out, after which no cell is taken. */
static inline bool begin(struct sink *sink)
{
    if (!sink->has_begun)
        write_header(sink);
    return !sink->is_out_of_memory;
}

static void end_json_row(struct sink *sink)
{
    /* Dumped inside an array, to be indented as an element is. The brackets are then left out. */
    const bool is_indented = sink->format == SINK_JSON_INDENTED;
    json_t *const array = json_pack("[o]", sink->object);
    char *const text =
        json_dumps(array, JSON_REAL_PRECISION(15) | (is_indented ? JSON_INDENT(2) : 0));
    const size_t bracket = is_indented ? strlen("[\n") : strlen("[");
    sink->is_out_of_memory |= !text;
    if (text) {
        append(sink, sink->has_rows ? ",\n" : "\n", sink->has_rows ? 2 : 1);
        append(sink, text + bracket, strlen(text) - 2 * bracket);
        drain(sink);
    }
    free(text);
    json_decref(array);
    sink->object = NULL;
    sink->has_rows = true;
}

void sink_json(struct sink *sink, json_t *value)
{
    if (!begin(sink)) {
        json_decref(value);
        return;
    }
    if (sink->next_column == 0)
        sink->object = json_object();
    json_t *const key = json_from_text(sink->columns.items[sink->next_column].name);
    json_put(&sink->object, json_string_value(key), value);
    json_decref(key);
    if (next_column(sink))
        end_json_row(sink);
}

/* Ends a number that was spelled at the end of the buffer. */
static inline void end_number(struct sink *sink, const char *at, char *end)
{
    if (!is_json(sink)) {
        end_cell(sink, end);
        return;
    }
    /*
     * jansson refuses an integer past 63 bits, which becomes a real, and "nan", which becomes null.
     */
    const size_t length = (size_t)(end - at);
    json_t *value = json_loadb(at, length, JSON_DECODE_ANY, NULL);
    if (!value)
        value = json_loadb(at, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    sink_json(sink, value ? value : json_null());
}

static inline char *spell_number(char *at, uint64_t bits, enum sink_type type)
{
    if (type == SINK_UNSIGNED)
        return spell_unsigned(at, bits);
    if (type == SINK_SIGNED)
        return spell_signed(at, (int64_t)bits);
    double real;
    memcpy(&real, &bits, sizeof real);
    return type == SINK_FIXED ? spell_fixed(at, real) : spell_exact(at, real);
}

static inline uint64_t bits_at(const void *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}

static inline void put_number(struct sink *sink, const void *value, enum sink_type type)
{
    char *const at = begin(sink) ? room_for(sink, NUMBER_ROOM + 1) : NULL;
    if (at && sink->arrow)
        put_arrow_cell(sink, value, type);
    else if (at)
        end_number(sink, at, spell_number(at, bits_at(value), type));
}

void sink_null(struct sink *sink)
{
    char *const at = begin(sink) ? room_for(sink, 2) : NULL;
    if (at && sink->arrow) {
        put_arrow_cell(sink, NULL, SINK_TEXT);
    } else if (at && is_json(sink)) {
        sink_json(sink, json_null());
    } else if (at) {
        *at = '-';
        end_cell(sink, at + (sink->format == SINK_TABLE));
    }
}

void sink_text(struct sink *sink, const char *text)
{
    if (!text)
        sink_null(sink);
    else if (is_json(sink))
        sink_json(sink, json_from_text(text));
    else if (sink->arrow)
        put_arrow_cell(sink, text, SINK_TEXT);
    else if (begin(sink))
        put_text(sink, text, sink->columns.items[sink->next_column].type);
}

void sink_unsigned(struct sink *sink, uint64_t value)
{
    put_number(sink, &value, SINK_UNSIGNED);
}

void sink_real(struct sink *sink, double value)
{
    if (begin(sink))
        put_number(sink, &value,
                   sink->columns.items[sink->next_column].type == SINK_FIXED ? SINK_FIXED
                                                                             : SINK_REAL);
}

void sink_rounded(struct sink *sink, double value, int decimals)
{
    char *const at = begin(sink) ? room_for(sink, NUMBER_ROOM + 1) : NULL;
    if (sink->arrow && isfinite(value))
        sink_real(sink, value);
    else if (at && isfinite(value))
        end_number(sink, at, spell_rounded(at, value, decimals));
    else
        sink_null(sink);
}

/* Batches */

static char *spell_and_remember(char *at, uint64_t bits, enum sink_type type, struct memo *memo)
{
    char *const end = spell_number(at, bits, type);
    if ((size_t)(end - at) <= sizeof memo->text) {
        memo->bits = bits;
        memcpy(memo->text, at, sizeof memo->text);
        memo->length = (uint8_t)(end - at);
    }
    return end;
}

static inline char *spell_from_memo(char *at, uint64_t bits, struct column_memos *memos)
{
    /* Fibonacci hashing: the multiplier is 2^64 over the golden ratio. */
    struct memo *const memo =
        &memos->by_hash[bits * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS)];
    const size_t length = memo->length;
    if (memo->bits != bits || length == 0)
        return spell_and_remember(at, bits, memos->type, memo);
    memcpy(at, memo->text, sizeof memo->text);
    return at + length;
}

/*
 * The fast path handles CSV in which every row starts with the same texts, called the label, and
 * goes on with numbers. This writes the label, prepares the memos, and returns the first column of
 * numbers, or 0 if the batch does not have that form.
 */
static size_t prepare_labelled_rows(struct sink *sink, const struct sink_vector *vectors)
{
    struct error ignored;
    const size_t count = sink->columns.count;
    if (sink->format != SINK_CSV || !array_reserve(&sink->memos, count, &ignored))
        return 0;
    size_t first = 0;
    for (sink->label.count = 0; first < count && is_text(vectors[first].type); first++) {
        const char *const text = vectors[first].values ? vectors[first].values : "";
        const size_t room = sink->label.count + room_of_text(text) + USUAL_LABEL_BYTES;
        if (vectors[first].stride != 0 || !array_reserve(&sink->label, room, &ignored))
            return 0;
        char *const end = spell_text(sink, sink->label.items + sink->label.count, text,
                                     sink->columns.items[first].type);
        *end = ',';
        sink->label.count = (size_t)(end + 1 - sink->label.items);
    }
    for (size_t i = first; i < count; i++) {
        if (is_text(vectors[i].type) || !vectors[i].values || vectors[i].nan_is_unknown)
            return 0;
        /*
         * The same bits mean another number in another type, so clear the memos if the type
         * changes.
         */
        if (sink->memos.items[i].type != vectors[i].type)
            sink->memos.items[i] = (struct column_memos){.type = vectors[i].type};
    }
    return first;
}

static inline uint64_t bits_in_row(const struct sink_vector *vector, size_t row)
{
    return bits_at((const char *)vector->values + row * vector->stride);
}

static void put_labelled_rows(struct sink *sink, const struct sink_vector *vectors, size_t first,
                              size_t rows)
{
    const size_t count = sink->columns.count, label_length = sink->label.count;
    const size_t longest_row = label_length + USUAL_LABEL_BYTES + count * (NUMBER_ROOM + 1);
    const struct sink_vector *const end = vectors + count;
    const struct sink_vector *repeating = vectors + first;
    while (repeating < end && repeating->seldom_repeats)
        repeating++;
    struct column_memos *const first_memos = sink->memos.items + (repeating - vectors);
    const char *const label = sink->label.items;
    for (size_t row = 0; row < rows;) {
        char *at = room_for(sink, FLUSH_BYTES + longest_row);
        if (!at)
            return;
        for (const char *const full = at + FLUSH_BYTES; row < rows && at < full; row++) {
            /* A copy of fixed size needs no call. */
            memcpy(at, label, USUAL_LABEL_BYTES);
            if (label_length > USUAL_LABEL_BYTES)
                memcpy(at, label, label_length);
            at += label_length;
            const struct sink_vector *vector = vectors + first;
            for (; vector < repeating; vector++) {
                at = spell_number(at, bits_in_row(vector, row), vector->type);
                *at++ = ',';
            }
            for (struct column_memos *memos = first_memos; vector < end; vector++, memos++) {
                at = spell_from_memo(at, bits_in_row(vector, row), memos);
                *at++ = ',';
            }
            at[-1] = '\n';
        }
        sink->buffer.count = (size_t)(at - sink->buffer.items);
        if (sink->buffer.count >= FLUSH_BYTES)
            drain(sink);
    }
}

static bool is_unknown(const struct sink_vector *vector, size_t row)
{
    double real = 0;
    if (vector->values && vector->nan_is_unknown)
        memcpy(&real, (const char *)vector->values + row * vector->stride, sizeof real);
    return !vector->values || isnan(real);
}

void sink_batch(struct sink *sink, const struct sink_vector *vectors, size_t rows)
{
    if (sink->arrow) {
        for (size_t i = 0; i < sink->columns.count; i++)
            arrow_append(sink->arrow, i, &vectors[i], rows);
        return;
    }
    const size_t first_number = begin(sink) ? prepare_labelled_rows(sink, vectors) : 0;
    if (first_number > 0) {
        put_labelled_rows(sink, vectors, first_number, rows);
        return;
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < sink->columns.count; i++) {
            const char *const values = vectors[i].values;
            if (is_unknown(&vectors[i], row))
                sink_null(sink);
            else if (is_text(vectors[i].type))
                sink_text(sink, values + row * vectors[i].stride);
            else
                put_number(sink, values + row * vectors[i].stride, vectors[i].type);
        }
}

/* Tables */

/* Text stands to the left of its column, and numbers to the right. */
static void print_table(struct sink *sink)
{
    const char *const cells = sink->buffer.items, *const end = cells + sink->buffer.count;
    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1, next_column(sink)) {
        struct column *const column = &sink->columns.items[sink->next_column];
        column->width = MAX(column->width, utf8_width(cell));
    }
    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1) {
        const struct column *const column = &sink->columns.items[sink->next_column];
        const int padding = (int)(column->width - utf8_width(cell));
        const int before = is_text(column->type) ? 0 : padding;
        const bool is_last = next_column(sink);
        fprintf(sink->output->stream, "%*s%s%*s", before, "", cell,
                is_last ? 0 : padding - before + 2, is_last ? "\n" : "");
    }
}

/* Opening and closing */

struct sink *sink_open(enum sink_format format, const struct sink_column *columns,
                       const struct output *output, struct error *error)
{
    struct sink *const sink = allocate(1, sizeof *sink, error);
    if (!sink)
        return NULL;
    *sink = (struct sink){format, output, write_to_output, .context = sink};
    for (; columns && columns->name; columns++)
        sink_add_column(sink, columns->type, "%s", columns->name);
    return sink;
}

struct sink *sink_open_arrow(struct arrow_rows *rows, struct error *error)
{
    struct sink *const sink = sink_open(SINK_ARROW, NULL, NULL, error);
    if (sink)
        sink->arrow = rows;
    return sink;
}

void sink_add_column(struct sink *sink, enum sink_type type, const char *format, ...)
{
    struct error ignored;
    struct column column = {.type = type};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&column.name, format, arguments) < 0)
        column.name = NULL;
    va_end(arguments);
    if (!column.name || !array_push(&sink->columns, column, &ignored)) {
        free(column.name);
        sink->is_out_of_memory = true;
    } else if (sink->arrow) {
        arrow_add_column(sink->arrow, column.name, type);
    }
}

void sink_flush(struct sink *sink)
{
    if (begin(sink))
        drain(sink);
}

bool sink_check(const struct sink *sink, struct error *error)
{
    return !sink->is_out_of_memory || fail_memory(error);
}

void sink_redirect(struct sink *sink, sink_writer *write, void *context)
{
    sink->write = write;
    sink->context = context;
}

bool sink_close(struct sink *sink, bool complete, struct error *error)
{
    if (!sink)
        return false;
    if (complete && begin(sink)) {
        if (sink->format == SINK_TABLE)
            print_table(sink);
        else if (is_json(sink))
            append(sink, sink->has_rows ? "\n]\n" : "]\n", sink->has_rows ? 3 : 2);
    }
    drain(sink);
    complete = complete && sink_check(sink, error);
    for (size_t i = 0; i < sink->columns.count; i++)
        free(sink->columns.items[i].name);
    array_free(&sink->columns);
    array_free(&sink->buffer);
    array_free(&sink->label);
    array_free(&sink->memos);
    json_decref(sink->object);
    free(sink);
    return complete;
}
