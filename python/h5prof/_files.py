"""Where the package keeps its compiled parts."""

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))

PROGRAM = os.path.join(_PACKAGE, "bin", "h5prof")
BINDING = os.path.join(_PACKAGE, "lib", "libh5prof_python.so")
PLUGIN_PATH = os.path.join(_PACKAGE, "lib", "hdf5", "plugin")
PLUGIN = os.path.join(PLUGIN_PATH, "libh5z_prof.so")
