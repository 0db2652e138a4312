#include "h5tools/output/numbers.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECIMALS 6
#define MILLION 1000000U
#define EIGHT_DIGITS UINT64_C(100000000)
#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/*
 * A digit in each byte, the first in the lowest. The halves, then quarters, then eighths of the
 * word are divided all at once, by multiplying with 2^20 / 100 and 2^10 / 10.
 */
static inline uint64_t spread_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *text, uint64_t digits, unsigned skipped)
{
    const uint64_t word = htole64((digits | ASCII_ZEROS) >> 8 * skipped);
    memcpy(text, &word, sizeof word);
    return text + sizeof word - skipped;
}

static inline char *put_short(char *text, uint32_t value)
{
    const uint64_t digits = spread_digits(value);
    /* The last digit stays, even if it is zero. */
    return put_digits(text, digits, (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

char *spell_unsigned(char *text, uint64_t value)
{
    if (value < EIGHT_DIGITS)
        return put_short(text, (uint32_t)value);
    const uint64_t high = value / EIGHT_DIGITS;
    if (high >= 10 && high < 100) { /* As in every EpochTime. */
        *text++ = (char)('0' + high / 10);
        *text++ = (char)('0' + high % 10);
    } else if (high < EIGHT_DIGITS) {
        text = put_short(text, (uint32_t)high);
    } else {
        text = put_short(text, (uint32_t)(high / EIGHT_DIGITS));
        text = put_digits(text, spread_digits((uint32_t)(high % EIGHT_DIGITS)), 0);
    }
    return put_digits(text, spread_digits((uint32_t)(value % EIGHT_DIGITS)), 0);
}

char *spell_signed(char *text, int64_t value)
{
    *text = '-';
    return spell_unsigned(text + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/*
 * Rounds the exact product, as printf does. The multiplication's own rounding error matters only if
 * it lands exactly halfway.
 */
static inline uint32_t millionths_of(double fraction)
{
    const double scaled = fraction * MILLION;
    const uint32_t below = (uint32_t)scaled;
    const double halfway = below + 0.5;
    if (scaled != halfway)
        return below + (scaled > halfway);
    const double excess = fma(fraction, MILLION, -halfway);
    return below + (excess > 0 || (excess == 0 && below % 2 == 1));
}

char *spell_fixed(char *text, double value)
{
    const double size = fabs(value);
    if (!(size < 0x1p63))
        return text + snprintf(text, NUMBER_ROOM, "%f", value);
    int64_t whole = (int64_t)size;
    uint32_t millionths = millionths_of(size - (double)whole);
    if (millionths == MILLION) {
        whole++;
        millionths = 0;
    }
    *text = '-';
    text = spell_unsigned(text + (signbit(value) != 0), (uint64_t)whole);
    *text = '.';
    return put_digits(text + 1, spread_digits(millionths), 8 - DECIMALS);
}

/* The number before `end` has a point, which goes too if no decimal is left. */
static inline char *drop_ending_zeros(char *end)
{
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

static bool fixed_reads_back(double value)
{
    /* Below this, six decimals make at most DBL_DIG digits, so no shorter text gives the value. */
    const double limit = 1e9;
    const double size = fabs(value);
    return size < limit ? rint(size * MILLION) / MILLION == size
                        : size < limit * MILLION && size == rint(size);
}

char *spell_exact(char *text, double value)
{
    /* Most samples are whole numbers. */
    if (!signbit(value) && value < 1e15 && value == (double)(int64_t)value)
        return spell_unsigned(text, (uint64_t)(int64_t)value);
    if (fixed_reads_back(value))
        return drop_ending_zeros(spell_fixed(text, value));
    char trial[32];
    for (int digits = DBL_DIG;; digits++) {
        const int length = snprintf(trial, sizeof trial, "%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG || strtod(trial, NULL) == value)
            return mempcpy(text, trial, (size_t)length);
    }
}

char *spell_rounded(char *text, double value, int decimals)
{
    if (fabs(value) >= 1e15)
        return text + snprintf(text, NUMBER_ROOM, "%.14e", value);
    char *const end = text + snprintf(text, NUMBER_ROOM, "%.*f", decimals, value);
    return decimals > 0 ? drop_ending_zeros(end) : end;
}
