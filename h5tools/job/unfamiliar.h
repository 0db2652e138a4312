/* Finding out what a file is whose name does not tell, such as a backup or a renamed job file. */
#ifndef H5TOOLS_JOB_UNFAMILIAR_H
#define H5TOOLS_JOB_UNFAMILIAR_H

#include "h5tools/base/deputy.h"
#include "h5tools/job/entry.h"

struct identification {
    bool is_profile; /* Or a damaged HDF5 file, which may be one. */
    bool is_certain; /* It opened, or is plainly no HDF5 file. */
    uint32_t job;    /* 0 if unknown. */
};

/* This process opens the file. */
struct identification file_identify_unfamiliar(const char *path, bool is_named);
/* Opens the one file of an entry, by a deputy if need be. One that fails counts as a profile. */
struct identification entry_identify(const struct catalog_entry *file, struct deputy *deputy);

/* For a caller that wants more of the file. The task of `work` is the path, and whether it was
 * named. */
enum deputy_outcome entry_ask_about_file(const struct catalog_entry *file, struct deputy *deputy,
                                         deputy_work *work, struct packet *reply,
                                         struct error *error);
/* The first identifies the file, and returns whether it is a profile. */
bool identification_put(struct packet *reply, const char *path, bool is_named);
struct identification identification_take(struct packet *reply);

#endif
