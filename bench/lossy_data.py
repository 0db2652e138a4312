"""The series of the lossy benchmark."""

from dataclasses import dataclass

import numpy as np

import filters
import recorded

RECORDED_FIELDS = {"Tasks": ("CPUTime", "CPUUtilization", "ReadMB", "WriteMB"),
                   "Network": ("InMB",)}
FIELD_POINTS = 96
FIELD_WAVES = 40


@dataclass
class DataSet:
    name: str
    series: list  # Each is a list of arrays in one unit, which share a bound.
    shares: tuple = (1e-2, 1e-3, 1e-4)  # The bounds, as shares of a series' range.
    is_profile: bool = True

    def chunks(self, array):
        return filters.equal_chunks(array) if self.is_profile else (FIELD_POINTS // 2,) * 3


def recorded_series():
    files = recorded.node_step_files(recorded.LONG_JOBS)
    for series, fields in RECORDED_FIELDS.items():
        tables = recorded.tables(files, series)
        for field in fields:
            yield [np.ascontiguousarray(table[field]) for table in tables]


def smooth_field():
    """Plane waves in random directions, the shorter ones weaker, as in a resolved flow."""
    random = np.random.default_rng(1)
    x, y, z = np.meshgrid(*[np.linspace(0, 2 * np.pi, FIELD_POINTS)] * 3, sparse=True)
    field = np.zeros((FIELD_POINTS,) * 3)
    for k in random.normal(scale=2, size=(FIELD_WAVES, 3)):
        field += np.sin(k[0] * x + k[1] * y + k[2] * z + random.uniform(0, 2 * np.pi)) / (1 + k @ k)
    return field


def data_sets(public):
    if public:
        yield DataSet("Emmy", [[matrix] for matrix in recorded.tables([public / "emmy/metrics.h5"])])
    yield DataSet("Recorded", list(recorded_series()))
    yield DataSet("3-D field", [[smooth_field()]], (1e-2, 1e-4, 1e-6), is_profile=False)


def without_gaps(array):
    """Replaces NaN by interpolation along the first axis, or by the mean in an empty column."""
    filled = array.reshape(len(array), -1).copy()
    for column in filled.T:
        gaps = np.isnan(column)
        if gaps.all():
            column[:] = np.nanmean(array)
        else:
            column[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), column[~gaps])
    return filled.reshape(array.shape)
