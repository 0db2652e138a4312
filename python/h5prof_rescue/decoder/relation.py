"""Relations, which predict a column's integers from earlier columns."""

import math
import operator

from .bits import as_signed, wrap
from .errors import require
from .floats import binary64, nearest, real, value_of


def read_source(stream, part):
    distance = stream.golomb(0) + 1
    require(distance <= len(part.earlier), "source missing")
    source = part.earlier[-distance]
    require(len(source.values) == part.whole_n, "source of another length")
    return source


def none(_stream, part, _mapping):
    return [0] * len(part.places)


def read_terms(stream, part, count):
    totals = [0] * len(part.places)
    for _ in range(count):
        source = read_source(stream, part)
        require(not source.has_holes, "linear source has holes")
        factor = stream.signed() + 1
        totals = [total + k * factor for total, k in zip(totals, part.pick(source.integers))]
    shift = stream.golomb(0)
    require(shift <= 63, "linear shift too large")
    return [wrap(as_signed(total) >> shift) for total in totals]


def linear(stream, part, _mapping):
    return read_terms(stream, part, 1)


def rate(stream, part, mapping):
    source = read_source(stream, part)
    require(part.column.is_float and part.column.width == 8, "rate column not binary64")
    require(source.column.is_float and source.column.width == 8, "rate source not binary64")
    require(len(part.places) >= 2, "rate of one value")
    index = stream.golomb(0)
    require(index < len(part.earlier), "clock not earlier")
    clock = part.earlier[index]
    require(not clock.column.is_float, "clock is a float")
    require(len(clock.values) == part.whole_n, "clock of another length")

    predictions, t = [], part.pick(clock.integers)
    for i, value in enumerate(part.pick(source.values)):
        j = max(i, 1)
        interval = real(t[j] - t[j - 1])
        r = (100.0 * binary64(value)) / interval if interval else math.nan
        predictions.append(mapping.inverse(r if math.isfinite(r) else 0.0))
    return predictions


def sum_of_terms(stream, part, _mapping):
    count = stream.golomb(0) + 2
    require(count <= 8, "too many terms")
    return read_terms(stream, part, count)


def read_operand(stream, part):
    kind = stream.golomb(0)
    require(kind <= 2, "unknown operand")
    if kind == 0:
        return [1.0] * len(part.places)
    source = read_source(stream, part)
    if source.column.is_float:
        numbers = [value_of(p, 8 * source.column.width) for p in part.pick(source.values)]
    else:
        numbers = part.pick(source.integers)
    if kind == 2:
        last, steps = {}, []
        for label, number in zip(part.labels, numbers):
            steps.append(number - last.get(label, number))
            last[label] = number
        numbers = steps
    return numbers if source.column.is_float else list(map(real, numbers))


def divide(x, y):
    """Whatever is then done to a quotient by zero, it stays infinite or NaN."""
    return x / y if y else math.nan


def formula(stream, part, mapping):
    operation = (operator.add, operator.sub, operator.mul, divide)[stream.bits(2)]
    xs, ys = read_operand(stream, part), read_operand(stream, part)
    scaling = stream.golomb(0)
    require(scaling <= 2, "unknown scaling")
    s = binary64(stream.bits(64)) if scaling else 1.0
    rounding = stream.golomb(0)
    require(rounding <= 2, "unknown rounding")

    predictions = []
    for x, y in zip(xs, ys):
        r = operation(s * x, y) if scaling == 1 else s * operation(x, y)
        if not math.isfinite(r):
            r = 0.0
        elif rounding:
            r = math.copysign(float(math.floor(r) if rounding == 1 else math.ceil(r)), r)
        predictions.append(mapping.inverse(r) if mapping else nearest(r))
    return predictions


RELATIONS = {"NONE": none, "LINEAR": linear, "RATE": rate, "SUM": sum_of_terms, "FORMULA": formula}


def read_relation(stream, part, mapping):
    """A prediction for each of the part's places. `mapping` is None unless it is of floats."""
    kind = stream.golomb(0)
    require(kind < len(RELATIONS) and stream.allows(kind > 2), "unknown relation")
    name = list(RELATIONS)[kind]
    predictions = RELATIONS[name](stream, part, mapping)
    stream.book(f"relation {name}")
    return predictions
