/* The binding's calls that read no file. */
#include "python/native/binding.h"

#include "h5tools/slurm/fields.h"

#include <stdlib.h>

int h5prof_py_tolerance(enum h5prof_mode mode, double tolerance, unsigned values[PROF_USER_VALUES])
{
    return prof_write_request((struct prof_request){mode, tolerance}, values);
}

const char *h5prof_py_unit(const char *series, const char *field, double largest)
{
    const struct field_meaning meaning = field_meaning(series, field);
    return field_unit(&meaning, largest);
}

void h5prof_py_free(void *memory)
{
    free(memory);
}
