#include "h5tools/output/listing.h"

#include "h5tools/base/terminal.h"
#include "h5tools/output/csv.h"
#include "h5tools/output/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

bool listing_parse_format(const char *text, void *format, struct error *error)
{
    static const char *const names[] = {
        [LISTING_TABLE] = "table", [LISTING_CSV] = "csv", [LISTING_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0) {
            *(enum listing_format *)format = (enum listing_format)i;
            return true;
        }
    return fail(error, "'%s' is not a format; use table, csv or json", text);
}

static void add_cell(struct listing *listing, const char *text, bool is_number)
{
    struct error ignored;
    const struct listing_cell cell = {text ? strdup(text) : NULL, is_number};
    if ((text && !cell.text) || !array_push(&listing->cells, cell, &ignored)) {
        free(cell.text);
        listing->out_of_memory = true;
    }
}

void listing_add_empty(struct listing *listing)
{
    add_cell(listing, NULL, false);
}

void listing_add_text(struct listing *listing, const char *text)
{
    add_cell(listing, text, false);
}

void listing_add_integer(struct listing *listing, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    add_cell(listing, text, true);
}

void listing_add_number(struct listing *listing, double value, int decimals)
{
    char text[40];
    if (fabs(value) >= 1e15) {
        snprintf(text, sizeof text, "%.14e", value);
    } else {
        snprintf(text, sizeof text, "%.*f", decimals, value);
        char *end = text + strlen(text);
        while (strchr(text, '.') && (end[-1] == '0' || end[-1] == '.'))
            *--end = '\0';
    }
    add_cell(listing, isfinite(value) ? text : NULL, true);
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->cells.count; i++)
        free(listing->cells.items[i].text);
    array_free(&listing->cells);
}

/* Line 0 is the header. */
static size_t line_count(const struct listing *listing)
{
    return 1 + listing->cells.count / listing->column_count;
}

static const char *text_at(const struct listing *listing, size_t line, size_t column,
                           const char *if_empty)
{
    const char *const text =
        line == 0 ? listing->columns[column]
                  : listing->cells.items[(line - 1) * listing->column_count + column].text;
    return text ? text : if_empty;
}

static bool is_number_at(const struct listing *listing, size_t line, size_t column)
{
    return line > 0 && listing->cells.items[(line - 1) * listing->column_count + column].is_number;
}

static void print_csv(const struct listing *listing, FILE *stream)
{
    for (size_t line = 0; line < line_count(listing); line++)
        for (size_t column = 0; column < listing->column_count; column++) {
            if (is_number_at(listing, line, column))
                fputs(text_at(listing, line, column, ""), stream);
            else
                csv_write_text(stream, text_at(listing, line, column, ""));
            fputc(column + 1 < listing->column_count ? ',' : '\n', stream);
        }
}

/* Counts UTF-8 characters, by the bytes that start one. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

struct column_layout {
    int width;
    bool to_the_right;
};

static void print_aligned(const char *text, struct column_layout layout, bool last, FILE *stream)
{
    const int padding = layout.width - width_of(text);
    fprintf(stream, "%*s", layout.to_the_right ? padding : 0, "");
    write_printable(stream, text);
    if (last)
        fputc('\n', stream);
    else
        fprintf(stream, "%*s  ", layout.to_the_right ? 0 : padding, "");
}

static bool print_table(const struct listing *listing, FILE *stream, struct error *error)
{
    struct column_layout *const layouts = allocate(listing->column_count, sizeof *layouts, error);
    if (!layouts)
        return false;
    for (size_t line = 0; line < line_count(listing); line++)
        for (size_t column = 0; column < listing->column_count; column++) {
            const int width = width_of(text_at(listing, line, column, "-"));
            if (width > layouts[column].width)
                layouts[column].width = width;
            layouts[column].to_the_right |= is_number_at(listing, line, column);
        }
    for (size_t line = 0; line < line_count(listing); line++)
        for (size_t column = 0; column < listing->column_count; column++)
            print_aligned(text_at(listing, line, column, "-"), layouts[column],
                          column + 1 == listing->column_count, stream);
    free(layouts);
    return true;
}

static bool set_member(json_t *object, const struct listing *listing, size_t line, size_t column)
{
    const char *const text = text_at(listing, line, column, NULL);
    json_t *const key = json_from_text(listing->columns[column]);
    json_t *const value = !text ? json_null()
                          : is_number_at(listing, line, column)
                              ? json_loads(text, JSON_DECODE_ANY, NULL)
                              : json_from_text(text);
    const bool done = json_object_set_new(object, json_string_value(key), value) == 0;
    json_decref(key);
    return done;
}

static bool print_json(const struct listing *listing, FILE *stream, struct error *error)
{
    json_t *const rows = json_array();
    bool built = rows != NULL;
    for (size_t line = 1; built && line < line_count(listing); line++) {
        json_t *const row = json_object();
        built = json_array_append_new(rows, row) == 0;
        for (size_t column = 0; built && column < listing->column_count; column++)
            built = set_member(row, listing, line, column);
    }
    if (built) {
        json_dumpf(rows, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        fputc('\n', stream);
    }
    json_decref(rows);
    return built || fail(error, "out of memory");
}

bool listing_print(const struct listing *listing, enum listing_format format, FILE *stream,
                   struct error *error)
{
    if (listing->out_of_memory)
        return fail(error, "out of memory");
    if (format == LISTING_TABLE)
        return print_table(listing, stream, error);
    if (format == LISTING_JSON)
        return print_json(listing, stream, error);
    print_csv(listing, stream);
    return true;
}
