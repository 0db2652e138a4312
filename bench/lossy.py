"""Bits per value, speed and largest error of the lossy modes, beside H5Z-ZFP and SZ3."""

from collections import defaultdict
from decimal import Decimal
from statistics import median

import hdf5plugin
import numpy as np

import filters
import lossy_data
import page
import recorded
from commands import Programs

ZFP, SZ3, GRID, REPACK = "H5Z-ZFP", "SZ3", "h5prof, mode 1", "repack"
REPACK_ZFP = "repack --method zfp"
CONTENDERS = (ZFP, SZ3, GRID, REPACK, REPACK_ZFP)
SECONDS_PER_ROUND = 0.02
MOST_ROUNDS = 3
# Each is one of ours, and a peer.
PAIRS = ((GRID, ZFP), (GRID, SZ3), (REPACK, ZFP), (REPACK, SZ3), (REPACK_ZFP, ZFP))


def flatten(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def filter_stage(name, bound):
    if name == ZFP:
        return filters.stage(hdf5plugin.Zfp(accuracy=float(bound)))
    if name == SZ3:
        return filters.stage(hdf5plugin.SZ3(absolute=float(bound)))
    places = max(0, -bound.as_tuple().exponent)
    return (filters.H5PROF_ID, 1, int(bound.scaleb(places)), places)


class Series:
    """Arrays that share a bound, as they are for h5prof and without NaN for the peers."""

    def __init__(self, setup, arrays, chunks):
        self.values = flatten(arrays)
        self.exact = filters.Workload(setup, arrays, chunks)
        self.filled = filters.Workload(setup, list(map(lossy_data.without_gaps, arrays)), chunks)
        self.programs = Programs(setup, cores=1)

    def repack(self, bound, *options):
        names = [str(index) for index in range(len(self.exact.arrays))]
        path = self.programs.folder / "repacked.h5"
        path.unlink(missing_ok=True)
        usage = self.programs.h5prof("repack", self.exact.path, path, *options, "--tolerance",
                                     ",".join(f"/{name}={bound:f}" for name in names))
        arrays = recorded.datasets(path)
        return (filters.Result(filters.stored_bytes(path), usage.seconds, np.nan),
                flatten([arrays[name] for name in names]))

    def run(self, name, share):
        """Returns the result, and the largest error as a share of the bound."""
        bound = Decimal(f"{share * (np.nanmax(self.values) - np.nanmin(self.values)):.0e}")
        is_peer = name in (ZFP, SZ3)
        if name in (REPACK, REPACK_ZFP):
            result, values = self.repack(bound, *name.split()[1:])
        else:
            pipeline = filters.Pipeline(name, (filter_stage(name, bound),), from_debian=name == ZFP)
            workload = self.filled if is_peer else self.exact
            result, read_back = workload.run(pipeline, SECONDS_PER_ROUND)
            values = np.frombuffer(read_back)
        gaps = np.isnan(self.values)
        error = np.max(np.abs(values - self.values)[~gaps]) / float(bound)
        if not is_peer and not (error <= 1 and np.isnan(values[gaps]).all()):
            raise SystemExit(f"bench/run: {name} broke its bound of {bound}, or lost a NaN")
        return result, error


def measure(setup, all_series, share):
    """Returns each contender's totals in each round, and its largest error."""
    totals, errors = defaultdict(list), defaultdict(float)
    for _ in range(min(setup.rounds, MOST_ROUNDS)):
        for name in CONTENDERS:
            results, shares = zip(*(series.run(name, share) for series in all_series))
            totals[name].append(filters.Result(sum(result.stored_bytes for result in results),
                                               sum(result.write_seconds for result in results),
                                               sum(result.read_seconds for result in results)))
            errors[name] = np.max([errors[name], *shares])
    return totals, errors


def result_cells(rounds, error, count):
    megabytes = 8 * count / 1e6
    reading = [megabytes / result.read_seconds for result in rounds]
    return [page.figure(8 * rounds[0].stored_bytes / count), f"{error:.3f}",
            page.with_spread([megabytes / result.write_seconds for result in rounds]),
            "" if np.isnan(reading[0]) else page.with_spread(reading)]


def run(setup):
    results, comparisons = [], []
    for data_set in lossy_data.data_sets(setup.public):
        all_series = [Series(setup, arrays, data_set.chunks) for arrays in data_set.series]
        count = sum(len(series.values) for series in all_series)
        leads = defaultdict(list)
        for share in data_set.shares:
            totals, errors = measure(setup, all_series, share)
            for name in CONTENDERS:
                label = [data_set.name, f"{Decimal(str(share)):f}"]
                results.append([*(label if name == CONTENDERS[0] else ["", ""]), name,
                                *result_cells(totals[name], errors[name], count)])
            for ours, peer in PAIRS:
                leads["Bytes", ours, peer].append(
                    totals[ours][0].stored_bytes / totals[peer][0].stored_bytes)
            seconds = {name: median(result.write_seconds for result in rounds)
                       for name, rounds in totals.items()}
            leads["Write speed", GRID, ZFP].append(seconds[ZFP] / seconds[GRID])
        for (quantity, ours, peer), ratios in leads.items():
            comparisons.append([data_set.name, quantity, f"{ours} / {peer}",
                                *map(page.figure, ratios)])
    return [page.table(["Data", "Bound", "Codec", "Bits a value", "Largest error", "Write, MB/s",
                        "Read, MB/s"], results, text_columns=3),
            page.table(["Data", "Measure", "Ratio", "Loose bound", "Middle", "Tight"], comparisons,
                       text_columns=3)]
