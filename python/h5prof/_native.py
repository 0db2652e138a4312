"""The C binding's functions, as native/binding.h declares them."""

from __future__ import annotations

import ctypes
import functools

from ._files import BINDING


class Error(Exception):
    """A profile cannot be read as asked. The text is the line that the `h5prof` command prints."""

    __module__ = "h5prof"


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(BINDING)


def tolerance_values(mode: int, tolerance: float) -> tuple[int, ...]:
    values = (ctypes.c_uint * 3)()
    if not _library().h5prof_py_tolerance(mode, ctypes.c_double(tolerance), values):
        raise ValueError(f"tolerance {tolerance!r} is not from 1e-300 to 4e9")
    return tuple(values)
