/* The decoder, on a chunk without its checksum. This adds a valid one, to get past the check. */
#include "filter/frame.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/codec_support.h"

#include <stdlib.h>
#include <string.h>

/* Room for several blocks. Larger claims only take longer. */
#define MOST_RAW_BYTES (1U << 18)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const chunk = memcpy(malloc(size + 4), data, size);
    const uint32_t checksum = prof_checksum(data, size);
    for (unsigned i = 0; i < 4; i++)
        chunk[size + i] = (uint8_t)(checksum >> 8 * i);

    size_t raw_size = 1;
    const bool has_size = prof_decoded_size(chunk, size + 4, &raw_size) == PROF_OK;
    const bool fits = has_size && raw_size <= MOST_RAW_BYTES;
    raw_size = fits ? raw_size : 1;
    uint8_t *const raw = malloc(raw_size);
    if (decode_on_all_paths(chunk, size + 4, raw, raw_size) == PROF_OK && !fits)
        abort();
    free(raw);
    free(chunk);
    return 0;
}
