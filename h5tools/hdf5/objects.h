/*
 * The objects of any HDF5 file. A file is a graph rather than a tree: an object may have many
 * names, and groups may form cycles. This lists each object once, by its address, with the first
 * path that led to it. Only hard links are ever followed, so the walk stays in the file.
 */
#ifndef H5TOOLS_HDF5_OBJECTS_H
#define H5TOOLS_HDF5_OBJECTS_H

#include "h5tools/base/memory.h"

#include <hdf5.h>

struct link {
    char *name;
    H5L_type_t type;
    H5T_cset_t name_encoding;
    int64_t creation_order;
    void *value; /* Where a link leads, unless it is a hard one. */
    size_t value_size;
};

struct links {
    ARRAY(struct link) all;
};

/* In the order of `index`. `links` needs links_free() even after a failure. */
bool links_list(hid_t group, H5_index_t index, struct links *links, struct error *error);
void links_free(struct links *links);

struct object {
    hobj_ref_t address; /* An object reference is the one identity that every HDF5 release has. */
    H5O_type_t type;
    char *path; /* The first that led to it, from the walk's root: "", "/a" or "/a/b". */
    /* For the walk's user: the same object in another file, and an identifier to keep open. */
    hobj_ref_t counterpart;
    hid_t held;
    bool is_pending;
    uint64_t omitted_bytes; /* Of its chunks, in a trial copy. */
};

/* Start from {0}. Going through `met` while adding each group's members visits the whole tree. */
struct objects {
    ARRAY(struct object *) met;
    void *by_address;
};

/*
 * Finds or adds the object that `name` leads to from `group`. `parent` is that group's object, or
 * NULL for the root.
 */
bool objects_meet(struct objects *objects, const struct object *parent, hid_t group,
                  const char *name, struct object **object, bool *is_new, struct error *error);
/* Meets every object of a file, the root first and each group before its members. */
bool objects_list(struct objects *objects, hid_t file, struct error *error);
/* NULL if the object has not been met. */
struct object *objects_find(const struct objects *objects, hobj_ref_t address);
/* What an object or region reference points to. NULL if it is null, stale, or not met. */
struct object *objects_find_target(const struct objects *objects, hid_t file, H5R_type_t kind,
                                   const void *reference);
void objects_free(struct objects *objects);

/* Negative on failure. A dataset gets a chunk cache that suits reading it in other blocks. */
hid_t object_open(hid_t root, const struct object *object);

#endif
