"""Bytes of chunk data on real profiles and other monitoring data, beside the other lossless filters."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import geometric_mean

import hdf5plugin

import filters
import page
import recorded
import telemetry

QUOTED = "quoted"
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
    # Pcodec and others have no HDF5 filter. A size is quoted, with the raw size that it was of.
    quoted_raw_bytes: int
    quoted_bytes: int
    quoted_peer: str = "Pcodec"


def data_sets(public):
    long_jobs = recorded.node_step_files(recorded.LONG_JOBS)
    short_jobs = recorded.node_step_files(recorded.SHORT_JOBS)
    yield DataSet("Long jobs, Tasks", recorded.tables(long_jobs, "Tasks"), 6_635_120, 158_789)
    yield DataSet("Long jobs, Network", recorded.tables(long_jobs, "Network"),
                  1_638_432, 228_123)
    yield DataSet("Short jobs", recorded.tables(short_jobs), 108_352, 23_200)
    if public:
        yield DataSet("BALSAMIC", recorded.tables([public / "balsamic/job_123.h5"]),
                      17_440, 3_866)
        yield DataSet("Emmy, Energy", recorded.tables(sorted(public.glob("emmy/root/*.h5"))),
                      1_005_384, 33_992)
        yield DataSet("Emmy, metrics", recorded.tables([public / "emmy/metrics.h5"]),
                      3_320_064, 485_580)


def measure(setup, data_set):
    """Returns {name: bytes} for the peers, and the same for h5prof's levels."""
    workload = filters.Workload(setup, [array for array in data_set.arrays if len(array)])
    if workload.raw_bytes != data_set.quoted_raw_bytes:
        raise SystemExit(f"bench/run: {data_set.name} is not the data whose size is quoted")
    ours = workload.run_lossless(filters.H5PROF).stored_bytes
    if workload.run_lossless(filters.H5PROF_PORTABLE).stored_bytes != ours:
        raise SystemExit(f"bench/run: the vector and portable paths differ on {data_set.name}")
    peers = {peer.name: workload.run_lossless(peer).stored_bytes for peer in PEERS}
    fast = workload.run_lossless(filters.H5PROF_FAST).stored_bytes
    return peers | {QUOTED: data_set.quoted_bytes}, {"default": ours, "fast": fast}


def tables(setup, sets, quoted_title):
    with ThreadPoolExecutor() as pool:
        peers, ours = zip(*pool.map(lambda data_set: measure(setup, data_set), sets))

    sizes = [["Raw", *(f"{data_set.quoted_raw_bytes:,}" for data_set in sets)]]
    sizes += [[quoted_title if name == QUOTED else name, *(f"{column[name]:,}" for column in peers)]
              for name in peers[0]]
    sizes.append([filters.H5PROF_FAST.name, *(f"{size['fast']:,}" for size in ours)])
    sizes.append(["**h5prof**", *(f"**{size['default']:,}**" for size in ours)])
    leads, ratios = [], []
    for data_set, column, size in zip(sets, peers, ours):
        smallest = min(column, key=column.get)
        ratios.append([data_set.quoted_raw_bytes / size["default"],
                       size["default"] / column[smallest], size["fast"] / column[smallest]])
        leads.append([data_set.name,
                      f"{data_set.quoted_peer} (quoted)" if smallest == QUOTED else smallest,
                      *map(page.figure, ratios[-1])])
    leads.append(["Geometric mean", "", *(page.figure(geometric_mean(of)) for of in zip(*ratios))])
    return [page.table(["Bytes", *(data_set.name for data_set in sets)], sizes),
            page.table(["Data set", "Smallest peer", "Raw / h5prof", "h5prof / peer",
                        "Fast / peer"], leads, text_columns=2)]


def run(setup):
    parts = tables(setup, list(data_sets(setup.public)), "Pcodec (quoted)")
    logs = [DataSet(name, arrays, quote.raw_bytes, quote.peer_bytes, quote.peer)
            for name, arrays in telemetry.data_sets(setup.public).items()
            for quote in [telemetry.QUOTES[name]]]
    return parts + (tables(setup, logs, "Best other (quoted)") if logs else [])
