/*
 * Each column grows its buffers in Arrow's own layout, and a batch takes them over. A column has a
 * bitmap only from its first null on, since most have none.
 */
#include "h5tools/output/arrow.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/utf8.h"
#include "h5tools/output/json.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* The year 2262. pandas before 2.0, and others that count nanoseconds, end there. */
#define LATEST_TIME (INT64_MAX / 1000000000)
#define LEAST_CAPACITY 64U

/* As Arrow's utf8: text i lies between offsets i and i + 1. */
struct texts {
    ARRAY(int32_t) offsets;
    ARRAY(char) bytes;
};

/* A column's data for the current batch, which takes these buffers over. */
struct cells {
    size_t count, capacity, null_count;
    void *values;       /* Numbers or codes. */
    uint8_t *validity;  /* A set bit marks a value. */
    struct texts texts; /* Of the cells, or of the dictionary. */
    json_t *codes;      /* The code of each text in the dictionary. */
};

struct column {
    char *name;
    enum sink_type type;
    bool is_plain_text, is_coded;
    struct cells cells;
};

struct arrow_rows {
    enum arrow_text text;
    ARRAY(struct column) columns;
    bool has_failed;
    struct error failure;
};

static bool require(const void *memory, struct error *error)
{
    return memory || fail_memory(error);
}

/* Unlike an ARRAY's, the new room is not touched until it is used. */
static bool reserve(struct column *column, size_t added, struct error *error)
{
    struct cells *const cells = &column->cells;
    if (cells->count + added <= cells->capacity)
        return true;
    const size_t capacity = roundup(MAX(cells->count + added, 2 * cells->capacity), LEAST_CAPACITY);
    if (!column->is_plain_text) {
        void *const values = reallocarray(cells->values, capacity,
                                          column->is_coded ? sizeof(int32_t) : sizeof(uint64_t));
        if (!require(values, error))
            return false;
        cells->values = values;
    }
    if (cells->validity) {
        uint8_t *const validity = realloc(cells->validity, capacity / 8);
        if (!require(validity, error))
            return false;
        memset(validity + cells->capacity / 8, 0xff, (capacity - cells->capacity) / 8);
        cells->validity = validity;
    }
    cells->capacity = capacity;
    return true;
}

static bool mark_null(struct cells *cells, size_t row, struct error *error)
{
    if (!cells->validity) {
        if (!require(cells->validity = malloc(cells->capacity / 8), error))
            return false;
        memset(cells->validity, 0xff, cells->capacity / 8);
    }
    cells->validity[row / 8] &= (uint8_t) ~(1U << row % 8);
    cells->null_count++;
    return true;
}

/* Text */

static bool start_texts(struct texts *texts, struct error *error)
{
    return texts->offsets.count > 0 ||
           (array_reserve(&texts->bytes, 1, error) && array_push(&texts->offsets, 0, error));
}

static bool add_texts(struct texts *texts, const char *text, size_t repeats, struct error *error)
{
    const size_t length = strlen(text), end = texts->bytes.count + repeats * length;
    if (end > INT32_MAX)
        return fail(error, "a column holds more than 2 GiB of text");
    if (!start_texts(texts, error) || !array_reserve(&texts->bytes, end, error) ||
        !array_reserve(&texts->offsets, texts->offsets.count + repeats, error))
        return false;
    for (size_t i = 0; i < repeats; i++) {
        memcpy(texts->bytes.items + texts->bytes.count, text, length);
        texts->bytes.count += length;
        texts->offsets.items[texts->offsets.count++] = (int32_t)texts->bytes.count;
    }
    return true;
}

static bool find_code(struct cells *cells, const char *text, int32_t *code, struct error *error)
{
    const json_t *const known = json_object_get(cells->codes, text);
    *code = (int32_t)(known ? (size_t)json_integer_value(known) : json_object_size(cells->codes));
    if (known)
        return true;
    cells->codes = cells->codes ? cells->codes : json_object();
    json_put(&cells->codes, text, json_integer(*code));
    return require(cells->codes, error) && add_texts(&cells->texts, text, 1, error);
}

/* Fills `repeats` rows from `first` on with one text, or with nulls if `text` is NULL. */
static bool repeat_text(struct column *column, size_t first, const char *text, size_t repeats,
                        struct error *error)
{
    struct cells *const cells = &column->cells;
    json_t *const utf8 = json_from_text(text ? text : "");
    int32_t code = 0;
    bool done =
        require(utf8, error) &&
        (column->is_plain_text ? add_texts(&cells->texts, json_string_value(utf8), repeats, error)
                               : !text || find_code(cells, json_string_value(utf8), &code, error));
    json_decref(utf8);
    for (size_t i = 0; column->is_coded && i < repeats; i++)
        ((int32_t *)cells->values)[first + i] = code;
    for (size_t i = 0; done && !text && i < repeats; i++)
        done = mark_null(cells, first + i, error);
    return done;
}

static bool append_texts(struct column *column, const struct sink_vector *vector, size_t count,
                         struct error *error)
{
    const char *const texts = vector->values;
    if (!texts || vector->stride == 0)
        return repeat_text(column, column->cells.count, texts, count, error);
    for (size_t i = 0; i < count; i++)
        if (!repeat_text(column, column->cells.count + i, texts + i * vector->stride, 1, error))
            return false;
    return true;
}

/* Numbers */

union number {
    uint64_t as_unsigned;
    int64_t as_signed;
    double as_real;
};

static bool is_real(enum sink_type type)
{
    return type == SINK_REAL || type == SINK_FIXED;
}

/* On h5prof's platforms, a long double holds any int64_t, uint64_t or double exactly. */
static long double widen(union number number, enum sink_type type)
{
    if (is_real(type))
        return (long double)number.as_real;
    return type == SINK_UNSIGNED ? (long double)number.as_unsigned : (long double)number.as_signed;
}

/* Returns whether the conversion was exact. */
static bool convert(union number *number, enum sink_type from, enum sink_type to)
{
    const long double value = widen(*number, from);
    if (is_real(to))
        number->as_real = (double)value;
    else if (to == SINK_UNSIGNED && value >= 0 && value <= UINT64_MAX)
        number->as_unsigned = (uint64_t)value;
    else if (to != SINK_UNSIGNED && value >= INT64_MIN && value <= INT64_MAX)
        number->as_signed = (int64_t)value;
    else
        return false;
    return widen(*number, to) == value;
}

static bool is_date(union number *time, enum sink_type type)
{
    if (is_real(type))
        time->as_signed = fabs(time->as_real) <= 1e18 ? (int64_t)floor(time->as_real) : -1;
    return time->as_unsigned <= LATEST_TIME;
}

static bool append_numbers(struct column *column, const struct sink_vector *vector, size_t count,
                           struct error *error)
{
    struct cells *const cells = &column->cells;
    union number *const numbers = (union number *)cells->values + cells->count;
    const char *const values = vector->values;
    const size_t stride = vector->stride;
    for (size_t i = 0; values && i < count; i++)
        memcpy(&numbers[i], values + i * stride, sizeof *numbers);
    const bool is_time = column->type == SINK_TIME;
    const bool converts = !is_time && vector->type != column->type &&
                          !(is_real(vector->type) && is_real(column->type));
    if (values && !is_time && !converts && !vector->nan_is_unknown)
        return true;
    /* A consumer that ignores the bitmap then finds NaN, or NumPy's "not a time". */
    const union number unknown = is_real(column->type) ? (union number){.as_real = (double)NAN}
                                                       : (union number){.as_signed = INT64_MIN};
    for (size_t i = 0; i < count; i++)
        if (!values || (vector->nan_is_unknown && isnan(numbers[i].as_real)) ||
            (is_time && !is_date(&numbers[i], vector->type))) {
            numbers[i] = unknown;
            if (!mark_null(cells, cells->count + i, error))
                return false;
        } else if (converts && !convert(&numbers[i], vector->type, column->type)) {
            return fail(error, "%s has several types, and no one of them holds all its values",
                        column->name);
        }
    return true;
}

void arrow_append(struct arrow_rows *rows, size_t index, const struct sink_vector *vector,
                  size_t count)
{
    if (rows->has_failed || count == 0)
        return;
    struct column *const column = &rows->columns.items[index];
    const bool is_text = column->is_plain_text || column->is_coded;
    rows->has_failed =
        !reserve(column, count, &rows->failure) ||
        !(is_text ? append_texts : append_numbers)(column, vector, count, &rows->failure);
    column->cells.count += count;
}

/* Schemas. A consumer may move a child out, so each owns its memory. */

void arrow_free_schema(struct ArrowSchema *part)
{
    if (part && part->release)
        part->release(part);
    free(part);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; schema->children && i < schema->n_children; i++)
        arrow_free_schema(schema->children[i]);
    arrow_free_schema(schema->dictionary);
    free(schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

static const char *format_of(const struct column *column)
{
    if (column->is_plain_text || column->is_coded)
        return column->is_coded ? "i" : "u";
    if (column->type == SINK_TIME)
        return "tss:UTC";
    return is_real(column->type) ? "g" : column->type == SINK_SIGNED ? "l" : "L";
}

static bool describe(struct ArrowSchema **place, const char *format, const char *name,
                     struct error *error)
{
    if (!(*place = allocate(1, sizeof **place, error)))
        return false;
    char *const copy = copy_text(name, error);
    **place = (struct ArrowSchema){format, copy, .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema, .private_data = copy};
    return copy;
}

static bool has_not_failed(const struct arrow_rows *rows, struct error *error)
{
    return !rows->has_failed || fail(error, "%s", rows->failure.message);
}

bool arrow_get_schema(const struct arrow_rows *rows, struct ArrowSchema *schema,
                      struct error *error)
{
    *schema = (struct ArrowSchema){"+s", "", .release = release_schema};
    bool done = has_not_failed(rows, error) &&
                (schema->children = allocate(rows->columns.count, sizeof(void *), error));
    for (size_t i = 0; done && i < rows->columns.count; i++) {
        const struct column *const column = &rows->columns.items[i];
        struct ArrowSchema **const child = &schema->children[schema->n_children++];
        done = describe(child, format_of(column), column->name, error) &&
               (!column->is_coded || describe(&(*child)->dictionary, "u", "", error));
    }
    if (!done)
        release_schema(schema);
    return done;
}

/* Batches */

enum {
    MOST_BUFFERS = 3
};

void arrow_free_array(struct ArrowArray *part)
{
    if (part && part->release)
        part->release(part);
    free(part);
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; array->children && i < array->n_children; i++)
        arrow_free_array(array->children[i]);
    arrow_free_array(array->dictionary);
    void **const buffers = array->private_data;
    for (int64_t i = 0; i < array->n_buffers; i++)
        free(buffers[i]);
    free(buffers);
    free(array->children);
    array->release = NULL;
}

/* Its first buffer, the bitmap, starts absent. */
static bool start_array(struct ArrowArray *array, size_t length, struct error *error)
{
    void *const buffers = allocate(MOST_BUFFERS, sizeof(void *), error);
    *array = (struct ArrowArray){(int64_t)length, .n_buffers = buffers != NULL, .buffers = buffers,
                                 .release = release_array, .private_data = buffers};
    return buffers;
}

static bool add_array(struct ArrowArray **place, size_t length, struct error *error)
{
    return (*place = allocate(1, sizeof **place, error)) && start_array(*place, length, error);
}

static void give_texts(struct texts *texts, struct ArrowArray *array)
{
    array->buffers[array->n_buffers++] = texts->offsets.items;
    array->buffers[array->n_buffers++] = texts->bytes.items;
    *texts = (struct texts){0};
}

static bool take_column(struct column *column, struct ArrowArray **place, struct error *error)
{
    struct cells *const cells = &column->cells;
    const bool is_text = column->is_plain_text || column->is_coded;
    /* Even an empty array gets its buffers, since not every consumer takes NULL. */
    if (!reserve(column, cells->count == 0, error) ||
        (is_text && !start_texts(&cells->texts, error)) || !add_array(place, cells->count, error))
        return false;
    struct ArrowArray *const array = *place;
    if (column->is_coded && !add_array(&array->dictionary, cells->texts.offsets.count - 1, error))
        return false;
    array->null_count = (int64_t)cells->null_count;
    array->buffers[0] = cells->validity;
    if (!column->is_plain_text)
        array->buffers[array->n_buffers++] = cells->values;
    if (is_text)
        give_texts(&cells->texts, column->is_coded ? array->dictionary : array);
    json_decref(cells->codes);
    *cells = (struct cells){0};
    return true;
}

size_t arrow_row_count(const struct arrow_rows *rows)
{
    return rows->columns.count > 0 ? rows->columns.items[0].cells.count : 0;
}

bool arrow_take_batch(struct arrow_rows *rows, struct ArrowArray *batch, struct error *error)
{
    bool done = start_array(batch, arrow_row_count(rows), error) && has_not_failed(rows, error) &&
                (batch->children = allocate(rows->columns.count, sizeof(void *), error));
    for (size_t i = 0; done && i < rows->columns.count; i++)
        done = take_column(&rows->columns.items[i], &batch->children[batch->n_children++], error);
    if (!done)
        release_array(batch);
    return done;
}

/* Creating and destroying */

struct arrow_rows *arrow_create(enum arrow_text text, struct error *error)
{
    struct arrow_rows *const rows = allocate(1, sizeof *rows, error);
    if (rows)
        rows->text = text;
    return rows;
}

void arrow_add_column(struct arrow_rows *rows, const char *name, enum sink_type type)
{
    const bool is_text = type == SINK_TEXT || type == SINK_STEP;
    const struct column column = {strdup(name), type, is_text && rows->text == ARROW_PLAIN_TEXT,
                                  .is_coded = is_text && rows->text == ARROW_CODED_TEXT};
    if (column.name)
        utf8_mend(column.name);
    if (!require(column.name, &rows->failure) ||
        !array_push(&rows->columns, column, &rows->failure)) {
        free(column.name);
        rows->has_failed = true;
    }
}

void arrow_destroy(struct arrow_rows *rows)
{
    if (!rows)
        return;
    for (size_t i = 0; i < rows->columns.count; i++) {
        struct cells *const cells = &rows->columns.items[i].cells;
        free(rows->columns.items[i].name);
        free(cells->values);
        free(cells->validity);
        array_free(&cells->texts.offsets);
        array_free(&cells->texts.bytes);
        json_decref(cells->codes);
    }
    array_free(&rows->columns);
    free(rows);
}
