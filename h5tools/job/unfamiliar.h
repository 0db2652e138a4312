/* Finding out what a file is whose name does not tell, such as a backup or a renamed job file. */
#ifndef H5TOOLS_JOB_UNFAMILIAR_H
#define H5TOOLS_JOB_UNFAMILIAR_H

#include "h5tools/base/deputy.h"
#include "h5tools/job/entry.h"

struct identification {
    bool is_profile; /* Also true for a damaged HDF5 file, which may be a profile. */
    bool is_certain; /* The file opened, or is plainly not HDF5. */
    uint32_t job;    /* 0 if unknown. */
};

/* Opens the file in this process. */
struct identification file_identify_unfamiliar(const char *path, bool is_named);
/* Opens the entry's only file, in a deputy if need be. If that fails, it counts as a profile. */
struct identification entry_identify(const struct catalog_entry *file, struct deputy *deputy);
/* The same with a deputy of its own, for a caller that needs one file's job. 0 if unknown. */
uint32_t entry_job_id(const struct catalog_entry *file);

/*
 * For a caller that wants to learn more about the file. The errand that `work` gets holds the path,
 * and then whether the user named the file.
 */
enum deputy_outcome entry_ask_about_file(const struct catalog_entry *file, struct deputy *deputy,
                                         deputy_work *work, struct packet *reply,
                                         struct error *error);
/* identification_put() identifies the file, puts the result, and returns `is_profile`. */
bool identification_put(struct packet *reply, const char *path, bool is_named);
struct identification identification_take(struct packet *reply);

#endif
