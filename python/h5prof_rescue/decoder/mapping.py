"""Mappings, which turn integers into the patterns of w-bit floats."""

import math

from .errors import require
from .floats import nearest, pattern, real, reorder, value_of


class Rank:
    def __init__(self, _stream, w):
        self.w = w

    def patterns(self, integers):
        return [reorder(k, self.w) for k in integers]

    def inverse(self, x):
        return reorder(pattern(x, self.w), self.w)


class Decimal:
    def __init__(self, stream, w):
        self.w = w
        e = stream.golomb(2)
        require(e <= 22, "decimal exponent too large")
        self.d = float(10**e)

    def patterns(self, integers):
        return [pattern(real(k) / self.d, self.w) for k in integers]

    def inverse(self, x):
        return nearest(x * self.d)


class Step:
    def __init__(self, stream, w):
        self.w = w
        m = stream.number() + 1
        require(m < 2**32, "step multiplier too large")
        e = stream.signed()
        require(-1074 <= e <= 940, "step exponent out of range")
        self.s = math.ldexp(m, e)

    def patterns(self, integers):
        return [pattern(real(k) * self.s, self.w) for k in integers]

    def inverse(self, x):
        return nearest(x / self.s)


class Total(Decimal):
    def __init__(self, stream, w):
        super().__init__(stream, w)
        self.t = stream.number()

    def patterns(self, integers):
        patterns, t = [], self.t
        for k in integers:
            patterns.append(pattern(real(t + k) / self.d - real(t) / self.d, self.w))
            t += k
        return patterns


class Fraction:
    def __init__(self, stream, w):
        self.w = w
        m, q = stream.number() + 1, stream.number() + 1
        require(max(m, q) < 2**32, "fraction too large")
        self.m, self.q, self.form = float(m), float(q), stream.golomb(0)
        require(self.form <= 24, "unknown form of fraction")

    def value(self, k):
        if self.form == 1:
            return real(k) * (self.m / self.q)
        x = (real(k) * self.m) / self.q
        if self.form == 0:
            return x
        d = float(10**(self.form - 2))
        return real(nearest(x * d)) / d

    def patterns(self, integers):
        return [pattern(self.value(k), self.w) for k in integers]

    def inverse(self, x):
        return nearest((x * self.q) / self.m)


def widen(p):
    x = value_of(p, 32)
    return 0x7FF8_0000_0000_0000 if math.isnan(x) else pattern(x, 64)


MAPPINGS = {"RANK": Rank, "DECIMAL": Decimal, "STEP": Step, "TOTAL": Total, "FRACTION": Fraction,
            "WIDENED": None}


def read_mapping(stream, w):
    """For WIDENED, the result is the mapping that follows it, whose w is then 32."""
    kind = stream.golomb(1)
    require(kind < len(MAPPINGS) and stream.allows(kind > 3), "unknown mapping")
    name = list(MAPPINGS)[kind]
    if name == "WIDENED":
        require(w == 64, "widened from the same width")
        stream.book("mapping WIDENED")
        return read_mapping(stream, 32)
    mapping = MAPPINGS[name](stream, w)
    stream.book(f"mapping {name}")
    return mapping
