#include "h5tools/hdf5/values.h"

#include <endian.h>
#include <math.h>
#include <string.h>

double values_float_at(const struct leaf *leaf, const uint8_t *value)
{
    if (leaf->size == sizeof(float)) {
        union {
            uint32_t bits;
            float number;
        } single;
        memcpy(&single, value, sizeof single);
        single.bits = leaf->big_endian ? be32toh(single.bits) : le32toh(single.bits);
        return (double)single.number;
    }
    union {
        uint64_t bits;
        double number;
    } wide;
    memcpy(&wide, value, sizeof wide);
    wide.bits = leaf->big_endian ? be64toh(wide.bits) : le64toh(wide.bits);
    return wide.number;
}

/* The error that a comparison accepts in a leaf. */
static double values_bound(const struct value_comparison *comparison, const struct leaf *leaf)
{
    if (comparison->allowance == ALLOW_NOTHING)
        return 0;
    return comparison->allowance == ALLOW_PAST_BOUNDS ? leaf->past_bound : leaf->new_bound;
}

/* For floats whose bits differ. */
static bool float_matches(const struct value_comparison *comparison, const struct leaf *leaf,
                          const uint8_t *value, const uint8_t *original)
{
    const double now = values_float_at(leaf, value), before = values_float_at(leaf, original);
    const double distance = fabs(now - before);
    const double difference = isnan(distance) ? (double)INFINITY : distance;
    if (comparison->largest_errors) {
        double *const largest =
            &comparison->largest_errors[leaf - comparison->element->leaves.items];
        *largest = fmax(*largest, difference);
    }
    const double bound = values_bound(comparison, leaf);
    return bound > 0 && difference <= bound && !markers_tell_apart(&leaf->markers, now, before);
}

/* HDF5 gives an empty text as NULL or "", depending on its version. */
static bool text_matches(const uint8_t *value, const uint8_t *original)
{
    const char *a, *b;
    memcpy(&a, value, sizeof a);
    memcpy(&b, original, sizeof b);
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool sequence_matches(const struct value_comparison *outer, const struct leaf *leaf,
                             const uint8_t *value, const uint8_t *original)
{
    hvl_t a, b;
    memcpy(&a, value, sizeof a);
    memcpy(&b, original, sizeof b);
    struct value_comparison inner = {
        .element = leaf->base, .same_target = outer->same_target, .context = outer->context};
    return a.len == b.len && values_match(&inner, a.p, b.p, a.len);
}

static bool value_matches(const struct value_comparison *comparison, const struct leaf *leaf,
                          const uint8_t *value, const uint8_t *original)
{
    switch (leaf->kind) {
    case LEAF_BYTES:
        return memcmp(value, original, leaf->size) == 0;
    case LEAF_FLOAT:
        return memcmp(value, original, leaf->size) == 0 ||
               float_matches(comparison, leaf, value, original);
    case LEAF_TEXT:
        return text_matches(value, original);
    case LEAF_SEQUENCE:
        return sequence_matches(comparison, leaf, value, original);
    default:
        return comparison->same_target(comparison->context, leaf->kind, value, original);
    }
}

static void compare_value(struct value_comparison *comparison, const struct leaf *leaf,
                          size_t index, const uint8_t *value, const uint8_t *original)
{
    if (value_matches(comparison, leaf, value, original) || comparison->leaf)
        return;
    comparison->leaf = leaf;
    comparison->index = index;
    comparison->concerns_marker = values_bound(comparison, leaf) > 0 &&
                                  markers_tell_apart(&leaf->markers, values_float_at(leaf, value),
                                                     values_float_at(leaf, original));
}

bool values_match(struct value_comparison *comparison, const void *values, const void *originals,
                  size_t count)
{
    const struct element *const element = comparison->element;
    comparison->leaf = NULL;
    if (count == 0 ||
        (element_is_plain(element) && memcmp(values, originals, count * element->size) == 0))
        return true;
    for (size_t i = 0; i < count; i++)
        for (size_t l = 0; l < element->leaves.count; l++) {
            const struct leaf *const leaf = &element->leaves.items[l];
            size_t at = i * element->size + leaf->offset;
            for (size_t k = 0; k < leaf->count; k++, at += leaf->size)
                compare_value(comparison, leaf, i, (const uint8_t *)values + at,
                              (const uint8_t *)originals + at);
        }
    return !comparison->leaf;
}
