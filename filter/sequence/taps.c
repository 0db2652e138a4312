#include "filter/sequence/taps.h"

#include "filter/sequence/estimate.h"

#define WEIGHT_BITS 6U
#define MAX_REACH 62U
/* Eight products of so many bits add up to less than PROF_INTEGER_LIMIT. */
#define EXACT_PRODUCT_BITS 47U
#define TILE 256U
#define SEGMENT 128U
#define MAX_SEGMENTS 16U
#define BITS_PER_WEIGHT 8.0
#define HEADER_BITS 30.0
/* Less than this many bits a value is not worth the slower decoding. */
#define MIN_GAIN 0.08

static int64_t deviation(const struct prof_taps *taps, uint64_t value)
{
    const int64_t limit = INT64_C(1) << taps->reach, distance = (int64_t)(value - taps->centre);
    const int64_t capped = PROF_MIN(distance, limit);
    return PROF_MAX(capped, -limit);
}

static void subtract_wide_taps(struct prof_taps taps, uint64_t *out, const uint64_t *values,
                               size_t count)
{
    uint64_t history[PROF_MAX_TAPS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t sum = 1U << (WEIGHT_BITS - 1);
        for (size_t j = PROF_MAX_TAPS; j-- > 0;) {
            sum += taps.weights[j] * history[j];
            history[j] = j ? history[j - 1] : 0;
        }
        out[i] = values[i] - taps.centre - (uint64_t)((int64_t)sum >> WEIGHT_BITS);
        history[0] = (uint64_t)deviation(&taps, values[i]);
    }
}

void prof_subtract_taps(const struct prof_kernels *kernels, const struct prof_taps *taps,
                        uint64_t *out, const uint64_t *values, size_t count)
{
    uint64_t weight_bits = 0;
    for (size_t j = 0; j < taps->count; j++)
        weight_bits |= prof_magnitude(taps->weights[j]);
    if (taps->reach + prof_bit_length(weight_bits) > EXACT_PRODUCT_BITS) {
        subtract_wide_taps(*taps, out, values, count);
        return;
    }
    /* Vectors multiply no 64-bit integers, but doubles hold these sums exactly. */
    const uint64_t centre = taps->centre, lift = UINT64_C(1) << 52;
    double history[PROF_MAX_TAPS + TILE] = {0}, sums[TILE];
    for (size_t start = 0; start < count; start += TILE) {
        const size_t size = PROF_MIN(count - start, TILE);
        kernels->deviations(history + PROF_MAX_TAPS, values + start, size, centre,
                            INT64_C(1) << taps->reach);
        for (size_t i = 0; i < size; i++)
            sums[i] = PROF_CONVERSION_BIAS + (1U << (WEIGHT_BITS - 1));
        for (size_t j = 0; j < taps->count; j++)
            kernels->add_weighted(sums, history + PROF_MAX_TAPS - 1 - j, size,
                                  prof_real(taps->weights[j]));
        for (size_t i = 0; i < size; i++)
            out[start + i] = values[start + i] - centre + (lift >> WEIGHT_BITS) -
                             ((prof_unbias(sums[i]) + lift) >> WEIGHT_BITS);
        memmove(history, history + size, PROF_MAX_TAPS * sizeof *history);
    }
}

uint64_t prof_left_by_taps(const struct prof_taps *taps, const uint64_t *values, size_t position)
{
    uint64_t sum = 1U << (WEIGHT_BITS - 1);
    for (size_t j = 0; j < PROF_MIN(taps->count, position); j++)
        sum += taps->weights[j] * (uint64_t)deviation(taps, values[position - 1 - j]);
    return values[position] - taps->centre - (uint64_t)((int64_t)sum >> WEIGHT_BITS);
}

/*
 * Each value waits for the one before, so that path is kept short: a deviation goes at once into
 * the sums of the `used` values after it, and only the next value's sum is needed right away.
 */
static inline __attribute__((always_inline)) void add_taps(struct prof_taps taps, uint64_t *values,
                                                           size_t count, size_t used)
{
    const uint64_t half = 1U << (WEIGHT_BITS - 1);
    const int64_t limit = INT64_C(1) << taps.reach;
    uint64_t sums[PROF_MAX_TAPS + 1];
    for (size_t j = 0; j <= used; j++)
        sums[j] = half;
    for (size_t i = 0; i < count; i++) {
        const int64_t distance = (int64_t)(values[i] + (uint64_t)((int64_t)sums[0] >> WEIGHT_BITS));
        values[i] = (uint64_t)distance + taps.centre;
        /* Few values pass the limit, and a branch keeps the test off the path. */
        int64_t limited = distance;
        if (__builtin_expect((uint64_t)distance + (uint64_t)limit > 2 * (uint64_t)limit, 0))
            limited = distance < 0 ? -limit : limit;
        for (size_t j = 0; j < used; j++)
            sums[j] = sums[j + 1] + taps.weights[j] * (uint64_t)limited;
    }
}

void prof_add_taps(const struct prof_taps *taps, uint64_t *values, size_t count)
{
    if (taps->count <= PROF_MAX_TAPS / 2)
        add_taps(*taps, values, count, PROF_MAX_TAPS / 2);
    else
        add_taps(*taps, values, count, PROF_MAX_TAPS);
}

void prof_put_taps(struct prof_writer *writer, const struct prof_taps *taps)
{
    prof_put_number(writer, taps->count);
    prof_put_signed(writer, taps->centre);
    prof_put_number(writer, taps->reach);
    for (size_t i = 0; i < taps->count; i++)
        prof_put_golomb(writer, prof_fold_sign(taps->weights[i]), 4);
}

void prof_get_taps(struct prof_reader *reader, struct prof_taps *taps)
{
    *taps = (struct prof_taps){.count = prof_get_bounded(reader, PROF_MAX_TAPS)};
    taps->centre = prof_get_signed(reader);
    taps->reach = prof_get_bounded(reader, MAX_REACH);
    for (size_t i = 0; i < taps->count; i++)
        taps->weights[i] = prof_unfold_sign(prof_get_golomb(reader, 4));
}

/* Twice the distance within which seven eighths of the values lie. */
static unsigned find_reach(const uint64_t *values, size_t count, uint64_t centre)
{
    const size_t sample_size = 64;
    uint8_t lengths[64] = {0};
    for (size_t i = 0; i < sample_size; i++) {
        const uint64_t distance = values[prof_sample_position(i, count)] - centre;
        lengths[prof_bit_length(distance ^ prof_sign_mask(distance))]++;
    }
    unsigned length = 0;
    for (size_t within = lengths[0]; within * 8 < sample_size * 7;)
        within += lengths[++length];
    return PROF_MIN(length, MAX_REACH);
}

/* The sums of products of deviations 0 to PROF_MAX_TAPS apart. Returns the values covered. */
static size_t correlate(const struct prof_kernels *kernels, const struct prof_taps *taps,
                        const uint64_t *values, size_t count, double *sums)
{
    const size_t length = count < 4 * SEGMENT ? count : SEGMENT;
    const size_t segments = count == length ? 1 : PROF_MIN(count / 2048 + 3, MAX_SEGMENTS);
    double padded[4 * SEGMENT + PROF_MAX_TAPS], lagged[PROF_MAX_TAPS] = {0}, squares = 0;
    for (size_t segment = 0; segment < segments; segment++) {
        const uint64_t *const first =
            values + (count - length) * (2 * segment + 1) / (2 * segments);
        if (taps->reach <= EXACT_PRODUCT_BITS)
            kernels->deviations(padded, first, length, taps->centre, INT64_C(1) << taps->reach);
        for (size_t i = 0; taps->reach > EXACT_PRODUCT_BITS && i < length; i++)
            padded[i] = (double)deviation(taps, first[i]);
        memset(padded + length, 0, PROF_MAX_TAPS * sizeof *padded);
        squares += prof_dot(padded, padded, (length + 3) / 4 * 4);
        kernels->correlate(lagged, padded, length);
    }
    sums[0] = squares;
    memcpy(sums + 1, lagged, sizeof lagged);
    return segments * length;
}

bool prof_fit_taps(const struct prof_kernels *kernels, const uint64_t *values, size_t count,
                   struct prof_taps *taps)
{
    *taps = (struct prof_taps){.centre = prof_rough_median(values, count)};
    taps->reach = find_reach(values, count, taps->centre);
    double sums[PROF_MAX_TAPS + 1], weights[PROF_MAX_TAPS];
    const size_t covered = correlate(kernels, taps, values, count, sums);
    const double plain_error = PROF_MIN(sums[0], 2 * (sums[0] - sums[1]));

    /* Levinson's recursion gives the best weights for each count in turn. */
    double error = sums[0], best_gain = MIN_GAIN + HEADER_BITS / (double)count;
    for (unsigned last = 0; last < PROF_MAX_TAPS && error > 0; last++) {
        double unexplained = sums[last + 1];
        for (unsigned j = 0; j < last; j++)
            unexplained -= weights[j] * sums[last - j];
        const double reflection = weights[last] = unexplained / error;
        for (unsigned j = 0; 2 * j < last; j++) {
            const double near = weights[j], far = weights[last - 1 - j];
            weights[j] = near - reflection * far;
            weights[last - 1 - j] = far - reflection * near;
        }
        error *= 1 - reflection * reflection;
        /* Each weight must be stored, and fits the covered values better than the others. */
        const double gain =
            error > 0 ? prof_log2(plain_error / error) / 2 -
                            (last + 1) * (BITS_PER_WEIGHT / (double)count + 1.5 / (double)covered)
                      : 0;
        if (gain > best_gain) {
            best_gain = gain;
            taps->count = last + 1;
            for (unsigned j = 0; j <= last; j++)
                taps->weights[j] = prof_nearest(weights[j] * (1U << WEIGHT_BITS));
        }
    }
    return taps->count > 0;
}
