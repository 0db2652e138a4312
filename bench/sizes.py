"""Bytes of chunk data on real profiles, beside the other lossless filters."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import hdf5plugin

import filters
import page
import recorded

PEERS = (
    filters.gzip(9), filters.zstd(3), filters.zstd(19),
    filters.Pipeline("zstd 19", (filters.stage(hdf5plugin.Zstd(19)),)),
    filters.Pipeline("bzip2", (filters.stage(hdf5plugin.BZip2()),)),
    filters.Pipeline("shuffle+bzip2", (filters.SHUFFLE, filters.stage(hdf5plugin.BZip2()))),
    filters.blosc("LZ4", 5), filters.blosc("zstd", 9),
    filters.bitshuffle("LZ4"), filters.bitshuffle("zstd"),
)


@dataclass
class DataSet:
    name: str
    arrays: list
    # Pcodec has no HDF5 filter, so its size is quoted, with the raw size that it was measured on.
    quoted_raw_bytes: int
    quoted_pcodec_bytes: int
    target: float


def data_sets(public):
    long_jobs = recorded.node_step_files(recorded.LONG_JOBS)
    short_jobs = recorded.node_step_files(recorded.SHORT_JOBS)
    yield DataSet("Long jobs, Tasks", recorded.tables(long_jobs, "Tasks"), 6_635_120, 158_789, 0.6)
    yield DataSet("Long jobs, Network", recorded.tables(long_jobs, "Network"),
                  1_638_432, 228_123, 0.85)
    yield DataSet("Short jobs", recorded.tables(short_jobs), 108_352, 23_200, 0.6)
    if public:
        yield DataSet("BALSAMIC", recorded.tables([public / "balsamic/job_123.h5"]),
                      17_440, 3_866, 0.7)
        yield DataSet("Emmy, Energy", recorded.tables(sorted(public.glob("emmy/root/*.h5"))),
                      1_005_384, 33_992, 0.85)
        yield DataSet("Emmy, metrics", recorded.tables([public / "emmy/metrics.h5"]),
                      3_320_064, 485_580, 0.85)


def measure(setup, data_set):
    """Returns {name: bytes} for the peers, and h5prof's bytes."""
    workload = filters.Workload(setup, [array for array in data_set.arrays if len(array)])
    if workload.raw_bytes != data_set.quoted_raw_bytes:
        raise SystemExit(f"bench/run: {data_set.name} is not the data that Pcodec was run on")
    ours = workload.run_lossless(filters.H5PROF).stored_bytes
    if workload.run_lossless(filters.H5PROF_PORTABLE).stored_bytes != ours:
        raise SystemExit(f"bench/run: the vector and portable paths differ on {data_set.name}")
    peers = {peer.name: workload.run_lossless(peer).stored_bytes for peer in PEERS}
    return peers | {"Pcodec (quoted)": data_set.quoted_pcodec_bytes}, ours


def run(setup):
    sets = list(data_sets(setup.public))
    with ThreadPoolExecutor() as pool:
        peers, ours = zip(*pool.map(lambda data_set: measure(setup, data_set), sets))

    sizes = [["Raw", *(f"{data_set.quoted_raw_bytes:,}" for data_set in sets)]]
    sizes += [[name, *(f"{column[name]:,}" for column in peers)] for name in peers[0]]
    sizes.append(["**h5prof**", *(f"**{size:,}**" for size in ours)])
    targets = []
    for data_set, column, size in zip(sets, peers, ours):
        smallest = min(column, key=column.get)
        targets.append([data_set.name, smallest, page.figure(data_set.quoted_raw_bytes / size),
                        *page.verdict(size / column[smallest], "at most", data_set.target)])
    return [page.table(["Bytes", *(data_set.name for data_set in sets)], sizes),
            page.table(["Data set", "Smallest peer", "Raw / h5prof", "h5prof / peer", "Target",
                        "Met"], targets, text_columns=2)]
