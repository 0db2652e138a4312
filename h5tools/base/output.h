/*
 * An output that appears whole or not at all. It is written as a temporary file beside its target,
 * which takes the target's name on commit, and is removed on abandon or by a signal that ends the
 * process. A forked child never removes its parent's.
 */
#ifndef H5TOOLS_BASE_OUTPUT_H
#define H5TOOLS_BASE_OUTPUT_H

#include "h5tools/base/error.h"

#include <stdio.h>

/* Must not move while it is open. */
struct output {
    FILE *stream;
    char *name;      /* For messages. */
    char *target;    /* From output_target(). NULL for a stream, which is written directly. */
    char *temporary; /* NULL for a stream too. */
    bool skips_sync; /* No sync is needed: the file can be made again, or the caller syncs it. */
    bool is_terminal;
    struct output *next; /* Private: the list that a signal cleans up. */
};

/* Fails if `path` is the same file as `input`. Call it for each input before opening. */
bool output_spares_input(const char *path, const char *input, struct error *error);

/* Whether `path` is or would be a regular file, and not a stream, device or folder. */
bool output_is_file(const char *path);

/*
 * Refuses root a user's symbolic link, with which that user would choose the file to be written.
 * Unless it finds a link, follow none: the folder's owner may put one there afterwards.
 */
bool output_admits_link(const char *path, bool *is_link, struct error *error);
/*
 * The file to replace: `path`, or if `follows_links` and it is an admitted link, where it leads.
 * The caller frees it.
 */
char *output_target(const char *path, bool follows_links, struct error *error);

/*
 * NULL or "-" is standard output. A pipe, a device or /dev/stdout is written directly, with no
 * temporary file. An existing HDF5 file is refused. On a terminal, control characters other than
 * line ends are replaced.
 */
bool output_open_text(struct output *output, const char *path, struct error *error);

/*
 * For a child that is about to give up root's ids. Its next output_open_text() uses the stream of
 * this output, which the parent has opened and will commit or abandon.
 */
void output_inherit(struct output *parents);

/* For an output that the caller has filled in by hand: a fatal signal then removes `temporary`. */
void output_watch(struct output *output);

/* Writes a name as it is, but on a terminal even a line break in it becomes '?'. */
void output_write_name(const struct output *output, const char *name);

/* Fails once a write to the stream has failed, so that long work can stop early. */
bool output_check(const struct output *output, struct error *error);

/*
 * Each ends the output. Commit checks every write and renames; unless the output is text, it syncs
 * the file before and the folder after. A file that it replaces passes on its permissions. Abandon
 * accepts a zeroed, failed or ended output.
 */
bool output_commit(struct output *output, struct error *error);
void output_abandon(struct output *output);
/* Commits if `succeeded`, and abandons otherwise. */
bool output_finish(struct output *output, bool succeeded, struct error *error);

#endif
