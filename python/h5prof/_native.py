"""The C binding's functions, as native/binding.h declares them."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import pathlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, Union

from ._files import BINDING

_Batch = TypeVar("_Batch")
Path = Union[str, "os.PathLike[str]"]
# One name or number, or several. A text is as the command line takes it, such as "n[01-04],gpu7".
Names = Union[str, int, Iterable[Union[str, int]]]
# The calls that take these do not test them for NULL.
_NEVER_NULL = ("series", "item", "by")


class Error(Exception):
    """A profile cannot be read as asked. The text is the line that the `h5prof` command prints."""

    __module__ = "h5prof"


class LeftOutWarning(UserWarning):
    """The result lacks a part: a file could not be read, a node was lost, or a job is running."""

    __module__ = "h5prof"


class Request(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("path", "jobs", "folder", "user")),
        ("paths", ctypes.POINTER(ctypes.c_char_p)),
        *((name, ctypes.c_char_p) for name in ("steps", "nodes", "series")),
        ("fields", ctypes.POINTER(ctypes.c_char_p)),
        ("cleans", ctypes.c_bool),
        *((name, ctypes.c_char_p) for name in ("item", "by", "interval")),
    ]


def _encode(name: str, text: object) -> bytes:
    # ctypes would take a number for an address.
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character")
    return os.fsencode(text)


def request(**members: str | list[str] | bool | None) -> Request:
    result = Request()
    for name, value in members.items():
        if value is None and name not in _NEVER_NULL:
            continue
        if name == "cleans":
            result.cleans = bool(value)
        elif name in ("paths", "fields") and isinstance(value, list):
            texts = [_encode(name, text) for text in value]
            setattr(result, name, (ctypes.c_char_p * (len(texts) + 1))(*texts))
        else:
            setattr(result, name, _encode(name, value))
    return result


def absolute(path: Path) -> str:
    """os.path.abspath would shorten "link/..", and so name another file."""
    return str(pathlib.Path(path).absolute())


def listed(names: Names) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    return [str(name) for name in names]


def joined(names: Names | None) -> str | None:
    return None if names is None else ",".join(listed(names))


@functools.cache
def library() -> ctypes.CDLL:
    """It is loaded on first use, since a program that only needs the filter can do without."""
    return ctypes.CDLL(BINDING)


def warn_left_out(lines: Iterable[str]) -> None:
    """The warnings point to the user's line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for line in lines:
        warnings.warn(line, LeftOutWarning, stacklevel=level)


def call(name: str, wanted: Request, *arguments: object) -> dict[str, Any]:
    """Calls a function that replies, and raises its warnings and its error."""
    function = getattr(library(), f"h5prof_py_{name}")
    function.restype = ctypes.c_void_p
    text = ctypes.c_void_p(function(ctypes.byref(wanted), *arguments))
    if not text:
        raise MemoryError
    reply: dict[str, Any] = json.loads(ctypes.string_at(text))
    library().h5prof_py_free(text)
    warn_left_out(reply.pop("warnings"))
    if "error" in reply:
        raise Error(reply["error"])
    return reply


def with_our_errors(reader: Iterable[_Batch]) -> Iterator[_Batch]:
    """The batches of one of our streams, from pyarrow, which turns its errors into OSError."""
    try:
        yield from reader
    except OSError as error:
        raise Error(str(error)) from None


def tolerance_values(mode: int, tolerance: float) -> tuple[int, ...]:
    values = (ctypes.c_uint * 3)()
    if not library().h5prof_py_tolerance(mode, ctypes.c_double(tolerance), values):
        raise ValueError(f"tolerance {tolerance!r} is not between 1e-300 and 4e9")
    return tuple(values)


def record_fields() -> dict[str, str]:
    """The type of each field of a job's record, in their order."""
    function = library().h5prof_py_record_field
    function.restype = ctypes.c_char_p
    kind = ctypes.c_char_p()
    fields: dict[str, str] = {}
    while name := function(len(fields), ctypes.byref(kind)):
        fields[name.decode()] = (kind.value or b"").decode()
    return fields


def unit(series: str, field: str, largest: float = 0) -> str:
    """A frequency's unit is known only from its largest value."""
    function = library().h5prof_py_unit
    function.restype = ctypes.c_char_p
    return str(function(series.encode(), field.encode(), ctypes.c_double(largest)), "ascii")
