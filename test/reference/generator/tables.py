"""Random tables. The members of their sequences are chosen; the raw bytes are whatever results."""

from typing import NamedTuple

from h5prof_rescue.decoder.floats import pattern

from .codes import bits, golomb, number, signed, to_bytes, with_checksum
from .dice import FLOATS, Dice
from .sequences import patches, write_tree
from .series import PREFIX, random_labels, random_owners, write_members, write_strings


class Form(NamedTuple):
    is_float: bool
    width: int
    big_endian: int
    count: int

    @property
    def is_text(self):
        return self.is_float and self.width == 1

    @property
    def has_floats(self):
        return self.is_float and self.width > 1

    @property
    def lanes(self):
        return 1 if self.is_text else self.count


def random_chunk(seed):
    dice = Dice(seed)
    dice.version = 1 + seed % 2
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
    if dice.version == 2 and dice.chance(0.15):
        return Form(True, 1, dice.getrandbits(1), dice.within(1, 40))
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
        dice.note_version_2(form.is_text)
        new_form = form[1:] != before[1:] or dice.chance(0.2)
        parts += [bits(form.is_float, 1), bits(new_form, 1)]
        if new_form:
            parts += [bits(form.width.bit_length() - 1, 2), bits(form.big_endian, 1),
                      number(form.count - 1)]

    step = block_rows or rows or 1
    for start in range(0, rows, step):
        parts += write_block(dice, forms, min(step, rows - start) * breadth)
    stream = "".join(parts)
    stream += bits(dice.getrandbits(7), 7)[:-len(stream) % 8]
    return with_checksum(bytes([16 * dice.needed_version + 1]) + to_bytes(stream))


def write_block(dice, forms, elements):
    parts, waiting, decoded, holed, labels = [], list(forms), [], set(), []
    for turn, form in enumerate(waiting):
        if dice.version == 2 and turn < len(forms) and dice.chance(0.1):
            dice.note_version_2()
            parts.append(PREFIX + "1")
            waiting.append(form)
            continue
        decoded.append(form)
        n = elements * form.lanes
        # A text column's integers must be in range, so they are chosen, and have no relation.
        most = dice.within(0, n - 1)
        indices = [dice.within(0, most) for _ in range(n)] if form.is_text else None
        if dice.version == 1 or dice.chance(0.6):
            parts += write_part(dice, decoded, holed, [0] * n, 0, indices)
        else:
            dice.note_version_2()
            is_new = len(labels) != n or dice.chance(0.3)
            labels = random_labels(dice, n) if is_new else labels
            parts += [PREFIX, "0", "1" + write_tree(dice, [labels]) if is_new else "0"]
            parts += write_parts(dice, decoded, holed, labels, indices)
        if form.is_text:
            parts.append(write_strings(dice, max(indices) + 1, form.count))
    return parts


def write_parts(dice, decoded, holed, labels, indices):
    owners = random_owners(dice, max(labels) + 1)
    parts = [number(max(owners)), write_tree(dice, [owners]) if max(owners) else ""]
    for owner in range(max(owners) + 1):
        by_series, differences = dice.getrandbits(1), dice.randrange(3)
        places = [place for place, label in enumerate(labels) if owners[label] == owner]
        places.sort(key=lambda place: labels[place] * by_series)
        parts += [bits(by_series, 1), golomb(differences, 0)]
        parts += write_part(dice, decoded, holed, [labels[place] for place in places], differences,
                            indices and [indices[place] for place in places])
    return parts


def write_part(dice, decoded, holed, labels, differences, integers):
    """Of the last column in `decoded`. Adds that column's index to `holed` if it gets holes."""
    form, n = decoded[-1], len(labels)
    if integers:
        return [golomb(0, 0), write_members(dice, integers, labels, differences)]
    if not form.is_float:
        return [write_relation(dice, decoded, n, holed),
                write_members(dice, dice.values(n), labels, differences)]

    is_widened = dice.version == 2 and form.width == 8 and dice.chance(0.25)
    kind = dice.randrange(3 + dice.version)
    dice.note_version_2(is_widened or kind == 4)
    parts = [golomb(5, 1) * is_widened, golomb(kind, 1), write_mapping(dice, kind)]
    if dice.chance(0.25):
        holed.add(len(decoded) - 1)
        positions = sorted(dice.sample(range(n), dice.within(0, n)))
        parts += ["1", write_tree(dice, patches(positions, dice.values(len(positions))))]
        labels = [labels[i] for i in sorted(set(range(n)) - set(positions))]
    else:
        parts += ["0", write_relation(dice, decoded, n, holed)]
    parts.append(write_members(dice, dice.values(len(labels)), labels, differences))
    if kind != 0:
        corrections = [dice.values(len(labels))]
        parts.append("1" + write_tree(dice, corrections) if dice.chance(0.4) else "0")
    return parts


def write_mapping(dice, kind):
    if kind == 0:
        return ""
    if kind == 4:
        return (number(dice.within(0, 2**32 - 2)) + number(dice.within(0, 2**32 - 2))
                + golomb(dice.within(0, 24), 0))
    if kind == 2:
        e = dice.choice([dice.within(-1074, 940), dice.randint(-30, 5), dice.randint(-200, -140),
                         dice.randint(60, 128)])
        return number(dice.within(0, 2**32 - 2)) + signed(e)
    return golomb(dice.within(0, 22), 2) + (number(dice.value()) if kind == 3 else "")


def write_formula(dice, distances):
    operands = [dice.randrange(3) if distances else 0 for _ in range(2)]
    scaling = dice.randrange(3)
    s = pattern(dice.choice([*FLOATS, 100.0, 0.001, dice.uniform(-9, 9)]), 64)
    return "".join([golomb(4, 0), bits(dice.getrandbits(2), 2),
                    *(golomb(kind, 0) + (golomb(dice.choice(distances), 0) if kind else "")
                      for kind in operands),
                    golomb(scaling, 0), bits(s, 64) if scaling else "",
                    golomb(dice.randrange(3), 0)])


def write_relation(dice, forms, n, holed):
    """For the last of `forms`, which are in the order of decoding."""
    index = len(forms) - 1
    peers = [i for i in range(index) if forms[i].lanes == forms[index].lanes]
    doubles = [i for i in [*peers, index] if forms[i].is_float and forms[i].width == 8]
    clocks = [i for i in peers if not forms[i].has_floats]
    sources = [i for i in peers if i not in holed]
    if dice.version == 2 and dice.chance(0.3):
        dice.note_version_2()
        if not sources or dice.chance(0.6):
            return write_formula(dice, [index - i - 1 for i in peers])
        terms = [golomb(index - i - 1, 0) + signed(dice.value())
                 for i in dice.choices(sources, k=dice.within(2, 8))]
        return "".join([golomb(3, 0), golomb(len(terms) - 2, 0), *terms,
                        golomb(dice.within(0, 63), 0)])
    if index in doubles[1:] and clocks and n >= 2 and dice.chance(0.7):
        source = dice.choice(doubles[:-1])
        return golomb(2, 0) + golomb(index - source - 1, 0) + golomb(dice.choice(clocks), 0)
    if sources and dice.chance(0.4):
        return (golomb(1, 0) + golomb(index - dice.choice(sources) - 1, 0) + signed(dice.value())
                + golomb(dice.within(0, 63), 0))
    return golomb(0, 0)
