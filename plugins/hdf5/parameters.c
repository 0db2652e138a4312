#include "plugins/hdf5/parameters.h"

#include "filter/zfp/zfp_array.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum value_index {
    MODE,
    MANTISSA,
    EXPONENT,
    FLAGS,
    CHUNK_SIZE,
    ELEMENT_SIZE,
    TRAILING_DIMS
};

enum flag {
    FLAG_RANK_MASK = 3,
    FLAG_MAY_HOLD_ZFP = 4, /* Releases up to 1.1.0 set it in mode 2. */
    FLAG_SHUFFLED = 8,
    FLAG_REVISION_SHIFT = 8,
};

enum revision {
    REVISION_NONE, /* set_local never ran. */
    /*
     * Its hints are good for lossless coding only. Release 1.0.0 wrote it in the lossy modes too,
     * with no fill value, and for some types with floats in the wrong places.
     */
    REVISION_EXACT,
    REVISION_LOSSY,
};

#define MAX_EXPONENT 308U

_Static_assert(4 * (PROF_MAX_VALUES - TRAILING_DIMS) == PROF_MAX_HINT_BYTES,
               "hints take the values that a chunk of rank 1 leaves");

static double decimal(unsigned mantissa, unsigned exponent)
{
    char text[32];
    snprintf(text, sizeof text, "%ue-%u", mantissa, exponent);
    return strtod(text, NULL);
}

bool prof_read_request(size_t count, const unsigned *values, struct prof_request *request)
{
    *request = (struct prof_request){H5PROF_LOSSLESS, 0};
    if (count == 0 || values[MODE] == H5PROF_LOSSLESS)
        return true;
    if (values[MODE] > H5PROF_ZFP || count < PROF_USER_VALUES || values[MANTISSA] == 0 ||
        values[EXPONENT] > MAX_EXPONENT)
        return false;
    *request = (struct prof_request){(enum h5prof_mode)values[MODE],
                                     decimal(values[MANTISSA], values[EXPONENT])};
    return true;
}

bool prof_write_request(struct prof_request request, unsigned values[PROF_USER_VALUES])
{
    if ((request.mode != H5PROF_GRID && request.mode != H5PROF_ZFP) ||
        !(request.bound >= 1e-300 && request.bound <= 4e9))
        return false;
    unsigned exponent = (unsigned)fmax(0, 8 - floor(log10(request.bound)));
    unsigned mantissa = (unsigned)llround(request.bound / decimal(1, exponent));
    while (decimal(mantissa, exponent) > request.bound)
        mantissa--;
    for (; exponent > 0 && mantissa % 10 == 0; exponent--)
        mantissa /= 10;
    values[MODE] = request.mode;
    values[MANTISSA] = mantissa;
    values[EXPONENT] = exponent;
    return true;
}

size_t prof_write_dataset(const struct prof_dataset *dataset, unsigned values[PROF_MAX_VALUES])
{
    const struct prof_layout *const layout = &dataset->layout;
    const unsigned revision = dataset->takes_loss ? REVISION_LOSSY : REVISION_EXACT;
    values[FLAGS] = revision << FLAG_REVISION_SHIFT | (layout->rank - 1) |
                    (layout->shuffled ? FLAG_SHUFFLED : 0U);
    values[CHUNK_SIZE] = dataset->chunk_size;
    values[ELEMENT_SIZE] = dataset->element_size;
    size_t count = TRAILING_DIMS;
    for (uint32_t i = 1; i < layout->rank; i++)
        values[count++] = layout->dims[i];
    memset(values + count, 0, (PROF_MAX_VALUES - count) * sizeof *values);

    const struct prof_hints hints =
        prof_write_hints(layout, dataset->fill, 4 * (PROF_MAX_VALUES - count));
    for (size_t i = 0; i < hints.size; i++)
        values[count + i / 4] |= (unsigned)hints.bytes[i] << 8 * (i % 4);
    return count + (hints.size + 3) / 4;
}

static unsigned revision_of(size_t count, const unsigned *values)
{
    return count >= TRAILING_DIMS ? values[FLAGS] >> FLAG_REVISION_SHIFT : REVISION_NONE;
}

uint32_t prof_read_chunk_size(size_t count, const unsigned *values)
{
    return revision_of(count, values) != REVISION_NONE ? values[CHUNK_SIZE] : 0;
}

static bool read_shape(size_t count, const unsigned *values, uint32_t size,
                       struct prof_layout *layout)
{
    if (count > PROF_MAX_VALUES || size == 0 || prof_read_chunk_size(count, values) != size ||
        revision_of(count, values) > REVISION_LOSSY)
        return false;
    layout->rank = (values[FLAGS] & FLAG_RANK_MASK) + 1;
    if (count < ELEMENT_SIZE + layout->rank)
        return false;
    /* The element size and the trailing dimensions lie side by side, and each divides the size. */
    for (uint32_t i = 0; i < layout->rank; i++) {
        layout->dims[i] = values[ELEMENT_SIZE + i];
        if (layout->dims[i] == 0 || size % layout->dims[i] != 0)
            return false;
        size /= layout->dims[i];
    }
    layout->dims[0] = size;
    /* A filter cannot tell that it is encoding a chunk again, and only the grid then adds no error.
     */
    layout->lossy_codecs = PROF_LOSSY_GRID;
    layout->shuffled = values[FLAGS] & FLAG_SHUFFLED;
    return true;
}

static struct prof_hints unpack_hints(size_t count, const unsigned *values)
{
    struct prof_hints hints = {.size = 4 * count};
    for (size_t i = 0; i < hints.size; i++)
        hints.bytes[i] = (uint8_t)(values[i / 4] >> 8 * (i % 4));
    return hints;
}

struct prof_layout prof_read_layout(size_t count, const unsigned *values, uint32_t size,
                                    double bound, struct prof_hinted_element *element)
{
    const bool is_fast =
        count > MANTISSA && values[MODE] == H5PROF_LOSSLESS && values[MANTISSA] == PROF_FAST_VALUE;
    const enum prof_level level = is_fast ? PROF_LEVEL_FAST : PROF_LEVEL_DEFAULT;
    struct prof_layout layout = {.fields = element->fields, .level = level};
    if (read_shape(count, values, size, &layout)) {
        const size_t first_hint = (size_t)ELEMENT_SIZE + layout.rank;
        const struct prof_hints hints = unpack_hints(count - first_hint, values + first_hint);
        const bool takes_loss = revision_of(count, values) == REVISION_LOSSY;
        if (prof_read_hints(&hints, values[ELEMENT_SIZE], takes_loss ? bound : 0, element)) {
            layout.field_count = element->field_count;
            /* These values may have been read from a zfp chunk, and so have used their bound. */
            if (values[FLAGS] & FLAG_MAY_HOLD_ZFP && prof_zfp_applies(&layout))
                element->fields[0].bound = 0;
            return layout;
        }
    }
    element->fields[0] = (struct prof_field){.width = 1, .count = 1};
    return (struct prof_layout){
        .fields = element->fields, .field_count = 1, .rank = 1, .dims = {size}, .level = level};
}
