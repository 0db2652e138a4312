/*
 * The filter's cd_values, the list of numbers that HDF5 stores with each dataset. The first three
 * are the user's request. set_local adds the chunk's size and shape, and then hints about the
 * element. docs/formats/chunks.md defines them all.
 */
#ifndef PLUGINS_HDF5_PARAMETERS_H
#define PLUGINS_HDF5_PARAMETERS_H

#include "filter/codec.h"
#include "h5prof.h"
#include "plugins/hdf5/hints.h"

#define PROF_USER_VALUES 3U
/* h5py 3.7 shows no more than this. */
#define PROF_MAX_VALUES 16U

/* After H5PROF_LOSSLESS, this asks for the fast level. */
#define PROF_FAST_VALUE 1U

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
    bool takes_loss;
    const uint8_t *fill; /* One element, if it takes loss and the user chose a fill value. */
};

bool prof_read_request(size_t count, const unsigned *values, struct prof_request *request);

/* Writes the user's three values for a bound, rounding it down. */
bool prof_write_request(struct prof_request request, unsigned values[PROF_USER_VALUES]);

/* Appends to the user's three values, and returns the new count. */
size_t prof_write_dataset(const struct prof_dataset *dataset, unsigned values[PROF_MAX_VALUES]);

/* The size that each chunk must decode to, or 0 if the values do not say. */
uint32_t prof_read_chunk_size(size_t count, const unsigned *values);

/*
 * The layout for encoding `size` bytes, with `bound` on the floats that can safely take it. Where
 * the values do not describe such a chunk, as when set_local never ran, it is a row of plain bytes.
 * The layout points into `element`.
 */
struct prof_layout prof_read_layout(size_t count, const unsigned *values, uint32_t size,
                                    double bound, struct prof_hinted_element *element);

#endif
