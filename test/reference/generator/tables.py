"""Random tables. The members of their sequences are chosen; the raw bytes are whatever results."""

from typing import NamedTuple

from .codes import bits, golomb, number, signed, to_bytes, with_checksum
from .dice import Dice
from .sequences import patches, write_tree


class Form(NamedTuple):
    is_float: bool
    width: int
    big_endian: int
    count: int


def random_chunk(seed):
    dice = Dice(seed)
    if dice.chance(0.1):  # Long enough for four states, and for loops over many values at once.
        rows, breadth, columns, most_count = dice.randint(250, 600), 1, dice.randint(1, 3), 1
    else:
        rows, columns = dice.within(0, 24), dice.within(1, 7)
        breadth, most_count = dice.choice([1, 1, 1, 2, 5]), dice.choice([1, 1, 1, 2, 4])
    forms = [random_form(dice, most_count) for _ in range(columns)]
    block_rows = dice.choice([0, 0, dice.within(rows // 4, rows)])
    zero_rows = dice.choice([0, dice.within(0, 40)]) if rows else dice.within(1, 40)
    return table_chunk(dice, rows, zero_rows, block_rows, breadth, forms)


def random_form(dice, most_count):
    is_float = dice.chance(0.55)
    width = dice.choice([4, 8, 8] if is_float else [1, 2, 4, 8, 8])
    return Form(is_float, width, dice.getrandbits(1), dice.within(1, most_count))


def table_chunk(dice, rows, zero_rows, block_rows, breadth, forms):
    size = (rows + zero_rows) * breadth * sum(form.width * form.count for form in forms)
    divisors = [s for s in range(1, 100) if size % s == 0] + [size]
    shuffle_size = dice.choice(divisors) if dice.chance(0.2) else 0
    parts = [number(field) for field in
             (shuffle_size, rows, zero_rows, block_rows, breadth - 1, len(forms) - 1)]
    for before, form in zip([Form(False, 8, 0, 1), *forms], forms):
        new_form = form[1:] != before[1:] or dice.chance(0.2)
        parts += [bits(form.is_float, 1), bits(new_form, 1)]
        if new_form:
            parts += [bits(form.width.bit_length() - 1, 2), bits(form.big_endian, 1),
                      number(form.count - 1)]

    step = block_rows or rows or 1
    for start in range(0, rows, step):
        holed = set()
        for index, form in enumerate(forms):
            n = min(step, rows - start) * breadth * form.count
            parts += write_column(dice, forms, index, n, holed)
    stream = "".join(parts)
    stream += bits(dice.getrandbits(7), 7)[:-len(stream) % 8]
    return with_checksum(b"\x11" + to_bytes(stream))


def write_column(dice, forms, index, n, holed):
    """Adds `index` to `holed` if the column gets holes."""
    def sequence():
        return write_tree(dice, [dice.values(n)])

    if not forms[index].is_float:
        return [write_relation(dice, forms, index, n, holed), sequence()]

    kind = dice.randrange(4)
    parts = [golomb(kind, 1), write_mapping(dice, kind)]
    if dice.chance(0.25):
        holed.add(index)
        positions = sorted(dice.sample(range(n), dice.within(0, n)))
        parts += ["1", write_tree(dice, patches(positions, dice.values(len(positions))))]
        n -= len(positions)
    else:
        parts += ["0", write_relation(dice, forms, index, n, holed)]
    parts.append(sequence())
    if kind != 0:
        parts.append("1" + sequence() if dice.chance(0.4) else "0")
    return parts


def write_mapping(dice, kind):
    if kind == 0:
        return ""
    if kind == 2:
        e = dice.choice([dice.within(-1074, 940), dice.randint(-30, 5), dice.randint(-200, -140),
                         dice.randint(60, 128)])
        return number(dice.within(0, 2**32 - 2)) + signed(e)
    return golomb(dice.within(0, 22), 2) + (number(dice.value()) if kind == 3 else "")


def write_relation(dice, forms, index, n, holed):
    peers = [i for i in range(index) if forms[i].count == forms[index].count]
    doubles = [i for i in [*peers, index] if forms[i].is_float and forms[i].width == 8]
    clocks = [i for i in peers if not forms[i].is_float]
    sources = [i for i in peers if i not in holed]
    if index in doubles[1:] and clocks and n >= 2 and dice.chance(0.7):
        source = dice.choice(doubles[:-1])
        return golomb(2, 0) + golomb(index - source - 1, 0) + golomb(dice.choice(clocks), 0)
    if sources and dice.chance(0.4):
        return (golomb(1, 0) + golomb(index - dice.choice(sources) - 1, 0) + signed(dice.value())
                + golomb(dice.within(0, 63), 0))
    return golomb(0, 0)
