#include "filter/column/mapping.h"

#include "filter/column/floats.h"

/* What stands in the place of a kind before the mapping of a widened column. */
#define WIDENED 5U
#define QUIET_NAN UINT64_C(0x7ff8000000000000)

const struct prof_mapping prof_whole_numbers = {.kind = PROF_MAPPING_DECIMAL};

double prof_power_of_ten(int exponent)
{
    static const double powers[PROF_MAX_DECIMALS + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return powers[exponent];
}

static double factor_of(const struct prof_mapping *mapping)
{
    if (mapping->kind == PROF_MAPPING_FRACTION)
        return (double)mapping->multiplier / mapping->denominator;
    return mapping->kind == PROF_MAPPING_STEP ? ldexp(mapping->multiplier, mapping->exponent)
                                              : prof_power_of_ten(mapping->exponent);
}

/* `narrow` is that of the patterns. */
static void scale_to_integers(const struct prof_kernels *kernels,
                              const struct prof_mapping *mapping, uint64_t *out,
                              const uint64_t *patterns, size_t count, bool narrow)
{
    const double multiplier = mapping->multiplier, denominator = mapping->denominator;
    if (mapping->kind == PROF_MAPPING_FRACTION)
        for (size_t i = 0; i < count; i++)
            out[i] = prof_nearest((prof_value(patterns[i], narrow) * denominator) / multiplier);
    else
        kernels->floats_to_integers(
            out, patterns, count, narrow,
            mapping->kind == PROF_MAPPING_STEP ? PROF_DIVIDE : PROF_MULTIPLY, factor_of(mapping));
}

void prof_map_to_integers(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                          uint64_t *out, const uint64_t *patterns, size_t count)
{
    if (mapping->kind == PROF_MAPPING_RANK)
        kernels->reorder(out, patterns, count, mapping->narrow);
    else
        scale_to_integers(kernels, mapping, out, patterns, count, mapping->narrow);
}

void prof_invert(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                 uint64_t *out, const uint64_t *doubles, size_t count)
{
    if (mapping->kind != PROF_MAPPING_RANK)
        scale_to_integers(kernels, mapping, out, doubles, count, false);
    else if (!mapping->narrow)
        kernels->reorder(out, doubles, count, false);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = prof_reorder(prof_pattern(prof_double_of(doubles[i]), true), true);
}

void prof_widen(uint64_t *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double value = prof_value(patterns[i], true);
        patterns[i] = isnan(value) ? QUIET_NAN : prof_bits_of(value);
    }
}

void prof_narrow(uint64_t *out, const uint64_t *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double value = prof_double_of(patterns[i]);
        out[i] =
            prof_pattern((double)(float)value == value ? value : prof_double_of(QUIET_NAN), true);
    }
}

static void map_fractions(const struct prof_mapping *mapping, uint64_t *out,
                          const uint64_t *integers, size_t count)
{
    const double multiplier = mapping->multiplier, denominator = mapping->denominator;
    const double power = prof_power_of_ten(mapping->exponent);
    const bool narrow = mapping->narrow, rounds = mapping->form == PROF_FRACTION_ROUNDED;
    for (size_t i = 0; i < count; i++) {
        const double value = (prof_real(integers[i]) * multiplier) / denominator;
        out[i] =
            prof_pattern(rounds ? prof_real(prof_nearest(value * power)) / power : value, narrow);
    }
}

static void map_totals(const struct prof_mapping *mapping, uint64_t *out, const uint64_t *integers,
                       size_t count)
{
    const double divisor = factor_of(mapping);
    uint64_t total = mapping->first_total;
    double before = prof_real(total) / divisor;
    for (size_t i = 0; i < count; i++) {
        total += integers[i];
        const double now = prof_real(total) / divisor;
        out[i] = prof_pattern(now - before, mapping->narrow);
        before = now;
    }
}

void prof_map_to_floats(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                        uint64_t *out, const uint64_t *integers, size_t count)
{
    if (mapping->kind == PROF_MAPPING_RANK)
        kernels->reorder(out, integers, count, mapping->narrow);
    else if (mapping->kind == PROF_MAPPING_TOTAL)
        map_totals(mapping, out, integers, count);
    else if (mapping->kind == PROF_MAPPING_FRACTION && mapping->form != PROF_FRACTION_SCALED)
        map_fractions(mapping, out, integers, count);
    else
        kernels->integers_to_floats(out, integers, count, mapping->narrow,
                                    mapping->kind == PROF_MAPPING_DECIMAL && mapping->exponent > 0
                                        ? PROF_DIVIDE
                                        : PROF_MULTIPLY,
                                    factor_of(mapping));
}

size_t prof_find_holes(const struct prof_mapping *mapping, const uint64_t *patterns,
                       const uint32_t *candidates, size_t count, uint32_t *holes)
{
    const double factor = factor_of(mapping);
    const double limit =
        mapping->kind == PROF_MAPPING_RANK ? (double)INFINITY
        : mapping->kind == PROF_MAPPING_STEP || mapping->kind == PROF_MAPPING_FRACTION
            ? PROF_INTEGER_LIMIT * factor
            : PROF_INTEGER_LIMIT / factor;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        holes[found] = candidates[i];
        found += fabs(prof_value(patterns[candidates[i]], mapping->narrow)) < limit ? 0 : 1;
    }
    return found;
}

void prof_put_mapping(struct prof_writer *writer, const struct prof_mapping *mapping)
{
    writer->needs_version_2 |= prof_is_of_version_2(mapping);
    if (mapping->widened)
        prof_put_golomb(writer, WIDENED, 1);
    prof_put_golomb(writer, mapping->kind, 1);
    if (mapping->kind == PROF_MAPPING_FRACTION) {
        prof_put_number(writer, mapping->multiplier - 1);
        prof_put_number(writer, mapping->denominator - 1);
        prof_put_golomb(writer, mapping->form + (uint64_t)mapping->exponent, 0);
    } else if (mapping->kind == PROF_MAPPING_STEP) {
        prof_put_number(writer, mapping->multiplier - 1);
        prof_put_signed(writer, (uint64_t)mapping->exponent);
    } else if (mapping->kind != PROF_MAPPING_RANK) {
        prof_put_golomb(writer, (uint64_t)mapping->exponent, 2);
    }
    if (mapping->kind == PROF_MAPPING_TOTAL)
        prof_put_number(writer, mapping->first_total);
}

bool prof_get_mapping(struct prof_reader *reader, bool narrow, struct prof_mapping *mapping)
{
    uint64_t kind = prof_get_golomb(reader, 1);
    const bool widened = kind == WIDENED && !narrow;
    kind = widened ? prof_get_golomb(reader, 1) : kind;
    if (kind > PROF_MAPPING_FRACTION)
        return false;
    *mapping = (struct prof_mapping){
        .kind = (enum prof_mapping_kind)kind, .narrow = narrow || widened, .widened = widened};
    reader->met_version_2 |= prof_is_of_version_2(mapping);
    if (kind == PROF_MAPPING_FRACTION) {
        mapping->multiplier = prof_get_bounded(reader, UINT32_MAX - 1) + 1;
        mapping->denominator = prof_get_bounded(reader, UINT32_MAX - 1) + 1;
        const uint64_t form = prof_get_golomb(reader, 0);
        if (form > PROF_FRACTION_ROUNDED + PROF_MAX_DECIMALS)
            return false;
        mapping->form = (enum prof_fraction_form)PROF_MIN(form, PROF_FRACTION_ROUNDED);
        mapping->exponent = (int)(form - mapping->form);
    } else if (kind == PROF_MAPPING_STEP) {
        mapping->multiplier = prof_get_bounded(reader, UINT32_MAX - 1) + 1;
        const int64_t exponent = (int64_t)prof_get_signed(reader);
        if (exponent < PROF_MIN_STEP_EXPONENT || exponent > PROF_MAX_STEP_EXPONENT)
            return false;
        mapping->exponent = (int)exponent;
    } else if (kind != PROF_MAPPING_RANK) {
        const uint64_t exponent = prof_get_golomb(reader, 2);
        if (exponent > PROF_MAX_DECIMALS)
            return false;
        mapping->exponent = (int)exponent;
    }
    if (kind == PROF_MAPPING_TOTAL)
        mapping->first_total = prof_get_number(reader);
    return true;
}
