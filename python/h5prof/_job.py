"""One job."""

from __future__ import annotations

import ctypes
import html
import json
import os
from typing import TYPE_CHECKING, Any, Literal

from . import _command, _native
from ._native import Names, Path

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from ._arrow import Column


class Job:
    """A job's profile, as `h5prof.open` gives it.

    It keeps no file open, so there is nothing to close, and each call reads what is there then.
    """

    def __init__(self, source: Path | int, folder: Path | None, user: str | None) -> None:
        # Absolute, since a notebook may change its folder.
        if not isinstance(source, (str, os.PathLike)):
            self._source = {"jobs": str(source), "user": user}
            self._source["folder"] = None if folder is None else _native.absolute(folder)
        elif folder is None and user is None:
            self._source = {"path": _native.absolute(source)}
        else:
            raise ValueError("folder= and user= go with a job id, not with a path")
        contents = _native.call("describe", _native.request(**self._source))
        self.id: int | None = contents["id"]
        self.steps: list[str] = contents["steps"]
        self.nodes: list[str] = contents["nodes"]
        self.series: list[str] = contents["series"]

    def _fetch(
        self,
        function: str,
        steps: Names | None,
        nodes: Names | None,
        **members: Any,  # noqa: ANN401
    ) -> tuple[list[Column], dict[str, Any]]:
        from . import _arrow

        wanted = _native.request(
            **self._source, steps=_native.joined(steps), nodes=_native.joined(nodes), **members
        )
        schema, batch = _arrow.Schema.empty(), _arrow.Array.empty()
        reply = _native.call(function, wanted, ctypes.byref(schema), ctypes.byref(batch))
        return _arrow.take_columns(schema, batch), reply

    def read(
        self,
        series: str = "Tasks",
        *,
        steps: Names | None = None,
        nodes: Names | None = None,
        fields: Names | None = None,
        clean: bool = False,
    ) -> pd.DataFrame:
        """Every sample of a series: `Job`, `Step`, `Node`, `Task`, and then the fields.

        `EpochTime` is a timestamp, and `attrs["units"]` has the fields' units. The values are the
        stored ones. With `clean`, they are those that h5prof computes with: Slurm's quirks are
        undone, and garbage is NaN.

        A task can have several rows in one second, and tasks sample at different moments, so a sum
        of these rows by time is wrong. `item` aligns them.
        """
        import numpy as np

        from . import _arrow

        chosen = None if fields is None else _native.listed(fields)
        columns, reply = self._fetch(
            "read", steps, nodes, series=series, fields=chosen, cleans=clean
        )
        units = {}
        for column in columns[-len(reply["plan"]["fields"]) :]:
            unit = _native.unit(reply["plan"]["series"], column.name)
            if not unit:
                known = column.values if column.unknown is None else column.values[~column.unknown]
                largest = np.fmax.reduce(known, initial=0)
                unit = _native.unit(reply["plan"]["series"], column.name, largest)
            units[column.name] = "" if column.values.dtype.kind == "M" else unit
        frame = _arrow.to_frame(columns)
        frame.attrs["units"] = units
        return frame

    def arrays(
        self,
        series: str = "Tasks",
        *,
        steps: Names | None = None,
        nodes: Names | None = None,
        fields: Names | None = None,
        clean: bool = False,
    ) -> dict[str, NDArray[Any]]:
        """The columns of `read`, without pandas. One with unknown values is a masked array."""
        from . import _arrow

        chosen = None if fields is None else _native.listed(fields)
        columns, _ = self._fetch("read", steps, nodes, series=series, fields=chosen, cleans=clean)
        arrays = {}
        for column in columns:
            if column.name in arrays:
                raise _native.Error(
                    f"two columns are named {column.name!r}; use read(), or choose with fields="
                )
            arrays[column.name] = _arrow.to_numpy(column)
        return arrays

    def item(
        self,
        series: str,
        item: str,
        *,
        by: Literal["node", "task", "none"] = "node",
        interval: int | None = None,
        steps: Names | None = None,
        nodes: Names | None = None,
    ) -> pd.DataFrame:
        """One field of every node or task, aligned by time, as `h5prof item` writes it.

        `Sum` is the step's total at each time. `interval` is the seconds between rows.
        """
        from . import _arrow

        seconds = None if interval is None else str(interval)
        columns, reply = self._fetch(
            "item", steps, nodes, series=series, item=item, by=by, interval=seconds
        )
        frame = _arrow.to_frame(columns)
        unit = reply.pop("unit")
        units = {column.name: unit for column in columns if column.values.dtype.kind == "f"}
        frame.attrs.update(reply, units={"ElapsedTime": "s", **units})
        return frame

    def _summarize(self, form: str) -> str:
        names = {"jobs": "job", "folder": "profile-dir", "user": "user"}
        words = [
            value if key == "path" else f"--{names[key]}={value}"
            for key, value in self._source.items()
            if value is not None
        ]
        return _command.output_of("summary", f"--format={form}", *words)

    @property
    def summary(self) -> dict[str, Any]:
        """What the job asked for and used, and its findings, as `h5prof summary --format json`."""
        record: dict[str, Any] = json.loads(self._summarize("json"))
        return record

    def __repr__(self) -> str:
        return f"<h5prof.Job {self._source.get('path', self.id)}>"

    def __str__(self) -> str:
        """The text of `h5prof summary`."""
        try:
            return self._summarize("text").rstrip("\n")
        except _native.Error as error:
            return f"{self!r}: {error}"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def open(source: Path | int, *, folder: Path | None = None, user: str | None = None) -> Job:
    """Opens a job file or a node-step file, or finds a job by its id, as `-j` does.

    An id is looked for here, and in `folder`, which is Slurm's profile folder by default.
    """
    return Job(source, folder, user)
