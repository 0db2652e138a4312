"""Registers the filter with the HDF5 of h5py, netCDF4 and PyTables, whenever they are imported.

Each of these may bring a libhdf5 of its own, which we reach through one of its extension modules.
A plugin path would not do: HDF5 searches it to read or create a dataset, but not to write to one
that exists, and then stores the new chunks uncompressed.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from ._files import PLUGIN

# For each package, an extension module that is linked with libhdf5.
_EXTENSIONS = {"h5py": "h5z", "netCDF4": "_netCDF4", "tables": "utilsextension"}


@functools.cache
def _filter_class() -> ctypes.c_void_p:
    """The plugin's callbacks serve whichever libhdf5 calls them."""
    get_info = ctypes.CDLL(PLUGIN).H5PLget_plugin_info
    get_info.restype = ctypes.c_void_p
    return ctypes.c_void_p(get_info())


def libraries_of(package: str) -> ctypes.CDLL:
    """The C functions that an imported package is linked with."""
    extension = getattr(sys.modules[package], _EXTENSIONS[package])
    return ctypes.PyDLL(extension.__file__, os.RTLD_NOLOAD)


def _register_with(package: str) -> None:
    if not hasattr(sys.modules[package], _EXTENSIONS[package]):
        return  # A user's own module of that name.
    # A package that we cannot serve must still be imported.
    try:
        if libraries_of(package).H5Zregister(_filter_class()) < 0:
            raise OSError("HDF5 refused it")
    except (AttributeError, OSError) as error:
        warnings.warn(f"cannot register the h5prof filter with {package}: {error}", stacklevel=2)


class _ImportWatcher:
    """An entry of sys.meta_path, which registers the filter as a host's import ends."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _EXTENSIONS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            if module.__spec__ is spec:
                _register_with(name)

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register_everywhere() -> None:
    for package in _EXTENSIONS:
        if sys.modules.get(package):
            _register_with(package)
    sys.meta_path.insert(0, _ImportWatcher())
