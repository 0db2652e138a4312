"""Codes given members as a BINS node with random parameters."""

from h5prof_rescue.decoder.bins import build_table, span
from h5prof_rescue.decoder.bits import as_signed

from .codes import bits, fold, golomb, number, signed


def bins(dice, v):
    centre = dice.choice([dice.choice(v), dice.value()])
    precision, shift = dice.within(0, 10), dice.choice([0, dice.within(0, 63)])
    # The farthest bins lie beyond 2^64, and reach a member by wrapping.
    turns = dice.within(0, 2**precision - 1) * dice.choice([0, 0, 1, -1])
    distances = [as_signed(x - centre) + turns * 2**64 for x in v]
    while len({bin_of(d, precision, shift) for d in distances}) > 1024:
        precision, shift = max(precision - 1, 0), min(shift + 1, 63)
    chosen = [bin_of(d, precision, shift) for d in distances]

    listed = set(chosen)
    reach = (65 - shift) << precision
    wanted = min(dice.within(0, 1024 if dice.chance(0.02) else 8), 2 * reach)
    while len(listed) < wanted:
        listed.add(dice.within(-reach, reach - 1))
    listed = sorted(listed)
    top = dice.within(1, 255)
    levels = [dice.within(1, top) for _ in listed]
    log = max(dice.within(5, 12) if dice.chance(0.1) else 5, (len(listed) - 1).bit_length())

    symbol_of = {b: s for s, b in enumerate(listed)}
    spans = [span(b, precision, shift) for b in chosen]
    return [signed(centre), number(precision), number(shift), number(len(listed) - 1),
            *write_levels(dice, listed, levels), bits(log - 5, 3),
            *write_symbols(dice, [symbol_of[b] for b in chosen], build_table(levels, log), log),
            *(bits(d - start, width) for d, (start, width) in zip(distances, spans))]


def bin_of(distance, precision, shift):
    steps = (distance if distance >= 0 else -1 - distance) >> shift
    doublings = max(steps.bit_length() - precision - 1, 0)
    a = (steps >> doublings) + (doublings << precision)
    return a if distance >= 0 else -1 - a


def write_levels(dice, listed, levels):
    expected = listed[0] if dice.chance(0.8) else dice.within(-2**17, listed[0])
    parts, before = [signed(expected)], 0
    for b, level in zip(listed, levels):
        k = 3 * (before + 1).bit_length() // 4
        if b == expected:
            parts.append(golomb(fold(level - before), k))
        else:
            parts += [golomb(fold(-before), k), golomb(b - expected - 1, 0), golomb(level - 1, 0)]
        expected, before = b + 1, level
    return parts


def write_symbols(dice, symbols, table, log):
    """Works backwards: just one slot of a symbol leads to any given state."""
    slots_of = {}
    for index, slot in enumerate(table):
        slots_of.setdefault(slot.symbol, []).append(index)
    states = [None] * (4 if len(symbols) >= 256 else 1)
    parts = []
    for i in reversed(range(len(symbols))):
        lane, slots = i % len(states), slots_of[symbols[i]]
        if states[lane] is None:
            states[lane] = dice.choice(slots)
            continue
        counter = states[lane] + len(table)
        while counter >= 2 * len(slots):
            counter //= 2
        index = slots[counter - len(slots)]
        parts.append(bits(states[lane] - table[index].next, table[index].count))
        states[lane] = index
    return [bits(state, log) for state in states] + parts[::-1]
