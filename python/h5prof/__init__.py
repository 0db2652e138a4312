"""Slurm's job profiles in pandas and SQL, and the HDF5 filter that compresses them.

Importing this package lets h5py, netCDF4, xarray and PyTables read and write the filter.
"""

from . import _hosts
from ._archive import Samples, jobs, samples
from ._files import PLUGIN_PATH
from ._filter import FILTER_ID, Filter
from ._job import Job, open
from ._native import Error, LeftOutWarning
from ._version import __version__

__all__ = [
    "FILTER_ID",
    "PLUGIN_PATH",
    "Error",
    "Filter",
    "Job",
    "LeftOutWarning",
    "Samples",
    "__version__",
    "jobs",
    "open",
    "samples",
]

_hosts.register_everywhere()
