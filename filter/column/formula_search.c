#include "filter/column/formula_search.h"

#include "filter/sequence/estimate.h"

#define MAX_SOURCES 10U
/* A value and a step for each source, and the number 1. */
#define MAX_OPERANDS (2 * MAX_SOURCES + 1)
#define SCREENED_ROWS 3U
/* A pair must explain all but this share of the column's change in most screened rows. */
#define TOLERANCE 0.06
#define MAX_FITS 6U
/* What a formula must save on each probed row, to repay its slower decoding. */
#define MARGIN_BITS 1.5

struct operand {
    const struct prof_column *column; /* NULL for the number 1. */
    uint32_t source;
    enum prof_operand kind;
    /* Into each screened row. */
    double factors[SCREENED_ROWS];
    double steps[SCREENED_ROWS];
};

struct search {
    const struct prof_kernels *kernels;
    const struct prof_probe *probe;
    struct prof_finding *best;
    uint32_t places[SCREENED_ROWS];
    struct operand own;
    unsigned fits_left;
};

static double operand_at(const struct prof_probe *probe, const struct operand *operand,
                         size_t place)
{
    return operand->column
               ? prof_operand_at(operand->column, operand->kind, place, prof_previous(probe, place))
               : 1.0;
}

static struct operand screen(const struct search *search, const struct prof_column *column,
                             size_t source, enum prof_operand kind)
{
    struct operand operand = {.column = column, .source = (uint32_t)source, .kind = kind};
    for (size_t i = 0; i < SCREENED_ROWS; i++) {
        const double now = operand_at(search->probe, &operand, search->places[i]);
        const double before =
            operand_at(search->probe, &operand, prof_previous(search->probe, search->places[i]));
        operand.factors[i] = now / before;
        operand.steps[i] = now - before;
    }
    return operand;
}

/* Picks rows where the column goes from one number other than 0 to another. */
static bool pick_rows(struct search *search)
{
    const struct prof_probe *const probe = search->probe;
    size_t found = 0;
    for (size_t i = 0; i < probe->count && found < SCREENED_ROWS; i++) {
        const size_t row = (i * 11 + 5) % probe->count;
        search->places[found] = probe->places[row];
        found += probe->steps[row] != 0 && probe->integers[row] != 0 &&
                 probe->integers[row] != probe->steps[row];
    }
    return found == SCREENED_ROWS;
}

static bool passes(const struct operand *own, const struct operand *x, const struct operand *y,
                   enum prof_operation operation)
{
    int misses = 0;
    for (size_t i = 0; i < SCREENED_ROWS && misses < 2; i++) {
        const double z = own->factors[i];
        if (operation == PROF_OPERATION_MULTIPLY)
            misses += !(fabs(x->factors[i] * y->factors[i] - z) < TOLERANCE * fabs(z - 1));
        else if (operation == PROF_OPERATION_DIVIDE)
            misses += !(fabs(x->factors[i] - z * y->factors[i]) <
                        TOLERANCE * fabs((z - 1) * y->factors[i]));
        else
            misses += !(fabs(x->steps[i] +
                             (operation == PROF_OPERATION_ADD ? y->steps[i] : -y->steps[i]) -
                             own->steps[i]) < 0x1p-20 * fabs(own->steps[i]));
    }
    return misses < 2;
}

/* The nearest number of so many significant digits. */
static double round_to_digits(double value, int digits)
{
    const int decimals = digits - 1 - (int)floor(prof_log2(fabs(value)) * 0.30103);
    if (decimals < -PROF_MAX_DECIMALS || decimals > PROF_MAX_DECIMALS)
        return value;
    const double power = prof_power_of_ten(decimals < 0 ? -decimals : decimals);
    return decimals < 0 ? prof_real(prof_nearest(value / power)) * power
                        : prof_real(prof_nearest(value * power)) / power;
}

/* The operands in all probed rows, and the best formula on them so far. */
struct fit {
    double x[PROF_MAX_PROBE_ROWS];
    double y[PROF_MAX_PROBE_ROWS];
    struct prof_formula best;
    double best_bits;
};

static void price(const struct search *search, struct fit *fit, struct prof_formula formula)
{
    const struct prof_probe *const probe = search->probe;
    if (fit->best_bits == 0)
        return;
    uint64_t predictions[PROF_MAX_PROBE_ROWS];
    for (size_t i = 0; i < probe->count; i++)
        predictions[i] = prof_evaluate(&formula, fit->x[i], fit->y[i]);
    prof_invert(search->kernels, probe->mapping ? probe->mapping : &prof_whole_numbers, predictions,
                predictions, probe->count);
    unsigned bits = 0;
    for (size_t i = 0; i < probe->count; i++)
        bits += prof_signed_length(probe->integers[i] - predictions[i]);
    if (bits < fit->best_bits) {
        fit->best = formula;
        fit->best_bits = bits;
    }
}

/* The median of what each row would have the scale be. In a sum, the scaled operand is the 1. */
static double estimate_scale(const struct search *search, const struct fit *fit,
                             const struct prof_formula *plain)
{
    uint64_t ranks[PROF_MAX_PROBE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < search->probe->count; i++) {
        const double z = operand_at(search->probe, &search->own, search->probe->places[i]);
        const double result = prof_double_of(prof_evaluate(plain, fit->x[i], fit->y[i]));
        const double scale =
            plain->operation >= PROF_OPERATION_MULTIPLY ? z / result : z - result + 1;
        ranks[count] = prof_reorder(prof_bits_of(scale), false);
        count += isfinite(scale) && scale != 0;
    }
    return count ? prof_double_of(prof_reorder(prof_rough_median(ranks, count), false)) : 1;
}

static void fit_pair(struct search *search, const struct operand *x, const struct operand *y,
                     enum prof_operation operation)
{
    const struct prof_probe *const probe = search->probe;
    struct fit fit = {.best_bits = HUGE_VAL};
    for (size_t i = 0; i < probe->count; i++) {
        fit.x[i] = operand_at(probe, x, probe->places[i]);
        fit.y[i] = operand_at(probe, y, probe->places[i]);
    }
    struct prof_formula formula = {.operation = operation, .operands = {x->kind, y->kind}};
    price(search, &fit, formula);
    /* Scales are units: 100, 0.001, 1 / 3600, 2^-20. */
    const double scale = estimate_scale(search, &fit, &formula);
    const double power_of_two =
        prof_double_of((prof_bits_of(scale) + (UINT64_C(1) << 51)) >> 52 << 52);
    const double scales[] = {round_to_digits(scale, 1), round_to_digits(scale, 3),
                             1 / round_to_digits(1 / scale, 2), power_of_two, scale};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        formula.scale = scales[i];
        formula.scaling = PROF_SCALE_FIRST_OPERAND;
        if (fabs(scales[i] - scale) < 0.02 * fabs(scale))
            price(search, &fit, formula);
    }
    if (fit.best.scaling != PROF_SCALE_NOTHING && operation >= PROF_OPERATION_MULTIPLY) {
        formula = fit.best;
        formula.scaling = PROF_SCALE_RESULT;
        price(search, &fit, formula);
    }
    for (formula = fit.best; formula.rounding < PROF_ROUND_UP && !probe->mapping;
         price(search, &fit, formula))
        formula.rounding++;

    search->fits_left--;
    const bool has_formula = search->best->relation.kind == PROF_RELATION_FORMULA;
    if (fit.best_bits + (has_formula ? 0 : MARGIN_BITS * (double)probe->count) <
        search->best->left_bits)
        *search->best = (struct prof_finding){.relation = {.kind = PROF_RELATION_FORMULA,
                                                           .sources = {x->source, y->source},
                                                           .formula = fit.best},
                                              .left_bits = fit.best_bits};
}

void prof_find_formula(const struct prof_kernels *kernels, struct prof_column *const *candidates,
                       size_t count, const struct prof_probe *probe, struct prof_finding *best)
{
    struct search search = {
        .kernels = kernels, .probe = probe, .best = best, .fits_left = MAX_FITS};
    if (!pick_rows(&search))
        return;
    search.own = screen(&search, probe->column, 0, PROF_OPERAND_VALUE);
    struct operand operands[MAX_OPERANDS];
    size_t operand_count = 0;
    operands[operand_count++] = screen(&search, NULL, 0, PROF_OPERAND_ONE);
    for (size_t source = count;
         source-- > 0 && count - source <= 2 * PROF_MAX_DISTANCE && operand_count < MAX_OPERANDS;) {
        const struct prof_column *const column = candidates[source];
        if (column->length != probe->column->length || prof_is_text(column) || column->changes == 0)
            continue;
        operands[operand_count++] = screen(&search, column, source, PROF_OPERAND_VALUE);
        operands[operand_count++] = screen(&search, column, source, PROF_OPERAND_STEP);
    }
    /* Where floats stand for integers, a sum of the integers does as well. */
    const bool by_rank = probe->mapping && probe->mapping->kind == PROF_MAPPING_RANK;
    for (int operation = PROF_OPERATION_DIVIDE;
         operation >= (by_rank ? PROF_OPERATION_ADD : PROF_OPERATION_MULTIPLY); operation--) {
        const bool commutes =
            operation == PROF_OPERATION_ADD || operation == PROF_OPERATION_MULTIPLY;
        for (size_t x = 0; x < operand_count; x++)
            for (size_t y = commutes ? x : 1; y < operand_count; y++)
                if (passes(&search.own, &operands[x], &operands[y],
                           (enum prof_operation)operation) &&
                    search.fits_left > 0 && best->left_bits > 0)
                    fit_pair(&search, &operands[x], &operands[y], (enum prof_operation)operation);
    }
}
