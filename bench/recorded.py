"""The recorded jobs that come with the source, and the tables in any HDF5 file."""

from pathlib import Path

import h5py

SOURCE = Path(__file__).resolve().parent.parent
FOLDERS = (SOURCE / "examples/profiles/root", SOURCE / "test/data/root")
LONG_JOBS = (1, 2, 3, 4, 7)
SHORT_JOBS = tuple(range(8, 17))
# Its node's daemon was killed before the file was closed.
UNREADABLE = "11_0_node1.h5"


def node_step_files(jobs):
    found = (path for job in jobs for folder in FOLDERS for path in folder.glob(f"{job}_*.h5"))
    return sorted(path for path in found if path.name != UNREADABLE)


def datasets(path):
    """Returns {name: array} for every dataset of a file."""
    found = {}

    def collect(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[...]

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    return found


def tables(paths, series=None):
    """Returns the files' tables, or only those of one series."""
    return [rows for path in paths for name, rows in datasets(path).items()
            if series is None or series in name.split("/")]
