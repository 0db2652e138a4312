/* Rebuilding one file's objects in another. copier.c has the structure, copy_dataset.c the data. */
#ifndef H5TOOLS_HDF5_COPIER_H
#define H5TOOLS_HDF5_COPIER_H

#include "h5tools/base/progress.h"
#include "h5tools/hdf5/conventions.h"
#include "h5tools/hdf5/encoder.h"
#include "h5tools/hdf5/objects.h"

struct copier {
    hid_t input, output;
    const struct conventions *conventions; /* May be NULL. */
    struct objects objects;                /* The input's, from objects_list(). */
    struct tolerances asked;
    struct source source;
    struct encoder encoder;
    struct progress *progress;
    size_t copied;
    bool spared_fields;
    /* A reference can be copied only once its target exists, so it waits for a second pass. */
    bool has_all_objects;
};

/* Creates the file at `path` with the given creation list, fills it and closes it. */
bool copier_copy(struct copier *copier, const char *path, hid_t creation, struct error *error);
void copier_free(struct copier *copier);

/* Starts the copier's source on a dataset, and plans its loss. */
bool copier_start_dataset(struct copier *copier, hid_t dataset, const struct object *object,
                          struct loss *loss, struct error *error);

/* Where a new object is to be linked. */
struct new_link {
    hid_t group;
    const char *name;
    hid_t creation;
};

/* Leaves the object pending if its values hold references. `copy` must be closed either way. */
bool copy_dataset(struct copier *copier, struct object *object, hid_t dataset,
                  const struct new_link *link, hid_t *copy, struct error *error);
bool copy_dataset_references(struct copier *copier, struct object *object, hid_t dataset,
                             hid_t copy, struct error *error);

/* Copies an object's attributes and comment, or leaves it pending. `bounds` may be NULL. */
bool copy_attributes(struct copier *copier, struct object *object, hid_t original, hid_t copy,
                     const char *bounds, struct error *error);
/* The output's own version of a committed type, or else `type` itself. */
hid_t copier_type_for(const struct copier *copier, hid_t type);
/* Makes the references among `count` elements point into the output. */
bool copier_translate(const struct copier *copier, const struct element *element, void *values,
                      size_t count, struct error *error);

#endif
