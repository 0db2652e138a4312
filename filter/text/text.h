/*
 * A column of strings. A log names its sensors or hosts over and over, so the column becomes a list
 * of its different strings, and an integer for each row that picks one: "fan" "temp" "fan" is the
 * list "fan" "temp" and the integers 0 1 0. The integers are then coded like any others, and the
 * list as a sequence of characters.
 */
#ifndef FILTER_TEXT_TEXT_H
#define FILTER_TEXT_TEXT_H

#include "filter/sequence/sequence.h"

struct prof_strings {
    size_t size; /* Of each, in bytes. */
    size_t count;
    uint8_t *bytes;
};

/* What these functions take besides a sequence's own space, for so many strings of `size` bytes. */
size_t prof_text_space(size_t length, size_t size);

/* Where a column's strings lie in a block's rows. */
struct prof_text_layout {
    const uint8_t *first;
    size_t rows;
    size_t row_size;
    size_t lanes;
    size_t lane_size;
};

/* Lists the strings in the order in which they appear, and gives each value its index there. */
void prof_list_strings(struct prof_codec *codec, struct prof_text_layout layout,
                       struct prof_strings *strings, uint64_t *indices);

void prof_strings_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const struct prof_strings *strings);

/* Reads as many as the `length` indices call for. There is room for `length`. */
bool prof_strings_decode(struct prof_codec *codec, struct prof_reader *reader,
                         struct prof_strings *strings, const uint64_t *indices, size_t length);

#endif
