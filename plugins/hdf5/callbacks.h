/*
 * The two functions that HDF5 calls: set_local when a dataset is created, and the filter for each
 * chunk. They reach HDF5 only through a `struct prof_host`, so that the plugin and libh5prof share
 * them.
 */
#ifndef PLUGINS_HDF5_CALLBACKS_H
#define PLUGINS_HDF5_CALLBACKS_H

#include "h5prof.h"
#include "plugins/hdf5/host.h"

/* A program without the plugin shows this. It is stored with every dataset, so each byte counts. */
#define PROF_FILTER_NAME "h5prof (plugin needed)"

/* There is no can_apply: every type is accepted. */
#define PROF_FILTER_CLASS(set_local, filter)                                                \
    {                                                                                       \
        H5Z_CLASS_T_VERS, H5PROF_FILTER_ID, 1, 1, PROF_FILTER_NAME, NULL, set_local, filter \
    }

/* set_local leaves a creation list alone if it has this property. No file stores it. */
#define PROF_DESCRIBED_PROPERTY "h5prof described"

herr_t prof_set_local(const struct prof_host *host, hid_t dcpl, hid_t type);

size_t prof_filter(const struct prof_host *host, unsigned flags, size_t value_count,
                   const unsigned *values, size_t size, size_t *capacity, void **buffer);

/* A codec on the host's allocator. H5PROF_CPU=portable in the environment turns off vector code. */
struct prof_codec *prof_host_codec_create(const struct prof_host *host);

#endif
