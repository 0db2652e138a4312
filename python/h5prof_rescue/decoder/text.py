"""Text."""

from .bits import BitStream
from .errors import require
from .sequence import read_sequence

PIECE = 65536


def read_characters(stream: BitStream, count: int) -> bytes:
    return bytes(
        member % 256
        for start in range(0, count, PIECE)
        for member in read_sequence(stream, min(PIECE, count - start))
    )


def read_strings(stream: BitStream, size: int, indices: list[int]) -> list[bytes]:
    """The values of a text column whose strings have `size` bytes."""
    m = max(indices) + 1
    require(m <= len(indices), "string index too large")
    by_position = stream.bits(1)
    stream.book("text")
    if by_position:
        characters = read_characters(stream, m * size)
        strings = [characters[index::m] for index in range(m)]
    else:
        lengths = read_sequence(stream, m)
        require(max(lengths) <= size, "string too long")
        characters, strings, start = read_characters(stream, sum(lengths)), [], 0
        for length in lengths:
            strings.append(characters[start : start + length].ljust(size, b"\0"))
            start += length
    return [strings[index] for index in indices]
