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

#include "filter/sequence/sequence.h"

struct prof_column {
    struct prof_field field;

    /* The rest describes the current block. */
    size_t length;
    uint64_t *values;
    uint64_t *integers; /* Other than a float's, these are the values. */
    bool has_holes;     /* Then the integers skip rows, and no later column can use them. */

    /* For the encoder. */
    size_t changes;
    bool feeds_rate;
};

static inline bool prof_is_float(const struct prof_column *column)
{
    return column->field.kind == PROF_FIELD_FLOAT;
}

static inline bool prof_is_narrow(const struct prof_column *column)
{
    return column->field.width == 4;
}

enum prof_loss {
    PROF_LOSS_NONE,
    PROF_LOSS_ANYWHERE,
    /* A rounded amount no longer gives its rate, which may then cost more than rounding saved. */
    PROF_LOSS_SPARING_RATES,
};

/* The work space for a column of `length` values. */
size_t prof_column_encoder_space(size_t length);
size_t prof_column_decoder_space(size_t length);

/* Leaves the column's values and integers as a decoder will see them. */
void prof_column_encode(struct prof_codec *codec, struct prof_writer *writer,
                        struct prof_column *columns, size_t index, struct prof_lags lags,
                        enum prof_loss loss);

bool prof_column_decode(struct prof_codec *codec, struct prof_reader *reader,
                        struct prof_column *columns, size_t index);

#endif
