/* Whatever a file holds as cd_values, they give a layout that fits the chunk and loses nothing. */
#include "filter/entropy/bits.h"
#include "plugins/hdf5/parameters.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/codec_support.h"

#include <stdlib.h>

#define MOST_CHUNK_BYTES 4096U

static void check_round_trip(const struct prof_layout *layout, uint32_t size)
{
    uint8_t raw[MOST_CHUNK_BYTES], decoded[MOST_CHUNK_BYTES];
    for (uint32_t i = 0; i < size; i++)
        raw[i] = (uint8_t)(i * i >> 7);
    const struct encoded encoded = encode_on_all_paths(layout, raw, size);
    if (decode_on_all_paths(encoded.bytes, encoded.size, decoded, size) != PROF_OK ||
        !keeps_promise(layout, raw, decoded, size))
        abort();
    free(encoded.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t count = size / sizeof(unsigned);
    if (count == 0)
        return 0;
    unsigned *const values = memcpy(malloc(count * sizeof *values), data, count * sizeof *values);
    struct prof_request request;
    if (prof_read_request(count, values, &request)) {
        if ((request.mode == H5PROF_LOSSLESS) != (request.bound == 0))
            abort();
        const uint32_t declared = prof_read_chunk_size(count, values);
        const uint32_t chunk_size = declared > 0 && declared <= MOST_CHUNK_BYTES ? declared : 96;
        struct prof_hinted_element element;
        const struct prof_layout layout =
            prof_read_layout(count, values, chunk_size, request.bound, &element);
        check_round_trip(&layout, chunk_size);
    }
    free(values);
    return 0;
}
