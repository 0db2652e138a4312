/* Measurements as base-64 codes on a logarithmic scale that is fitted to each array. */
#include "h5tools/report/packed.h"

#include <math.h>

#define CODE_OF_NOTHING 0U
#define CODE_OF_ZERO 1U
#define CODE_OF_LEAST 2U
#define BITS_PER_DIGIT 6U

static void spell_code(uint32_t code, char *text, size_t digits)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; digits > 0; code >>= BITS_PER_DIGIT)
        text[--digits] = alphabet[code % (1U << BITS_PER_DIGIT)];
}

json_t *json_from_values(value_source *value_at, const void *context, size_t count,
                         enum precision precision)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = value_at(context, i);
        least = value > 0 && value < least ? value : least;
        most = value > most ? value : most;
    }
    least = fmin(least, most);
    const size_t digits = precision;
    const uint32_t rungs = (1U << (BITS_PER_DIGIT * digits)) - 1 - CODE_OF_LEAST;
    const double bottom = log(least), scale = most > least ? rungs / (log(most) - bottom) : 0;

    char *const codes = malloc(digits * count + 1);
    if (!codes)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const double value = value_at(context, i);
        uint32_t code = isnan(value) ? CODE_OF_NOTHING : CODE_OF_ZERO;
        if (value > 0)
            code = CODE_OF_LEAST + (uint32_t)lround((log(value) - bottom) * scale);
        spell_code(code, codes + digits * i, digits);
    }
    json_t *const packed =
        json_pack("{s:o, s:o, s:i, s:s%}", "least", json_from_number(least), "most",
                  json_from_number(most), "digits", (int)digits, "codes", codes, digits * count);
    free(codes);
    return packed;
}
