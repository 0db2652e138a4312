/* What the Python package calls, through ctypes. */
#ifndef PYTHON_NATIVE_BINDING_H
#define PYTHON_NATIVE_BINDING_H

#include "plugins/hdf5/parameters.h"

/* Gives the filter's cd_values for a tolerance, or 0 if that is out of range. */
H5PROF_API int h5prof_py_tolerance(enum h5prof_mode mode, double tolerance,
                                   unsigned values[PROF_USER_VALUES]);

#endif
