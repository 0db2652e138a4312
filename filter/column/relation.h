/*
 * Predicting a column's integers from earlier columns, so that only the difference is coded. Beside
 * an ElapsedTime of 0 30 60, an EpochTime of 1700000000 1700000030 1700000060 leaves one constant.
 * Relations come from the data, never from the fields' names.
 */
#ifndef FILTER_COLUMN_RELATION_H
#define FILTER_COLUMN_RELATION_H

#include "filter/column/column.h"
#include "filter/column/mapping.h"

enum prof_relation_kind {
    PROF_RELATION_NONE,
    PROF_RELATION_LINEAR, /* (source * factor) >> shift, which covers equal and offset columns. */
    PROF_RELATION_RATE,   /* (100 * source) / the clock's step, mapped like the column's floats. */
};

struct prof_relation {
    enum prof_relation_kind kind;
    size_t source;
    size_t clock;
    uint64_t factor;
    unsigned shift;
};

bool prof_can_scale(const struct prof_column *column, const struct prof_column *source);
bool prof_can_be_amount(const struct prof_column *column, const struct prof_column *source);
bool prof_can_be_clock(const struct prof_column *column, const struct prof_column *source);

/* The predictions for column `index`. They are in `out`, unless they are a source's own integers.
 */
const uint64_t *prof_predict(const struct prof_kernels *kernels, const struct prof_column *columns,
                             size_t index, const struct prof_relation *relation,
                             const struct prof_mapping *mapping, uint64_t *out);

void prof_put_relation(struct prof_writer *writer, size_t index,
                       const struct prof_relation *relation);
bool prof_get_relation(struct prof_reader *reader, const struct prof_column *columns, size_t index,
                       struct prof_relation *relation);

#endif
