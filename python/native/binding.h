/*
 * What the Python package calls, through ctypes. Rows come back as Arrow's structures, and all else
 * as a reply: the text of a JSON object, for h5prof_py_free(), or NULL if memory ran out. A reply
 * has "warnings", a list of lines about what was left out, and "error" if the call failed.
 *
 * No job stays open between calls. Any thread may call, and Ctrl-C makes a call fail soon.
 */
#ifndef PYTHON_NATIVE_BINDING_H
#define PYTHON_NATIVE_BINDING_H

#include "h5tools/output/arrow_abi.h"
#include "plugins/hdf5/parameters.h"

/* _native.py has the same members. A text that is not given is NULL, and lists end with NULL. */
struct request {
    /* One job: a path, or what -j, -p and --user take. */
    const char *path, *jobs, *folder, *user;
    /* Many jobs: these, with `jobs` and `user` as their filter. */
    char *const *paths;

    const char *steps, *nodes, *series;
    char *const *fields;
    bool cleans;

    const char *item, *by, *interval;
};

/* Gives the filter's cd_values for a tolerance, or 0 if that is out of range. */
H5PROF_API int h5prof_py_tolerance(enum h5prof_mode mode, double tolerance,
                                   unsigned values[PROF_USER_VALUES]);
/* As field_unit(). */
H5PROF_API const char *h5prof_py_unit(const char *series, const char *field, double largest);
/* The name of a job record's field and, as a word, its type. NULL follows the last. */
H5PROF_API const char *h5prof_py_record_field(int index, const char **type);
H5PROF_API void h5prof_py_free(void *memory);

/* Each returns a PyCapsule that owns an empty structure of Arrow's. They need the GIL. */
H5PROF_API void *h5prof_py_new_schema(void **address);
H5PROF_API void *h5prof_py_new_array(void **address);
H5PROF_API void *h5prof_py_new_stream(void **address);
/* In one call, so that Ctrl-C cannot leave the array with two owners or none. */
H5PROF_API void h5prof_py_move_array(struct ArrowArray *from, struct ArrowArray *to);

/* Replies with the job's "id", "steps", "nodes" and "series". */
H5PROF_API char *h5prof_py_describe(const struct request *request);
/* One job's samples. Replies with the "plan" of their columns. */
H5PROF_API char *h5prof_py_read(const struct request *request, struct ArrowSchema *schema,
                                struct ArrowArray *batch);
/* The aligned view. Replies with the item's "field", "unit", "interval" and "impossible_values". */
H5PROF_API char *h5prof_py_item(const struct request *request, struct ArrowSchema *schema,
                                struct ArrowArray *batch);

/*
 * Finds the jobs that have the series. Replies with the "plan" of their columns, and for each of
 * the "jobs" its user, its rows and the length of its ticket, which names its files. The tickets
 * lie one after the other, and are for h5prof_py_free().
 */
H5PROF_API char *h5prof_py_survey(const struct request *request, char **tickets);
/*
 * Starts a stream of the samples of any of those jobs, on this machine or another that sees the
 * same files. It copies its arguments. `codes_text` asks for dictionaries in place of plain text.
 */
H5PROF_API char *h5prof_py_stream(const struct request *request, const char *plan,
                                  const char *tickets, size_t size, bool codes_text,
                                  struct ArrowArrayStream *stream);

#endif
