/*
 * Predicting a column's integers from earlier columns, so that only the difference is coded. Beside
 * an ElapsedTime of 0 30 60, an EpochTime of 1700000000 1700000030 1700000060 leaves one constant.
 * Relations come from the data, never from the fields' names.
 */
#ifndef FILTER_COLUMN_RELATION_H
#define FILTER_COLUMN_RELATION_H

#include "filter/column/column.h"
#include "filter/column/floats.h"
#include "filter/column/mapping.h"

#define PROF_MAX_TERMS 8U

enum prof_relation_kind {
    PROF_RELATION_NONE,
    PROF_RELATION_LINEAR,  /* (source * factor) >> shift, which covers equal and offset columns. */
    PROF_RELATION_RATE,    /* (100 * source) / the clock's step, mapped like the column's floats. */
    PROF_RELATION_SUM,     /* As LINEAR, with several terms. */
    PROF_RELATION_FORMULA, /* One operation on floats, such as energy over an interval. */
};

enum prof_operation {
    PROF_OPERATION_ADD,
    PROF_OPERATION_SUBTRACT,
    PROF_OPERATION_MULTIPLY,
    PROF_OPERATION_DIVIDE,
};

enum prof_operand {
    PROF_OPERAND_ONE,
    PROF_OPERAND_VALUE,
    PROF_OPERAND_STEP, /* From the last value of the same series. */
};

enum prof_formula_scaling {
    PROF_SCALE_NOTHING,
    PROF_SCALE_FIRST_OPERAND,
    PROF_SCALE_RESULT,
};

enum prof_rounding {
    PROF_ROUND_NEAREST,
    PROF_ROUND_DOWN,
    PROF_ROUND_UP,
};

struct prof_formula {
    enum prof_operation operation;
    enum prof_operand operands[2];
    enum prof_formula_scaling scaling;
    enum prof_rounding rounding;
    double scale;
};

/* Sources are indices among a block's coded columns. A rate's second is its clock. */
struct prof_relation {
    enum prof_relation_kind kind;
    unsigned term_count;
    unsigned shift;
    uint32_t sources[PROF_MAX_TERMS];
    uint64_t factors[PROF_MAX_TERMS];
    struct prof_formula formula;
};

static inline bool prof_is_equality(const struct prof_relation *relation)
{
    return relation->kind == PROF_RELATION_LINEAR && relation->factors[0] == 1 &&
           relation->shift == 0;
}

static inline bool prof_is_double(const struct prof_column *column)
{
    return prof_is_float(column) && !prof_is_narrow(column);
}

/* A source's operand at a place, whose series was last at `previous`. Its values are filled. */
static inline double prof_operand_at(const struct prof_column *source, enum prof_operand operand,
                                     size_t place, size_t previous)
{
    const uint64_t now = source->values[place],
                   before = operand == PROF_OPERAND_STEP ? source->values[previous] : 0;
    if (!prof_is_float(source))
        return prof_real(now - before);
    return prof_value(now, prof_is_narrow(source)) - prof_value(before, prof_is_narrow(source));
}

/* The pattern of the double that a formula predicts. */
uint64_t prof_evaluate(const struct prof_formula *formula, double x, double y);

/* A rate's doubles for the whole of a column, with as little filled as the sources allow. */
void prof_predict_rates(struct prof_block *block, const struct prof_relation *relation,
                        struct prof_outline *outline, uint64_t *out);

/*
 * The predictions for a part. They are in the work space, unless they are a source's own integers.
 * `mapping` is NULL unless the column is of floats.
 */
const uint64_t *prof_predict(struct prof_block *block, const struct prof_part *part,
                             const struct prof_relation *relation,
                             const struct prof_mapping *mapping);

void prof_put_relation(struct prof_writer *writer, const struct prof_block *block,
                       const struct prof_relation *relation);

/* For a part of `column`, which is the next to be decoded. */
bool prof_get_relation(struct prof_reader *reader, const struct prof_block *block,
                       const struct prof_column *column, const struct prof_part *part,
                       struct prof_relation *relation);

#endif
