"""The binding's Arrow batches as NumPy arrays and DataFrames, with no copy and no pyarrow."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _native

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_Kind = TypeVar("_Kind", bound="_Structure")
_DTYPES = {b"L": "u8", b"l": "i8", b"g": "f8", b"i": "i4", b"tss:UTC": "M8[s]"}
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Getter = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


@functools.cache
def _capsule_maker(kind: str) -> Callable[[object], object]:
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
    return prototype((f"h5prof_py_new_{kind}", _native.library()))


class _Structure(ctypes.Structure):
    """One of Arrow's structures."""

    @classmethod
    def empty(cls: type[_Kind]) -> _Kind:
        """It lives in its `capsule`, which releases it when Python drops them both."""
        address = ctypes.c_void_p()
        capsule = _capsule_maker(cls.__name__.lower())(ctypes.byref(address))
        structure = cls.from_address(address.value or 0)
        structure.capsule = capsule
        return structure


class Schema(_Structure):
    pass


class Array(_Structure):
    pass


Schema._fields_ = [
    *((name, ctypes.c_char_p) for name in ("format", "name", "metadata")),
    *((name, ctypes.c_int64) for name in ("flags", "n_children")),
    ("children", ctypes.POINTER(ctypes.POINTER(Schema))),
    ("dictionary", ctypes.POINTER(Schema)),
    ("release", _Release),
    ("private_data", ctypes.c_void_p),
]
Array._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(Array))),
    ("dictionary", ctypes.POINTER(Array)),
    ("release", _Release),
    ("private_data", ctypes.c_void_p),
]


class Stream(_Structure):
    _fields_ = [
        ("get_schema", _Getter),
        ("get_next", _Getter),
        ("get_last_error", ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)),
        ("release", _Release),
        ("private_data", ctypes.c_void_p),
    ]


class _Buffer:
    """Lends NumPy one of an array's buffers, and keeps the array for as long."""

    def __init__(self, array: Array, index: int, dtype: str, count: int) -> None:
        self.array = array
        self.__array_interface__ = {
            "version": 3,
            "data": (array.buffers[index], False),
            "typestr": np.dtype(dtype).str,
            "shape": (count,),
        }


def _view(array: Array, index: int, dtype: str, count: int) -> NDArray[Any]:
    return np.asarray(_Buffer(array, index, dtype, count))


@dataclass
class Column:
    name: str
    values: NDArray[Any]  # An unknown real is NaN, and an unknown time NaT.
    unknown: NDArray[np.bool_] | None
    categories: list[str] | None  # If there are any, the values are places among them.


def _take_column(schema: Schema, child: Array) -> Column:
    # Moved out of its batch, so that a column that is dropped is freed.
    array = Array.empty()
    _native.library().h5prof_py_move_array(ctypes.byref(child), ctypes.byref(array))
    column = Column(
        schema.name.decode(), _view(array, 1, _DTYPES[schema.format], array.length), None, None
    )
    if array.nulls:
        bitmap = _view(array, 0, "u1", -(-array.length // 8))
        column.unknown = np.unpackbits(bitmap, count=array.length, bitorder="little") == 0
    if array.dictionary:
        texts = array.dictionary.contents
        ends = _view(texts, 1, "i4", texts.length + 1).tolist()
        data = ctypes.string_at(texts.buffers[2], ends[-1])
        column.categories = [data[start:end].decode() for start, end in zip(ends, ends[1:])]
        if column.unknown is not None:
            column.values[column.unknown] = -1
    return column


def take_columns(schema: Schema, batch: Array) -> list[Column]:
    return [
        _take_column(schema.children[i].contents, batch.children[i].contents)
        for i in range(batch.n_children)
    ]


def batches(stream: Stream) -> Iterator[list[Column]]:
    def fetch(getter: Any, result: _Structure) -> None:  # noqa: ANN401 (a C function)
        if getter(ctypes.byref(stream), ctypes.byref(result)) != 0:
            raise _native.Error(stream.get_last_error(ctypes.byref(stream)).decode())

    schema = Schema.empty()
    fetch(stream.get_schema, schema)
    while True:
        batch = Array.empty()
        fetch(stream.get_next, batch)
        if not batch.release:
            return
        yield take_columns(schema, batch)


def to_numpy(column: Column) -> NDArray[Any]:
    values = column.values
    if column.categories is not None:
        values = np.array([*column.categories, ""])[values]
    return values if column.unknown is None else np.ma.MaskedArray(values, column.unknown)


def _to_pandas(column: Column) -> object:
    import pandas as pd

    values = column.values
    if column.categories is not None:
        return pd.Categorical.from_codes(values, dtype=pd.CategoricalDtype(column.categories))
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values).tz_localize("UTC")
    if values.dtype.kind != "f" and column.unknown is not None:
        return pd.arrays.IntegerArray(values, column.unknown)
    return values


def to_frame(columns: list[Column]) -> pd.DataFrame:
    import pandas as pd

    # By position, since a node may be called "Max".
    frame = pd.DataFrame(dict(enumerate(map(_to_pandas, columns))), copy=False)
    frame.columns = pd.Index([column.name for column in columns])
    return frame
