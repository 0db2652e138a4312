"""Mappings, which turn integers into the patterns of w-bit floats."""

import math

from .errors import require
from .floats import nearest, pattern, real, reorder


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


MAPPINGS = {"RANK": Rank, "DECIMAL": Decimal, "STEP": Step, "TOTAL": Total}


def read_mapping(stream, w):
    kind = stream.golomb(1)
    require(kind < len(MAPPINGS), "unknown mapping")
    name = list(MAPPINGS)[kind]
    mapping = MAPPINGS[name](stream, w)
    stream.book(f"mapping {name}")
    return mapping
