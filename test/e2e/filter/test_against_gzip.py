"""Both levels against shuffle+gzip, on seeded tables whose values repeat.

gzip finds repeats without knowing what a number is, so a table on which it wins by much shows a
kind of structure that the encoder's samples overlook.
"""

import h5py
import numpy as np
import pytest

from plugin_support import FILTER

# These give rare tables, whose repeats a sample easily overlooks.
HARD_SEEDS = (1489, 3196, 6820, 7260, 7590, 12527, 14405, 15117, 24546, 34552, 41871, 48188)
HARD_SEEDS += (103011, 110659, 128327, 202468, 225733)
SEEDS = (*range(600), *HARD_SEEDS)
MOST_RATIO = 1.25
# A chunk's checksum and headers decide the ratio where gzip needs only a few dozen bytes.
SPARE_BYTES = 8
ROWS = (128, 500, 2000, 8192)

VALUES = {
    "doubles": lambda random, count: random.normal(size=count),
    "floats": lambda random, count: random.normal(size=count).astype("f4"),
    "hundredths": lambda random, count: random.integers(10_000, size=count) / 100,
    "walk": lambda random, count: np.round(200 + random.normal(size=count).cumsum(), 1),
    "words": lambda random, count: random.integers(2**63, size=count),
    "counts": lambda random, count: random.integers(1000, size=count).astype("i4"),
    "states": lambda random, count: random.integers(4, size=count).astype("u1"),
    "spikes": lambda random, count: (
        random.integers(10**6, size=count) * (random.random(count) < 0.2)
    ),
    "with gaps": lambda random, count: np.where(
        random.random(count) < 0.2, np.nan, random.integers(1000, size=count) / 10
    ),
    "names": lambda random, count: np.char.mod(
        "node%d.ib0", random.integers(10**4, size=count)
    ).astype("S16"),
}


def _period(random, rows):
    """From 2 to half of the rows, with short periods as likely as long ones."""
    return int(2 * (rows / 4) ** random.random())


def cycle(random, rows):
    return np.arange(rows) % _period(random, rows)


def disturbed_cycle(random, rows):
    return np.where(random.random(rows) < 0.02, np.arange(rows), cycle(random, rows))


def cycle_that_skips(random, rows):
    return (1 + (random.random(rows) < 0.01)).cumsum() % _period(random, rows)


def slow_cycle(random, rows):
    hold = random.integers(2, 9)
    return np.repeat(cycle(random, rows // hold + 1), hold)[:rows]


def cycle_after_noise(random, rows):
    start = random.integers(rows // 2)
    return np.concatenate([rows - 1 - np.arange(start), cycle(random, rows - start)])


def cycle_before_noise(random, rows):
    return cycle_after_noise(random, rows)[::-1]


def stretches(random, rows):
    """A few stretches, each of which comes again and again, in any order."""
    length = random.integers(8, rows // 8)
    starts = length * random.integers(random.integers(2, 8), size=rows // length + 1)
    return (starts[:, None] + np.arange(length)).ravel()[:rows]


def few_values(random, rows):
    return random.integers(random.integers(2, 60), size=rows)


# Each gives, for every row, which of a column's values stands there.
ORDERS = (
    cycle,
    disturbed_cycle,
    cycle_that_skips,
    slow_cycle,
    cycle_after_noise,
    cycle_before_noise,
    stretches,
    few_values,
)


def table(seed):
    """Returns a description and a table: a plain array, or up to four columns and maybe a clock."""
    random = np.random.default_rng(seed)
    rows = random.choice(ROWS)
    columns = {}
    for index in range(random.choice([1, 1, 2, 4])):
        kind, order = random.choice(list(VALUES)), random.choice(ORDERS)
        name = f"{index}: {order.__name__} of {kind}"
        columns[name] = VALUES[kind](random, rows)[order(random, rows)]
    if random.random() < 0.3:
        columns["clock"] = 1_700_000_000 + 30 * np.arange(rows)
    description = f"seed {seed}, {rows} rows, {list(columns)}"
    if len(columns) == 1:
        return description, columns[name]
    return description, np.rec.fromarrays(list(columns.values()), names=list(columns))


def matrix(seed):
    """Returns a description and a matrix in which whole rows, or stretches across them, recur."""
    random = np.random.default_rng(seed)
    shape = random.choice([16, 40, 128, 512]), random.choice([3, 8, 16, 50, 128])
    kind, order = random.choice(list(VALUES)), random.choice([cycle, slow_cycle, few_values])
    values = VALUES[kind](random, max(shape[0], 60) * shape[1])
    if random.random() < 0.5:
        description = f"{order.__name__} of rows"
        values = values.reshape(-1, shape[1])[order(random, shape[0])]
    else:
        description = "cycle across rows"
        values = values[cycle(random, shape[0] * shape[1])].reshape(shape)
    return f"seed {seed}, {values.shape}, {description} of {kind}", values


@pytest.mark.parametrize(
    ("make", "seeds"), [(table, SEEDS), (matrix, range(300))], ids=["tables", "matrices"]
)
@pytest.mark.parametrize("level", [(0,), (0, 1)], ids=["default", "fast"])
def test_no_table_is_much_larger_than_with_gzip(level, make, seeds):
    cliffs = []
    with h5py.File("tables.h5", "w", rdcc_nbytes=0) as file:
        for seed in seeds:
            description, values = make(seed)
            one_chunk = {"data": values, "chunks": values.shape}
            ours = file.create_dataset(
                None, compression=FILTER, compression_opts=level, **one_chunk
            )
            gzip = file.create_dataset(None, compression="gzip", shuffle=True, **one_chunk)
            assert ours[...].tobytes() == values.tobytes(), description
            size, gzip_size = ours.id.get_storage_size(), gzip.id.get_storage_size()
            assert size > 0
            if size > MOST_RATIO * gzip_size + SPARE_BYTES:
                cliffs.append(f"{description}: {size} bytes against {gzip_size}")
    assert not cliffs, "\n".join(cliffs)
