/*
 * One column of a block of rows, coded in three steps. A mapping turns floats into integers, a
 * relation subtracts what earlier columns predict of those, and what is left is a sequence:
 *
 *     values                     0.25  0.50  0.76
 *     mapped as hundredths         25    50    76
 *     less 25 x an earlier 1 2 3    0     0     1
 *
 * Two lists keep this exact. Holes are the floats that have no integer, such as NaN, and are stored
 * apart. Corrections say by how many floats the mapping missed each of the others.
 */
#ifndef FILTER_COLUMN_COLUMN_H
#define FILTER_COLUMN_COLUMN_H

#include "filter/series/series.h"
#include "filter/text/text.h"

/* The bits 0, 0, 0, 0, 1 begin no mapping and no relation. A sixth says what follows. */
#define PROF_PREFIX_BITS 6U
enum prof_prefix {
    PROF_PREFIX_SERIES = 0x10,
    PROF_PREFIX_PUT_OFF = 0x30,
};

struct prof_column {
    struct prof_field field;
    uint32_t offset; /* In an element. */

    /* The rest describes the current block. */
    size_t length;
    uint64_t *values;
    uint64_t *integers; /* Other than a float's, these are the values. */
    bool has_holes;     /* Then the integers skip rows, and no later column can use them. */
    bool is_put_off;    /* Until the later columns are coded, because it follows from them. */
    struct prof_strings strings; /* Of text, whose values are indices into them. */

    /* For the decoder, which fills the arrays only if it must. The two share their marks. */
    struct prof_outline value_outline;
    struct prof_outline integer_outline; /* Only a float's. */
    bool lacks_ranks; /* The values came first, and their ranks are not yet in the integers. */

    /* For the encoder. */
    size_t changes;
    bool feeds_rate;
};

/* The columns of some rows. */
struct prof_block {
    struct prof_codec *codec;
    struct prof_column *columns;
    size_t column_count;
    struct prof_column **coded; /* Those that are done, in that order. */
    size_t coded_count;
    struct prof_series series;
};

static inline bool prof_is_float(const struct prof_column *column)
{
    return column->field.kind == PROF_FIELD_FLOAT;
}

static inline bool prof_is_text(const struct prof_column *column)
{
    return column->field.kind == PROF_FIELD_TEXT;
}

static inline bool prof_is_narrow(const struct prof_column *column)
{
    return column->field.width == 4;
}

/* Takes the arrays for `length` values from the work space, and forgets the last block's. */
static inline void prof_take_column(struct prof_codec *codec, struct prof_column *column,
                                    size_t length)
{
    *column =
        (struct prof_column){.field = column->field, .offset = column->offset, .length = length};
    column->values = prof_take_words(codec, length);
    column->integers = prof_is_float(column) ? prof_take_words(codec, length) : column->values;
    column->value_outline = column->integer_outline =
        (struct prof_outline){.item_count = length, .marks = prof_take_positions(codec, length)};
}

/* A column's arrays, filled if they were only outlined. */
const uint64_t *prof_values_of(struct prof_codec *codec, struct prof_column *column);
const uint64_t *prof_integers_of(struct prof_codec *codec, struct prof_column *column);

enum prof_loss {
    PROF_LOSS_NONE,
    PROF_LOSS_ANYWHERE,   /* Where it makes a column smaller. */
    PROF_LOSS_EVERYWHERE, /* Without a try at coding the column exactly. */
    /* A rounded amount no longer gives its rate, which may then cost more than rounding saved. */
    PROF_LOSS_SPARING_RATES,
};

/* The work space for a column of `length` values, besides that for its sequences. */
size_t prof_column_encoder_space(size_t length);
size_t prof_column_decoder_space(size_t length);

/*
 * Leaves the values and integers as a decoder will see them. Returns the bits that the searches
 * expect what version 2 added to have saved.
 */
double prof_columns_encode(struct prof_block *block, struct prof_writer *writer,
                           struct prof_lags lags, enum prof_loss loss);

bool prof_columns_decode(struct prof_block *block, struct prof_reader *reader);

#endif
