#include "filter/column/relation_search.h"

#include "filter/sequence/estimate.h"

/* Related fields lie near each other, and a wide table must not take quadratic time. */
#define MAX_DISTANCE 16U
#define MAX_CLOCKS 4U
#define FACTOR_BITS 7
/* The share of a column's movement that must go with the source's, or against it. */
#define MIN_AGREEMENT 0.6
/* A relation counts as exact if it fails in at most one of this many rows. */
#define EXCEPTION_SHARE 8U
/* What any other must save on each change and overall, since the probe is small and noisy. */
#define MARGIN_PER_CHANGE 0.4
#define MARGIN_BITS 8
#define MIN_PROBES_FOR_FIT 5U
/* A rate that went through text with six decimals misses by this, times its inputs' leverage. */
#define NEAR_RATE 1e-4

static size_t first_candidate(size_t index)
{
    return index > MAX_DISTANCE ? index - MAX_DISTANCE : 0;
}

static struct prof_finding test_rate(const struct prof_kernels *kernels,
                                     const struct prof_column *columns, size_t index,
                                     const struct prof_probe *probe, struct prof_relation relation)
{
    const uint64_t *const clock = columns[relation.clock].integers;
    size_t exact = 0, near = 0, far = 0;
    for (size_t i = 0; i < probe->count && far <= near + 2; i++) {
        const size_t row = probe->rows[i];
        const uint64_t actual = columns[index].values[row];
        if (actual == 0)
            continue;
        uint64_t rate;
        kernels->percent_rates(&rate, columns[relation.source].values + row, clock + row - 1,
                               clock + row, 1);
        const bool is_near = fabs(prof_double_of(rate) - prof_double_of(actual)) <
                             NEAR_RATE * fabs(prof_double_of(actual));
        exact += rate == actual;
        near += is_near;
        far += !is_near;
    }
    if (near <= far)
        relation.kind = PROF_RELATION_NONE;
    return (struct prof_finding){relation, near > far && exact == near};
}

struct prof_finding prof_find_rate(const struct prof_kernels *kernels,
                                   const struct prof_column *columns, size_t index,
                                   const struct prof_probe *probe)
{
    for (size_t clock = 0, clocks = 0; clock < index && clocks < MAX_CLOCKS; clock++) {
        if (!prof_can_be_clock(&columns[index], &columns[clock]) || columns[clock].changes == 0)
            continue;
        clocks++;
        for (size_t source = first_candidate(index); source < index; source++) {
            if (!prof_can_be_amount(&columns[index], &columns[source]))
                continue;
            const struct prof_finding found =
                test_rate(kernels, columns, index, probe,
                          (struct prof_relation){
                              .kind = PROF_RELATION_RATE, .source = source, .clock = clock});
            if (found.relation.kind != PROF_RELATION_NONE)
                return found;
        }
    }
    return (struct prof_finding){.relation.kind = PROF_RELATION_NONE};
}

/* A column's steps into the probed rows. */
struct steps {
    uint64_t values[PROF_MAX_PROBE_ROWS];
    size_t nonzero;
};

static void take_steps(const struct prof_column *column, const struct prof_probe *probe,
                       struct steps *steps)
{
    steps->nonzero = 0;
    for (size_t i = 0; i < probe->count; i++) {
        steps->values[i] = column->integers[probe->rows[i]] - column->integers[probe->rows[i] - 1];
        steps->nonzero += steps->values[i] != 0;
    }
}

static unsigned signed_length(uint64_t value)
{
    return prof_bit_length(prof_fold_sign(value));
}

/* The slope of one column's steps over another's, by an estimate that outliers sway little. */
static double slope_between(const struct steps *own, const struct steps *source, size_t count)
{
    /* Wrapped sums only spoil a guess. */
    uint64_t rise = 0, run = 0, own_run = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t x = source->values[i], y = own->values[i], sign = prof_sign_mask(x);
        rise += x ? (y ^ sign) - sign : 0;
        run += (x ^ sign) - sign;
        own_run += (y ^ prof_sign_mask(y)) - prof_sign_mask(y);
    }
    /* Unless the two mostly move together, there is nothing to gain. */
    const double signed_rise = (double)(int64_t)rise;
    return run && fabs(signed_rise) > MIN_AGREEMENT * (double)own_run ? signed_rise / (double)run
                                                                      : 0;
}

static bool set_factor(double slope, struct prof_relation *relation)
{
    int exponent;
    frexp(slope, &exponent);
    const int shift = PROF_MAX(FACTOR_BITS - exponent, 0);
    relation->factor = prof_nearest(ldexp(slope, shift));
    if (shift > 32 || relation->factor == 0)
        return false;
    const int twos = PROF_MIN(__builtin_ctzll(relation->factor), shift);
    relation->factor = (uint64_t)((int64_t)relation->factor >> twos);
    relation->shift = (unsigned)(shift - twos);
    return true;
}

struct search {
    const struct prof_column *columns;
    const struct prof_column *column;
    size_t probe_count;
    struct steps own;
    unsigned own_bits;
    struct prof_finding best;
    double best_saved;
};

static void consider(struct search *search, const struct steps *source,
                     struct prof_relation relation)
{
    unsigned left_bits = 0, predicted_bits = 0, exact = 0;
    for (size_t i = 0; i < search->probe_count; i++) {
        const uint64_t predicted =
            (uint64_t)((int64_t)(source->values[i] * relation.factor) >> relation.shift);
        left_bits += signed_length(search->own.values[i] - predicted);
        predicted_bits += signed_length(predicted);
        exact += search->own.values[i] == predicted;
    }
    const double count = (double)search->probe_count, changes = (double)search->column->changes;
    /* Rows where only the source changes would change too. */
    const double shared = changes * (double)source->nonzero / count;
    const double added = fmax((double)search->columns[relation.source].changes - shared, 0);
    const bool is_exact = (search->probe_count - exact) * EXCEPTION_SHARE <= search->probe_count &&
                          added * EXCEPTION_SHARE <= changes;
    /* Steady steps cost nothing either way, but an exact relation also shares their exceptions. */
    const double own_bits = is_exact ? search->own_bits + count : search->own_bits;
    const double saved = (own_bits - left_bits) / count * changes -
                         added * (predicted_bits / (double)source->nonzero + 1) -
                         (is_exact ? 0 : MARGIN_PER_CHANGE * changes + MARGIN_BITS) -
                         2 * relation.shift - 2 * signed_length(relation.factor - 1);
    if (saved > search->best_saved) {
        search->best = (struct prof_finding){relation, is_exact};
        search->best_saved = saved;
    }
}

struct prof_finding prof_find_linear(const struct prof_column *columns, size_t index,
                                     const struct prof_probe *probe)
{
    struct search search = {
        .columns = columns, .column = &columns[index], .probe_count = probe->count};
    if (probe->count == 0)
        return search.best;
    take_steps(search.column, probe, &search.own);
    const uint64_t drift =
        probe->count >= MIN_PROBES_FOR_FIT ? prof_rough_median(search.own.values, probe->count) : 0;
    unsigned plain_bits = 0, drifting_bits = 0;
    for (size_t i = 0; i < probe->count; i++) {
        plain_bits += signed_length(search.own.values[i]);
        drifting_bits += signed_length(search.own.values[i] - drift);
    }
    search.own_bits = PROF_MIN(plain_bits, drifting_bits);
    /* A rounded product blurs the lowest bits, so it takes wide steps to gain from one. */
    const bool may_scale = probe->count >= MIN_PROBES_FOR_FIT && search.own_bits > 3 * probe->count;

    /* A source that stands still in most of the column's changes cannot explain them. */
    for (size_t source = index; source-- > first_candidate(index) && !search.best.exact;) {
        if (!prof_can_scale(search.column, &columns[source]) ||
            columns[source].changes * 3 < search.column->changes)
            continue;
        struct steps steps;
        take_steps(&columns[source], probe, &steps);
        struct prof_relation relation = {
            .kind = PROF_RELATION_LINEAR, .source = source, .factor = 1};
        if (steps.nonzero * 3 < probe->count)
            continue;
        const double slope = slope_between(&search.own, &steps, probe->count);
        /* One large step may hide an equality from the slope, but not from the middle row. */
        const size_t middle = probe->count / 2;
        if ((slope > 0.5 && slope < 2) || steps.values[middle] == search.own.values[middle])
            consider(&search, &steps, relation);
        if (!search.best.exact && may_scale && slope != 0 && set_factor(slope, &relation))
            consider(&search, &steps, relation);
    }
    return search.best;
}
