"""Writes the codes, as strings of "0" and "1" in the order in which they are read."""

from h5prof_rescue.decoder.bits import as_signed
from h5prof_rescue.decoder.xxh32 import xxh32


def bits(value, n):
    return f"{value:0{n}b}"[::-1] if n else ""


def golomb(value, k):
    if value < 2**k:
        return "1" + bits(value, k)
    n = value.bit_length() - 1
    return "0" * (n + 1 - k) + "1" + bits(value - 2**n, n)


def number(value):
    n = value.bit_length()
    return golomb(n, 1) + (bits(value - 2**(n - 1), n - 1) if n else "")


def fold(value):
    value = as_signed(value)
    return 2 * value if value >= 0 else -2 * value - 1


def signed(value):
    return number(fold(value))


def to_bytes(stream):
    return int(stream[::-1], 2).to_bytes((len(stream) + 7) // 8, "little")


def with_checksum(data):
    return bytes(data) + xxh32(data).to_bytes(4, "little")
