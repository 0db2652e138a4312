/*
 * What one element of a dataset is made of. An HDF5 datatype is a tree of compounds and arrays, and
 * each question about it is a slow call. Here it is flattened once into a list of leaves, each with
 * a name, kind and offset: {a: int, b: {x: float[3]}} becomes "a" and "b.x". Values can then be
 * walked without asking HDF5.
 */
#ifndef H5TOOLS_HDF5_ELEMENT_H
#define H5TOOLS_HDF5_ELEMENT_H

#include "h5tools/base/memory.h"
#include "h5tools/hdf5/markers.h"

#include <hdf5.h>
#include <stdint.h>

enum leaf_kind {
    LEAF_BYTES,    /* Integers, fixed strings, and all else that only has to stay the same. */
    LEAF_FLOAT,    /* IEEE 754 binary32 or binary64. */
    LEAF_TEXT,     /* A char * in memory. */
    LEAF_SEQUENCE, /* An hvl_t in memory. */
    LEAF_OBJECT_REFERENCE,
    LEAF_REGION_REFERENCE,
};

/* `count` values of one kind that lie side by side. */
struct leaf {
    char *name; /* "RSS", "position.x", or "" outside any compound. */
    enum leaf_kind kind;
    size_t offset, size, count;
    bool big_endian;
    struct element *base; /* Of a sequence. */
    /* loss.h fills these in for each dataset. */
    double past_bound; /* The error that the stored values may have from earlier lossy coding. */
    double new_bound;  /* The error that this copy may introduce. */
    struct markers markers; /* Where there is a bound, once markers_load() has run. */
};

struct element {
    ARRAY(struct leaf) leaves;
    size_t size;
    bool has_pointers; /* Text or sequences, which HDF5 allocates when reading. */
    bool has_references;
    uint64_t fingerprint; /* Equal for equal types, whichever file format holds them. */
};

/* `element` needs element_free() even after a failure. */
bool element_describe(hid_t type, struct element *element, struct error *error);
void element_free(struct element *element);

/* Whether it has no pointers or references, so that its bytes mean the same in any file. */
static inline bool element_is_plain(const struct element *element)
{
    return !element->has_pointers && !element->has_references;
}

/* Frees what HDF5 allocated for `count` elements that it read into zeroed memory. */
void element_release_values(const struct element *element, void *values, size_t count);

/*
 * Keeps the last type's description. Describing a type costs more than reading a short table, and
 * the tables of a file mostly have the same type.
 */
struct element_cache {
    hid_t type;
    struct element element;
    uint64_t version; /* Rises with each new type, from 1. */
};

/* Start from {0}. Afterwards `cache->element` describes `type`. */
bool element_cache_load(struct element_cache *cache, hid_t type, struct error *error);
bool element_cache_equal(const struct element_cache *a, const struct element_cache *b);
void element_cache_free(struct element_cache *cache);

#endif
