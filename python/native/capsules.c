/*
 * Capsules own the Arrow structures that Python holds, and release them unless a consumer has moved
 * them out. A __del__ could do that too, but Python discards a Ctrl-C that lands in one.
 */
#include "h5tools/output/arrow.h"
#include "python/native/binding.h"

#include <stdlib.h>

/* The interpreter provides these, in its stable ABI. So the binding needs no Python to be built. */
extern void *PyCapsule_New(void *pointer, const char *name, void (*destructor)(void *capsule));
extern void *PyCapsule_GetPointer(void *capsule, const char *name);
extern void *PyErr_NoMemory(void);
extern void *PyEval_SaveThread(void);
extern void PyEval_RestoreThread(void *thread);

/* Arrow's PyCapsule interface sets these names. */
#define SCHEMA_NAME "arrow_schema"
#define ARRAY_NAME "arrow_array"
#define STREAM_NAME "arrow_array_stream"

static void destroy_schema(void *capsule)
{
    arrow_free_schema(PyCapsule_GetPointer(capsule, SCHEMA_NAME));
}

static void destroy_array(void *capsule)
{
    arrow_free_array(PyCapsule_GetPointer(capsule, ARRAY_NAME));
}

static void destroy_stream(void *capsule)
{
    struct ArrowArrayStream *const stream = PyCapsule_GetPointer(capsule, STREAM_NAME);
    if (stream->release) {
        /* It waits for our lock and for libhdf5's, whose holder may be waiting for the GIL. */
        void *const thread = PyEval_SaveThread();
        stream->release(stream);
        PyEval_RestoreThread(thread);
    }
    free(stream);
}

static void *create_capsule(size_t size, const char *name, void (*destroy)(void *), void **address)
{
    *address = calloc(1, size);
    void *const capsule = *address ? PyCapsule_New(*address, name, destroy) : PyErr_NoMemory();
    if (!capsule)
        free(*address);
    return capsule;
}

void *h5prof_py_new_schema(void **address)
{
    return create_capsule(sizeof(struct ArrowSchema), SCHEMA_NAME, destroy_schema, address);
}

void *h5prof_py_new_array(void **address)
{
    return create_capsule(sizeof(struct ArrowArray), ARRAY_NAME, destroy_array, address);
}

void *h5prof_py_new_stream(void **address)
{
    return create_capsule(sizeof(struct ArrowArrayStream), STREAM_NAME, destroy_stream, address);
}

void h5prof_py_move_array(struct ArrowArray *from, struct ArrowArray *to)
{
    *to = *from;
    from->release = NULL;
}
