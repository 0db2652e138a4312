"""Bins: symbols that are coded with tANS, and plain offsets."""

from typing import NamedTuple

from .bits import unfold
from .errors import require


class Slot(NamedTuple):
    symbol: int
    count: int
    next: int


def read_bins(stream, n):
    centre = stream.signed()
    precision = stream.number()
    require(precision <= 10, "bins precision too large")
    shift = stream.number()
    require(shift <= 63, "bins shift too large")
    symbols = stream.number() + 1
    require(symbols <= 1024, "too many symbols")
    bins, levels = read_levels(stream, symbols)
    spans = [span(b, precision, shift) for b in bins]
    log = stream.bits(3) + 5
    require(symbols <= 2**log, "more symbols than slots")
    stream.book("bin tables")

    chosen = read_symbols(stream, n, build_table(levels, log), log)
    stream.book("bin symbols")
    members = [centre + start + stream.bits(width) for start, width in (spans[s] for s in chosen)]
    stream.book("bin offsets")
    return members


def read_levels(stream, symbols):
    bins, levels = [], []
    b, level = stream.signed(), 0
    require(-2**17 <= b <= 2**17, "first bin out of range")
    for _ in range(symbols):
        level += unfold(stream.golomb(3 * (level + 1).bit_length() // 4))
        if level == 0:
            b += 1 + stream.golomb(0)
            level = stream.golomb(0) + 1
        require(1 <= level <= 255, "level out of range")
        bins.append(b)
        levels.append(level)
        b += 1
    return bins, levels


def span(b, precision, shift):
    """The start and the width of the bin b."""
    a = b if b >= 0 else -1 - b
    doublings = max(a // 2**precision - 1, 0)
    width = doublings + shift
    require(width <= 63, "bin too wide")
    low = (a - doublings * 2**precision) << width
    return (low if b >= 0 else -low - (1 << width)), width


def build_table(levels, log):
    size = 2**log
    masses = [level * (3 * level - 1) // 2 for level in levels]
    total_mass = sum(masses)
    stride = size * 633 // 1024 | 1

    symbols, counters = [None] * size, []
    start = mass_so_far = 0
    for s, mass in enumerate(masses):
        mass_so_far += mass
        end = s + 1 + mass_so_far * (size - len(levels)) // total_mass
        for i in range(start, end):
            symbols[i * stride % size] = s
        counters.append(end - start)
        start = end

    table = []
    for s in symbols:
        count = log + 1 - counters[s].bit_length()
        table.append(Slot(s, count, (counters[s] << count) - size))
        counters[s] += 1
    return table


def read_symbols(stream, n, table, log):
    lanes = 4 if n >= 256 else 1
    states = [stream.bits(log) for _ in range(lanes)]
    symbols = []
    for i in range(n):
        slot = table[states[i % lanes]]
        symbols.append(slot.symbol)
        if i + lanes < n:
            states[i % lanes] = slot.next + stream.bits(slot.count)
    return symbols
