"""Columns."""

from typing import NamedTuple

from .bits import wrap
from .errors import require
from .floats import reorder
from .mapping import Rank, read_mapping, widen
from .relation import read_relation
from .sequence import fill_around, read_patches, read_sequence
from .series import Part, read_labels, read_members, read_parts
from .text import read_strings

PREFIX = 0b10000  # The bits 0, 0, 0, 0, 1.


class Decoded(NamedTuple):
    """What the later columns of a block may refer to."""

    column: tuple
    has_holes: bool
    integers: list
    values: list


class Block:
    """The columns of a block, in the order in which they are decoded."""

    def __init__(self):
        self.decoded = []
        self.labels = None

    def read_column(self, stream, column, n, may_put_off):
        """Returns the column's values, or None if it is put off."""
        if stream.version == 1 or stream.peek(5) != PREFIX:
            parts = [Part(column, self.decoded, n, range(n), [0] * n, 0)]
        else:
            stream.allows(True)
            stream.bits(5)
            if stream.bits(1):
                require(may_put_off, "column put off again")
                stream.book("put off")
                return None
            self.labels = read_labels(stream, n, self.labels)
            parts = read_parts(stream, column, self.decoded, self.labels)

        has_holes, integers, values = False, [0] * n, [0] * n
        for part in parts:
            of_part = read_part(stream, part)
            has_holes |= of_part.has_holes
            for place, integer in zip(part.places, of_part.integers):
                integers[place] = integer
            for place, value in zip(part.places, of_part.values):
                values[place] = value
        if column.is_text:
            values = read_strings(stream, column.count, integers)
        self.decoded.append(Decoded(column, has_holes, integers, values))
        return values


def read_part(stream, part):
    column, n = part.column, len(part.places)
    if not column.is_float:
        integers = read_integers(stream, part, None)
        return Decoded(column, False, integers, integers)

    mapping = read_mapping(stream, 8 * column.width)
    has_holes = stream.bits(1) == 1
    stream.book("holes" if has_holes else "flags")
    if has_holes:
        holes = read_patches(stream, n)
        labels = [label for i, label in enumerate(part.labels) if i not in holes]
        integers = read_members(stream, labels, part.differences)
    else:
        holes = {}
        integers = read_integers(stream, part, mapping)

    patterns = mapping.patterns(integers)
    if not isinstance(mapping, Rank):
        has_corrections = stream.bits(1) == 1
        stream.book("corrections" if has_corrections else "flags")
        if has_corrections:
            patterns = [reorder(wrap(reorder(p, mapping.w) + c), mapping.w)
                        for p, c in zip(patterns, read_sequence(stream, len(integers)))]
    if mapping.w < 8 * column.width:
        patterns = list(map(widen, patterns))
    return Decoded(column, has_holes, integers, fill_around(holes, patterns, n))


def read_integers(stream, part, mapping):
    predictions = read_relation(stream, part, mapping)
    members = read_members(stream, part.labels, part.differences)
    return [wrap(member + p) for member, p in zip(members, predictions)]
