"""Relations, which predict a column's integers from earlier columns."""

import math

from .bits import as_signed, wrap
from .errors import require
from .floats import binary64, real


def read_source(stream, n, earlier):
    distance = stream.golomb(0) + 1
    require(distance <= len(earlier), "source missing")
    source = earlier[-distance]
    require(len(source.values) == n, "source of another length")
    return source


def none(_stream, n, _earlier, _mapping):
    return [0] * n


def linear(stream, n, earlier, _mapping):
    source = read_source(stream, n, earlier)
    require(not source.has_holes, "linear source has holes")
    factor = stream.signed() + 1
    shift = stream.golomb(0)
    require(shift <= 63, "linear shift too large")
    return [wrap(as_signed(k * factor) >> shift) for k in source.integers]


def rate(stream, n, earlier, mapping):
    source = read_source(stream, n, earlier)
    require(mapping is not None and mapping.w == 64, "rate column not binary64")
    require(source.column.is_float and source.column.width == 8, "rate source not binary64")
    require(n >= 2, "rate of one value")
    index = stream.golomb(0)
    require(index < len(earlier), "clock not earlier")
    clock = earlier[index]
    require(not clock.column.is_float, "clock is a float")
    require(len(clock.values) == n, "clock of another length")

    predictions = []
    for i, value in enumerate(source.values):
        j = max(i, 1)
        interval = real(clock.integers[j] - clock.integers[j - 1])
        r = (100.0 * binary64(value)) / interval if interval else math.nan
        predictions.append(mapping.inverse(r if math.isfinite(r) else 0.0))
    return predictions


RELATIONS = {"NONE": none, "LINEAR": linear, "RATE": rate}


def read_relation(stream, n, earlier, mapping):
    """The n predictions. `mapping` is None unless the column is a float."""
    kind = stream.golomb(0)
    require(kind < len(RELATIONS), "unknown relation")
    name = list(RELATIONS)[kind]
    predictions = RELATIONS[name](stream, n, earlier, mapping)
    stream.book(f"relation {name}")
    return predictions
