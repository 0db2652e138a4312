"""Columns."""

from typing import NamedTuple

from .bits import wrap
from .floats import reorder
from .mapping import Rank, read_mapping
from .relation import read_relation
from .sequence import fill_around, read_patches, read_sequence


class Decoded(NamedTuple):
    """What the later columns of a block may refer to."""

    column: tuple
    has_holes: bool
    integers: list
    values: list


def read_column(stream, column, n, earlier):
    if not column.is_float:
        integers = read_integers(stream, n, earlier, None)
        return Decoded(column, False, integers, integers)

    mapping = read_mapping(stream, 8 * column.width)
    has_holes = stream.bits(1) == 1
    stream.book("holes" if has_holes else "flags")
    if has_holes:
        holes = read_patches(stream, n)
        integers = read_sequence(stream, n - len(holes))
    else:
        holes = {}
        integers = read_integers(stream, n, earlier, mapping)

    patterns = mapping.patterns(integers)
    if not isinstance(mapping, Rank):
        has_corrections = stream.bits(1) == 1
        stream.book("corrections" if has_corrections else "flags")
        if has_corrections:
            patterns = [reorder(wrap(reorder(p, mapping.w) + c), mapping.w)
                        for p, c in zip(patterns, read_sequence(stream, len(integers)))]
    return Decoded(column, has_holes, integers, fill_around(holes, patterns, n))


def read_integers(stream, n, earlier, mapping):
    predictions = read_relation(stream, n, earlier, mapping)
    return [wrap(member + p) for member, p in zip(read_sequence(stream, n), predictions)]
