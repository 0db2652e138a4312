"""Many jobs."""

from __future__ import annotations

import ctypes
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Union

from . import _command, _native
from ._native import Names, Path

if TYPE_CHECKING:
    import datetime

    import dask.dataframe as dd
    import pandas as pd

    from ._arrow import Stream

Paths = Union[Path, Iterable[Path], None]

# About 100 MB of task samples.
_PARTITION_ROWS = 1_000_000
# Each takes nulls, so that a column's type does not depend on the jobs.
_RECORD_DTYPES = {"integer": "Int64", "real": "float64", "truth": "boolean", "text": "string"}


def _absolute(paths: Paths) -> list[str] | None:
    if paths is None:
        return None
    several = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)
    if not several:
        raise ValueError("the list of paths is empty")
    return [_native.absolute(path) for path in several]


@dataclass(frozen=True)
class _Ticket:
    """One job of a survey. Only the binding reads `text`, which names its files."""

    user: str
    rows: int
    text: bytes


@dataclass(frozen=True, repr=False)
class Samples:
    """The rows of many jobs, which `h5prof.samples` has found but not read.

    DuckDB, Polars and pyarrow take it as a table. Each of their queries reads the files anew.
    """

    _series: str
    _clean: bool
    _plan: dict[str, Any]
    _tickets: list[_Ticket]

    @property
    def units(self) -> dict[str, str]:
        """Each field's unit, or "" for a count or one that differs between jobs."""
        return {name: _native.unit(self._plan["series"], name) for name, _ in self._plan["fields"]}

    def __repr__(self) -> str:
        rows = sum(ticket.rows for ticket in self._tickets)
        return f"<h5prof.Samples: {rows:,} rows of {self._series} in {len(self._tickets):,} jobs>"

    def _open_stream(self, *, codes_text: bool) -> Stream:
        from . import _arrow

        tickets = b"".join(ticket.text for ticket in self._tickets)
        stream = _arrow.Stream.empty()
        _native.call(
            "stream",
            _native.request(series=self._series, cleans=self._clean),
            json.dumps(self._plan).encode(),
            tickets,
            ctypes.c_size_t(len(tickets)),
            ctypes.c_bool(codes_text),
            ctypes.byref(stream),
        )
        return stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's PyCapsule interface. It allows us to pass over the schema that is asked for."""
        return self._open_stream(codes_text=False).capsule

    def frames(self) -> Iterator[pd.DataFrame]:
        """The rows as DataFrames of a few megabytes each, in order of job."""
        from . import _arrow

        for columns in _arrow.batches(self._open_stream(codes_text=True)):
            frame = _arrow.to_frame(columns)
            frame.attrs["units"] = self.units
            yield frame

    def _partitions(self, rows: int) -> list[Samples]:
        """Whole jobs, of about so many rows together."""
        groups: list[list[_Ticket]] = [[]]
        held = 0
        for ticket in self._tickets:
            if held > 0 and held + ticket.rows > rows:
                groups.append([])
                held = 0
            groups[-1].append(ticket)
            held += ticket.rows
        return [replace(self, _tickets=group) for group in groups]

    def to_parquet(self, folder: Path, *, partition_by: Names = "User") -> None:
        """Writes a Parquet data set with a folder for each user, or as `partition_by` says.

        It needs pyarrow. `folder` must be new or empty, and appears whole or not at all.
        """
        from . import _parquet

        # Users take turns in the order of jobs, which would leave each with many small files.
        by_user = replace(self, _tickets=sorted(self._tickets, key=lambda ticket: ticket.user))
        _parquet.write(by_user, _native.absolute(folder), _native.listed(partition_by))

    def to_dask(self, *, partition_rows: int | None = None) -> dd.DataFrame:
        """A Dask DataFrame, each of whose partitions is read by a worker, from whole jobs.

        The workers need this package and pyarrow, and must see the files under the same paths.
        """
        import dask.dataframe as dd
        from dask.system import CPU_COUNT

        if partition_rows is None:
            total = sum(ticket.rows for ticket in self._tickets)
            partition_rows = min(_PARTITION_ROWS, total // (4 * CPU_COUNT))
        frame: dd.DataFrame = dd.from_map(
            _read_partition,
            self._partitions(partition_rows),
            meta=_read_partition(replace(self, _tickets=[])),
            label="h5prof-samples",
        )
        return frame


def _read_partition(part: Samples, columns: list[str] | None = None) -> pd.DataFrame:
    """Dask passes the `columns` that a query needs."""
    import pandas as pd
    import pyarrow as pa

    # All partitions must have the same types, whether or not they hold nulls.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    reader = pa.RecordBatchReader.from_stream(part)
    names = reader.schema.names if columns is None else columns
    batches = [batch.select(names) for batch in _native.with_our_errors(reader)]
    table = pa.Table.from_batches(batches, pa.schema(map(reader.schema.field, names)))
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get)
    return frame


def samples(
    paths: Paths = None,
    series: str = "Tasks",
    *,
    jobs: Names | None = None,
    user: str | None = None,
    fields: Names | None = None,
    clean: bool = False,
) -> Samples:
    """The samples of every job in these files and folders, with a `Job` and a `User` column.

    This opens each job to learn its fields, and warns of those that it cannot read. A field that
    only some jobs have is null in the rest. `fields` and `clean` are as for `Job.read`.
    """
    wanted = _native.request(
        paths=_absolute(paths),
        series=series,
        jobs=_native.joined(jobs),
        user=user,
        fields=None if fields is None else _native.listed(fields),
    )
    buffer = ctypes.c_void_p()
    try:
        reply = _native.call("survey", wanted, ctypes.byref(buffer))
        ends = [0, *itertools.accumulate(size for _, _, size in reply["jobs"])]
        text = ctypes.string_at(buffer, ends[-1])
    finally:
        _native.library().h5prof_py_free(buffer)
    tickets = [
        _Ticket(user, rows, text[start : start + size])
        for (user, rows, size), start in zip(reply["jobs"], ends)
    ]
    return Samples(series, clean, reply["plan"], tickets)


def jobs(
    paths: Paths = None,
    *,
    jobs: Names | None = None,
    user: str | None = None,
    since: str | datetime.date | None = None,
    until: str | datetime.date | None = None,
    database: Path | None = None,
    sacct: bool = False,
    sacct_file: Path | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each job in these files and folders, with the fields of `h5prof scan`.

    The keywords are that command's options. With no paths, it reads the site's own folders.
    """
    import pandas as pd

    options = {
        "jobs": _native.joined(jobs),
        "user": user,
        "since": since,
        "until": until,
        "database": database and os.fspath(database),
        "sacct-file": sacct_file and os.fspath(sacct_file),
        "workers": workers,
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += ["--sacct"] * sacct + (_absolute(paths) or [])
    records = json.loads(_command.output_of("scan", "--format=json", *words))
    columns = {}
    for name, kind in _native.record_fields().items():
        values = pd.Series(
            [record[name] for record in records], dtype=_RECORD_DTYPES.get(kind, "O")
        )
        columns[name] = pd.to_datetime(values, utc=True) if kind == "time" else values
    return pd.DataFrame(columns)
