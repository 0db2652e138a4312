#include "python/native/binding.h"

int h5prof_py_tolerance(enum h5prof_mode mode, double tolerance, unsigned values[PROF_USER_VALUES])
{
    return prof_write_request((struct prof_request){mode, tolerance}, values);
}
