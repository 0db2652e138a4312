#include "filter/text/text_search.h"

#include "filter/sequence/estimate.h"

#define SAMPLE_SIZE 32U
#define MAX_TEXTS 64U
#define MAX_TEXT_SIZE 4096U
/* Larger elements are arrays rather than records. */
#define MAX_ELEMENT_SIZE 65536U

struct search {
    const uint8_t *samples[SAMPLE_SIZE];
    const struct prof_field *end;
};

/* One number of an element. */
struct word {
    const struct prof_field *field;
    uint32_t index;
    size_t offset;
};

size_t prof_most_fields_with_text(size_t field_count)
{
    /* A text may cut a field in two. */
    return field_count + 2 * MAX_TEXTS;
}

static struct word next_word(struct word word)
{
    const bool is_last = word.index + 1 == word.field->count;
    return (struct word){word.field + is_last, is_last ? 0 : word.index + 1,
                         word.offset + word.field->width};
}

static bool is_opaque(const struct prof_field *field)
{
    return field->kind == PROF_FIELD_UNSIGNED && !field->big_endian;
}

/* ASCII or UTF-8. */
static bool is_printable(uint8_t byte)
{
    return (byte >= ' ' && byte < 0xf8) || byte == '\t' || byte == '\n' || byte == '\r';
}

/* The most characters that a word adds to the string from `start` in any sample, or -1 if it
 * cannot. */
static int characters_in(const struct search *search, size_t start, struct word word)
{
    int most = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        const uint8_t *const bytes = search->samples[i];
        for (size_t at = word.offset; at < word.offset + word.field->width; at++) {
            if (bytes[at] == 0)
                continue;
            if (!is_printable(bytes[at]) || (at > start && bytes[at - 1] == 0))
                return -1;
            most = PROF_MAX(most, (int)(at - word.offset) + 1);
        }
    }
    return most;
}

/* The word after the string that begins at `first`, or `first` if no string is worth a column. */
static struct word end_of_text(const struct search *search, struct word first)
{
    /* Most numbers fail at once, by a last byte that is always 0. */
    unsigned last_bytes = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        last_bytes |= search->samples[i][first.offset + first.field->width - 1];
    if (first.field->width < 4 || last_bytes == 0 ||
        characters_in(search, first.offset, first) < first.field->width)
        return first;
    struct word last = first, word = next_word(first);
    unsigned filled = 1;
    /* A string's odd bytes come as ever narrower words, so a wider one begins the next field. */
    for (; word.field < search->end && is_opaque(word.field) &&
           word.field->width <= last.field->width && word.offset - first.offset < MAX_TEXT_SIZE;
         last = word, word = next_word(word)) {
        const int characters = characters_in(search, first.offset, word);
        /* A word of zeros in a field of its own may as well be a number. */
        if (characters < 0 || (characters == 0 && word.index == 0 && word.field->width == 8))
            break;
        filled += characters > 0;
    }
    bool varies = false;
    for (size_t i = 1; i < SAMPLE_SIZE && !varies; i++)
        varies = memcmp(search->samples[i] + first.offset, search->samples[0] + first.offset,
                        word.offset - first.offset) != 0;
    /* One word, or one string throughout, is as cheap as numbers. */
    return filled > 1 && varies ? word : first;
}

uint32_t prof_find_text(const struct prof_layout *layout, const uint8_t *raw, size_t element_count,
                        size_t element_size, struct prof_field *fields)
{
    if (element_size > MAX_ELEMENT_SIZE)
        return 0;
    struct search search = {.end = layout->fields + layout->field_count};
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        search.samples[i] = raw + prof_sample_position(i, element_count) * element_size;
    uint32_t count = 0, texts = 0;
    bool follows_text = false;
    for (struct word word = {.field = layout->fields}; word.field < search.end;) {
        const struct word end =
            is_opaque(word.field) && texts < MAX_TEXTS ? end_of_text(&search, word) : word;
        if (end.offset > word.offset) {
            fields[count++] = (struct prof_field){
                .kind = PROF_FIELD_TEXT, .width = 1, .count = (uint32_t)(end.offset - word.offset)};
            texts++;
        } else if (word.index == 0 || follows_text) {
            fields[count] = *word.field;
            fields[count++].count = 1;
        } else {
            fields[count - 1].count++;
        }
        follows_text = end.offset > word.offset;
        word = follows_text ? end : next_word(word);
    }
    return texts ? count : 0;
}
