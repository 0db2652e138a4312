"""Conventions: floating point. A Python float is a binary64; w is 32 or 64."""

import math
import struct

from .bits import as_signed, wrap


def pattern(x, w):
    try:
        packed = struct.pack("<f" if w == 32 else "<d", x)
    except OverflowError:
        packed = struct.pack("<f", math.copysign(math.inf, x))
    return wrap(int.from_bytes(packed, "little", signed=True))


def binary64(p):
    """The float whose pattern is p."""
    return struct.unpack("<d", p.to_bytes(8, "little"))[0]


def value_of(p, w):
    """The float in the low w bits of p."""
    return struct.unpack("<f" if w == 32 else "<d", (p % 2**w).to_bytes(w // 8, "little"))[0]


def reorder(p, w):
    return p if as_signed(p) >= 0 else p ^ ((1 << (w - 1)) - 1)


def real(k):
    return float(as_signed(k, 52))


def nearest(x):
    return wrap(round(x)) if abs(x) < 2**51 - 1 else 0
