"""Series: labels, parts, and the sequences of a part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .bits import BitStream, wrap
from .errors import require
from .sequence import read_sequence


class Part(NamedTuple):
    """Some places of a column. A plain column is one part, of one series."""

    column: tuple
    earlier: list
    whole_n: int
    places: list
    labels: list  # Of the places.
    differences: int

    def pick(self, of_whole_column: list) -> list:
        return [of_whole_column[place] for place in self.places]


def read_labels(stream: BitStream, n: int, last_labels: list[int] | None) -> list[int]:
    if not stream.bits(1):
        require(last_labels is not None and len(last_labels) == n, "labels missing")
        return last_labels
    stream.book("series")
    labels, seen = read_sequence(stream, n), 0
    for label in labels:
        require(label <= seen, "label out of order")
        seen += label == seen
    return labels


def read_parts(
    stream: BitStream, column: tuple, earlier: list, labels: list[int]
) -> Iterator[Part]:
    """Yields each part when the stream has come to its values."""
    count, g = stream.number() + 1, max(labels) + 1
    require(count <= 256, "too many parts")
    stream.book("series")
    owners = read_sequence(stream, g) if count > 1 else [0] * g
    require(max(owners) < count, "series in no part")
    require(len(set(owners)) == count, "part without a series")
    for index in range(count):
        places = [place for place, label in enumerate(labels) if owners[label] == index]
        if stream.bits(1):
            places.sort(key=labels.__getitem__)
        differences = stream.golomb(0)
        require(differences <= 2, "too many differences")
        stream.book("series")
        yield Part(column, earlier, len(labels), places, [labels[p] for p in places], differences)


def read_members(stream: BitStream, labels: list[int], d: int) -> list[int]:
    seen, ages = Counter(), []
    for label in labels:
        ages.append(min(seen[label], d))
        seen[label] += 1
    sequences = [iter(read_sequence(stream, ages.count(age))) for age in range(d + 1)]
    members = [next(sequences[age]) for age in ages]
    for k in reversed(range(d)):
        last = {}
        for i, label in enumerate(labels):
            if ages[i] > k:
                members[i] = wrap(members[i] + last[label])
            last[label] = members[i]
    return members
