/* The filter's cd_values, as docs/format.md defines them. */
#ifndef PLUGINS_HDF5_PARAMETERS_H
#define PLUGINS_HDF5_PARAMETERS_H

#include "filter/codec.h"
#include "h5prof.h"

#define PROF_USER_VALUES 3U
/* h5py 3.7 shows no more than this. */
#define PROF_MAX_VALUES 16U
/* Ten words of four bytes, each for up to seven fields, and an opaque remainder. */
#define PROF_MAX_HINTED_FIELDS (10U * 4U * 7U + 4U)

#define PROF_BAD_REQUEST \
    "cd_values must be 0, or 1,M,E or 2,M,E for a bound of M x 10^-E, M > 0, E <= 308"

/* What the user asked for. */
struct prof_request {
    enum h5prof_mode mode;
    double bound;
};

/* What set_local learned about the dataset. */
struct prof_dataset {
    struct prof_layout layout;
    uint32_t element_size;
    uint32_t chunk_size; /* In bytes; 0 if an earlier filter may change it. */
};

bool prof_read_request(size_t count, const unsigned *values, struct prof_request *request);

/* Writes the user's three values for a bound, rounding it down. */
bool prof_write_request(struct prof_request request, unsigned values[PROF_USER_VALUES]);

/* Appends to the user's three values, and returns the new count. */
size_t prof_write_dataset(const struct prof_dataset *dataset, unsigned values[PROF_MAX_VALUES]);

/* The size that each chunk must decode to, or 0 if the values do not say. */
uint32_t prof_read_chunk_size(size_t count, const unsigned *values);

/*
 * The layout for encoding `size` bytes, with `bound` on its floats. Where the values do not
 * describe such a chunk, as when set_local never ran, it is a row of plain bytes.
 */
struct prof_layout prof_read_layout(size_t count, const unsigned *values, uint32_t size,
                                    double bound, struct prof_field fields[PROF_MAX_HINTED_FIELDS]);

#endif
