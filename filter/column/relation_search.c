#include "filter/column/relation_search.h"

#include "filter/sequence/estimate.h"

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

static size_t first_candidate(const struct prof_block *block)
{
    return block->coded_count > PROF_MAX_DISTANCE ? block->coded_count - PROF_MAX_DISTANCE : 0;
}

static struct prof_finding test_rate(const struct prof_block *block, const struct prof_probe *probe,
                                     uint32_t source, uint32_t clock)
{
    const uint64_t *const times = block->coded[clock]->integers;
    size_t exact = 0, near = 0, far = 0;
    for (size_t i = 0; i < probe->count && far <= near + 2; i++) {
        const size_t row = probe->places[i];
        const uint64_t actual = probe->column->values[row];
        if (actual == 0)
            continue;
        const double rate = (100.0 * prof_double_of(block->coded[source]->values[row])) /
                            prof_real(times[row] - times[probe->befores[i]]);
        const bool is_near =
            fabs(rate - prof_double_of(actual)) < NEAR_RATE * fabs(prof_double_of(actual));
        exact += prof_bits_of(rate) == actual;
        near += is_near;
        far += !is_near;
    }
    return (struct prof_finding){
        .relation = {.kind = near > far ? PROF_RELATION_RATE : PROF_RELATION_NONE,
                     .sources = {source, clock}},
        .exact = near > far && exact == near};
}

struct prof_finding prof_find_rate(const struct prof_block *block, const struct prof_probe *probe)
{
    const size_t length = probe->column->length;
    const size_t candidates =
        prof_is_double(probe->column) && probe->count > 0 ? block->coded_count : 0;
    for (uint32_t clock = 0, clocks = 0; clock < candidates && clocks < MAX_CLOCKS; clock++) {
        const struct prof_column *const times = block->coded[clock];
        if (prof_is_float(times) || prof_is_text(times) || times->length != length ||
            times->changes == 0)
            continue;
        clocks++;
        for (size_t source = first_candidate(block); source < candidates; source++) {
            if (!prof_is_double(block->coded[source]) || block->coded[source]->length != length)
                continue;
            const struct prof_finding found = test_rate(block, probe, (uint32_t)source, clock);
            if (found.relation.kind != PROF_RELATION_NONE)
                return found;
        }
    }
    return (struct prof_finding){.relation.kind = PROF_RELATION_NONE};
}

/* A source's steps into the probed places. */
struct steps {
    uint64_t values[PROF_MAX_PROBE_ROWS];
    size_t nonzero;
};

static bool can_scale(const struct prof_probe *probe, const struct prof_column *source)
{
    return source->length == probe->column->length && !source->has_holes && source->changes > 0;
}

static void take_steps(const struct prof_column *column, const struct prof_probe *probe,
                       struct steps *steps)
{
    const uint64_t *const integers = column->integers;
    size_t nonzero = 0;
    for (size_t i = 0, count = probe->count; i < count; i++) {
        steps->values[i] = integers[probe->places[i]] - integers[probe->befores[i]];
        nonzero += steps->values[i] != 0;
    }
    steps->nonzero = nonzero;
}

/* The slope of one column's steps over another's, by an estimate that outliers sway little. */
static double slope_between(const uint64_t *own, const struct steps *source, size_t count)
{
    /* Wrapped sums only spoil a guess. */
    uint64_t rise = 0, run = 0, own_run = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t x = source->values[i], y = own[i], sign = prof_sign_mask(x);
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
    relation->factors[0] = prof_nearest(ldexp(slope, shift));
    if (shift > 32 || relation->factors[0] == 0)
        return false;
    const int twos = PROF_MIN(__builtin_ctzll(relation->factors[0]), shift);
    relation->factors[0] = (uint64_t)((int64_t)relation->factors[0] >> twos);
    relation->shift = (unsigned)(shift - twos);
    return true;
}

struct search {
    const struct prof_block *block;
    const struct prof_probe *probe;
    unsigned own_bits;
    struct prof_finding best;
    double best_saved;
};

static void consider(struct search *search, const struct steps *source,
                     const struct prof_relation *relation)
{
    const struct prof_probe *const probe = search->probe;
    unsigned left_bits = 0, predicted_bits = 0, exact = 0;
    for (size_t i = 0; i < probe->count; i++) {
        const uint64_t predicted =
            (uint64_t)((int64_t)(source->values[i] * relation->factors[0]) >> relation->shift);
        left_bits += prof_signed_length(probe->steps[i] - predicted);
        predicted_bits += prof_signed_length(predicted);
        exact += probe->steps[i] == predicted;
    }
    const double count = (double)probe->count, changes = (double)probe->changes;
    /* Rows where only the source changes would change too. */
    const double shared = changes * (double)source->nonzero / count;
    const double added =
        probe->previous
            ? 0
            : fmax((double)search->block->coded[relation->sources[0]]->changes - shared, 0);
    const bool is_exact = !probe->is_partial &&
                          (probe->count - exact) * EXCEPTION_SHARE <= probe->count &&
                          added * EXCEPTION_SHARE <= changes;
    /* Steady steps cost nothing either way, but an exact relation also shares their exceptions. */
    const double own_bits = is_exact ? search->own_bits + count : search->own_bits;
    const double saved = (own_bits - left_bits) / count * changes -
                         added * (predicted_bits / (double)source->nonzero + 1) -
                         (is_exact ? 0 : MARGIN_PER_CHANGE * changes + MARGIN_BITS) -
                         2 * relation->shift - 2 * prof_signed_length(relation->factors[0] - 1);
    if (saved > search->best_saved) {
        search->best = (struct prof_finding){*relation, is_exact, left_bits};
        search->best_saved = saved;
    }
}

struct prof_finding prof_find_linear(const struct prof_block *block, const struct prof_probe *probe)
{
    struct search search = {.block = block, .probe = probe};
    if (probe->count == 0)
        return search.best;
    const uint64_t drift =
        probe->count >= MIN_PROBES_FOR_FIT ? prof_rough_median(probe->steps, probe->count) : 0;
    unsigned plain_bits = 0, drifting_bits = 0;
    for (size_t i = 0; i < probe->count; i++) {
        plain_bits += prof_signed_length(probe->steps[i]);
        drifting_bits += prof_signed_length(probe->steps[i] - drift);
    }
    search.best.left_bits = search.own_bits = PROF_MIN(plain_bits, drifting_bits);
    /* A rounded product blurs the lowest bits, so it takes wide steps to gain from one. */
    const bool may_scale = probe->count >= MIN_PROBES_FOR_FIT && search.own_bits > 3 * probe->count;

    struct prof_relation relation = {.kind = PROF_RELATION_LINEAR, .term_count = 1};
    for (size_t source = block->coded_count;
         source-- > first_candidate(block) && !search.best.exact;) {
        /* A source that stands still in most of the column's changes cannot explain them. */
        if (!can_scale(probe, block->coded[source]) ||
            block->coded[source]->changes * 3 < probe->changes)
            continue;
        struct steps steps;
        take_steps(block->coded[source], probe, &steps);
        if (steps.nonzero * 3 < probe->count)
            continue;
        const double slope = slope_between(probe->steps, &steps, probe->count);
        /* One large step may hide an equality from the slope, but not from the middle row. */
        const size_t middle = probe->count / 2;
        relation.sources[0] = (uint32_t)source;
        relation.factors[0] =
            slope < 0 && steps.values[middle] != probe->steps[middle] ? UINT64_MAX : 1;
        relation.shift = 0;
        if ((fabs(slope) > 0.5 && fabs(slope) < 2) || steps.values[middle] == probe->steps[middle])
            consider(&search, &steps, &relation);
        if (!search.best.exact && may_scale && slope != 0 && set_factor(slope, &relation))
            consider(&search, &steps, &relation);
    }
    return search.best;
}

/* A fit of several factors to a few rows flatters itself, so it must gain this much on each. */
#define SUM_MARGIN_BITS 2.0
#define SUM_SHIFT 8U

/* Fits `target` by least squares. A column that the ones before it already explain gets the factor
 * 0. */
static void fit_factors(double (*columns)[PROF_MAX_PROBE_ROWS], size_t count, const double *target,
                        double *factors)
{
    /* Gram and Schmidt: each column is freed of the earlier ones, and `shares` says by how much. */
    double shares[PROF_MAX_TERMS][PROF_MAX_TERMS], squares[PROF_MAX_TERMS];
    for (size_t j = 0; j < count; j++) {
        const double whole = prof_dot(columns[j], columns[j], PROF_MAX_PROBE_ROWS);
        for (size_t k = 0; k < j; k++) {
            const double share = shares[k][j] =
                prof_dot(columns[k], columns[j], PROF_MAX_PROBE_ROWS) / squares[k];
            for (size_t i = 0; i < PROF_MAX_PROBE_ROWS; i++)
                columns[j][i] -= share * columns[k][i];
        }
        const double left = prof_dot(columns[j], columns[j], PROF_MAX_PROBE_ROWS);
        squares[j] = left > whole * 0x1p-30 ? left : HUGE_VAL;
        factors[j] = prof_dot(columns[j], target, PROF_MAX_PROBE_ROWS) / squares[j];
    }
    for (size_t j = count; j-- > 0;)
        for (size_t k = 0; k < j; k++)
            factors[k] -= shares[k][j] * factors[j];
}

void prof_find_sum(const struct prof_block *block, const struct prof_probe *probe,
                   struct prof_finding *best)
{
    if (probe->count < PROF_MAX_PROBE_ROWS)
        return;
    struct steps steps[PROF_MAX_TERMS];
    uint32_t sources[PROF_MAX_TERMS];
    double columns[PROF_MAX_TERMS][PROF_MAX_PROBE_ROWS], target[PROF_MAX_PROBE_ROWS],
        factors[PROF_MAX_TERMS];
    size_t count = 0;
    for (size_t source = block->coded_count;
         source-- > first_candidate(block) && count < PROF_MAX_TERMS;) {
        if (!can_scale(probe, block->coded[source]) || prof_is_text(block->coded[source]))
            continue;
        take_steps(block->coded[source], probe, &steps[count]);
        for (size_t i = 0; i < PROF_MAX_PROBE_ROWS; i++)
            columns[count][i] = (double)(int64_t)steps[count].values[i];
        sources[count] = (uint32_t)source;
        count += steps[count].nonzero > 0;
    }
    if (count < 2)
        return;
    for (size_t i = 0; i < PROF_MAX_PROBE_ROWS; i++)
        target[i] = (double)(int64_t)probe->steps[i];
    fit_factors(columns, count, target, factors);

    /* Whole factors are the usual case, and the only ones that can be exact. */
    for (unsigned shift = 0; shift <= SUM_SHIFT && !best->exact; shift += SUM_SHIFT) {
        struct prof_finding sum = {.relation = {.kind = PROF_RELATION_SUM, .shift = shift}};
        uint64_t totals[PROF_MAX_PROBE_ROWS] = {0};
        for (size_t j = 0; j < count; j++) {
            const uint64_t factor = prof_nearest(factors[j] * (1U << shift));
            for (size_t i = 0; i < PROF_MAX_PROBE_ROWS; i++)
                totals[i] += steps[j].values[i] * factor;
            sum.relation.sources[sum.relation.term_count] = sources[j];
            sum.relation.factors[sum.relation.term_count] = factor;
            sum.relation.term_count += factor != 0;
        }
        for (size_t i = 0; i < PROF_MAX_PROBE_ROWS; i++)
            sum.left_bits +=
                prof_signed_length(probe->steps[i] - (uint64_t)((int64_t)totals[i] >> shift));
        if (sum.relation.term_count > 1 &&
            sum.left_bits + SUM_MARGIN_BITS * PROF_MAX_PROBE_ROWS < best->left_bits)
            *best = sum;
    }
}
