"""The filter's settings, in the form that h5py and netCDF4 take."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from . import _hosts, _native

FILTER_ID = 48371

_LEVELS = {"default": (0,), "fast": (0, 1)}
_LOSSY_MODES = {"grid": 1, "zfp": 2}


class Filter(Mapping[str, Any]):
    """The keywords that make h5py compress a new dataset with h5prof.

        file.create_dataset("t", data=rows, **h5prof.Filter())

    By default every byte comes back, and `level="fast"` trades size for speed. With a `tolerance`,
    each float stays within that absolute error. Both methods use the grid, since zfp's error would
    grow with each rewrite of a chunk. `h5prof repack --method zfp` codes finished arrays with zfp.
    """

    def __init__(
        self,
        *,
        tolerance: float | None = None,
        level: Literal["default", "fast"] = "default",
        method: Literal["grid", "zfp"] = "grid",
    ) -> None:
        if level not in _LEVELS:
            raise ValueError(f"level {level!r} is not 'default' or 'fast'")
        if method not in _LOSSY_MODES:
            raise ValueError(f"method {method!r} is not 'grid' or 'zfp'")
        if tolerance is None and method != "grid":
            raise ValueError(f"method {method!r} needs a tolerance")
        if tolerance is not None and level != "default":
            raise ValueError(f"level {level!r} is lossless, so it takes no tolerance")
        self.cd_values: tuple[int, ...] = (
            _LEVELS[level]
            if tolerance is None
            else _native.tolerance_values(_LOSSY_MODES[method], tolerance)
        )
        self._keywords = {"compression": FILTER_ID, "compression_opts": self.cd_values}

    def __getitem__(self, key: str) -> object:
        return self._keywords[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keywords)

    def __len__(self) -> int:
        return len(self._keywords)

    def __repr__(self) -> str:
        return f"<h5prof.Filter with cd_values {self.cd_values}>"

    def apply(self, variable: Any) -> None:  # noqa: ANN401 (netCDF4 is optional)
        """Compresses a new variable of netCDF4, whose `createVariable` takes no filter's id.

        Call it before the variable's first value is written.
        """
        group, number = variable._grpid, variable._varid
        netcdf = _hosts.libraries_of("netCDF4")
        values = (ctypes.c_uint * len(self.cd_values))(*self.cd_values)
        status = netcdf.nc_def_var_filter(
            group, number, FILTER_ID, ctypes.c_size_t(len(values)), values
        )
        if status != 0:
            netcdf.nc_strerror.restype = ctypes.c_char_p
            raise _native.Error(
                f"cannot compress {variable.name}: {netcdf.nc_strerror(status).decode()}"
            )
