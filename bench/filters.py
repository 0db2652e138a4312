"""The filters that are compared, and one run of one of them through filter_speed."""

import math
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import h5py
import hdf5plugin
import numpy as np

MAX_CHUNK_ROWS = 8192
H5PROF_ID = 48371
SHUFFLE = (h5py.h5z.FILTER_SHUFFLE,)


@dataclass(frozen=True)
class Pipeline:
    name: str
    stages: tuple = ()  # Each is a filter's id, followed by its values.
    portable: bool = False
    from_debian: bool = False  # Its plugin is linked to Debian's HDF5, and not to conda-forge's.


def stage(plugin):
    return (plugin.filter_id, *plugin.filter_options)


def gzip(level):
    return Pipeline(f"shuffle+gzip {level}", (SHUFFLE, (h5py.h5z.FILTER_DEFLATE, level)))


def zstd(level):
    return Pipeline(f"shuffle+zstd {level}", (SHUFFLE, stage(hdf5plugin.Zstd(level))))


def blosc(codec, level):
    return Pipeline(f"Blosc-{codec} {level}", (stage(hdf5plugin.Blosc(codec.lower(), level)),))


def bitshuffle(codec):
    return Pipeline(f"bitshuffle+{codec}", (stage(hdf5plugin.Bitshuffle(cname=codec.lower())),))


UNFILTERED = Pipeline("no filter")
H5PROF = Pipeline("h5prof", ((H5PROF_ID,),))
H5PROF_FAST = Pipeline("h5prof, fast", ((H5PROF_ID, 0, 1),))
H5PROF_PORTABLE = Pipeline("h5prof, portable", H5PROF.stages, portable=True)


def debian_plugin_folder():
    for folder in Path("/usr/lib").glob("*/hdf5/serial/plugins"):
        return str(folder)
    raise SystemExit("bench/run: this section needs Debian's hdf5-filter-plugin-zfp-serial")


def equal_chunks(array):
    """The chunk shape of a job file: equal parts, of at most MAX_CHUNK_ROWS rows."""
    return (math.ceil(len(array) / math.ceil(len(array) / MAX_CHUNK_ROWS)), *array.shape[1:])


def stored_bytes(path):
    """Bytes of chunk data in a file whose datasets are all at its root."""
    with h5py.File(path, "r") as file:
        return sum(dataset.id.get_storage_size() for dataset in file.values())


@dataclass
class Result:
    stored_bytes: int
    write_seconds: float
    read_seconds: float


class Workload:
    """Arrays, saved as filter_speed's input, so that every filter gets the same chunks."""

    def __init__(self, setup, arrays, chunks=equal_chunks):
        self.programs = setup.build / "bench"
        self.path = setup.new_folder() / "input.h5"
        self.arrays = arrays
        self.raw_bytes = sum(array.nbytes for array in arrays)
        with h5py.File(self.path, "w") as file:
            for index, array in enumerate(arrays):
                file.create_dataset(str(index), data=array, chunks=chunks(array))

    def run(self, pipeline, seconds):
        """Returns the median of the passes that fit in `seconds`, and the bytes read back."""
        read_back = self.path.with_name("read-back")
        program = self.programs / "filter_speed_peers"
        # Blosc, bitshuffle and SZ3 can start threads.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "BLOSC_NTHREADS": "1"}
        environment["HDF5_PLUGIN_PATH"] += os.pathsep + hdf5plugin.PLUGIN_PATH
        if pipeline.from_debian:
            program = self.programs / "filter_speed"
            environment["HDF5_PLUGIN_PATH"] = debian_plugin_folder()
        environment.pop("H5PROF_CPU", None)
        if pipeline.portable:
            environment["H5PROF_CPU"] = "portable"
        stages = [",".join(map(str, values)) for values in pipeline.stages]
        output = subprocess.check_output(
            [program, self.path, read_back, str(seconds), *stages], env=environment, text=True)
        stored, writing, reading = np.loadtxt(output.splitlines(), ndmin=2, unpack=True)
        return Result(int(stored[-1]), median(writing), median(reading)), read_back.read_bytes()

    def run_lossless(self, pipeline, seconds=0):
        result, read_back = self.run(pipeline, seconds)
        if read_back != b"".join(array.tobytes() for array in self.arrays):
            raise SystemExit(f"bench/run: {pipeline.name} did not give its input back")
        return result
