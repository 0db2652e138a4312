"""Slurm's job profiles in pandas and SQL, and the HDF5 filter that compresses them.

Importing this package lets h5py, netCDF4, xarray and PyTables read and write the filter.
"""

from . import _hosts
from ._files import PLUGIN_PATH
from ._filter import FILTER_ID, Filter
from ._native import Error
from ._version import __version__

__all__ = ["FILTER_ID", "PLUGIN_PATH", "Error", "Filter", "__version__"]

_hosts.register_everywhere()
