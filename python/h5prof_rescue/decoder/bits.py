"""Conventions: integers, bits and codes.

A 64-bit value is a Python integer from 0 to 2^64 - 1. Counts, sizes and positions do not wrap.
"""

from .errors import require


def wrap(x):
    return x & 0xFFFF_FFFF_FFFF_FFFF


def as_signed(x, width=64):
    """The low `width` bits of x, read as two's complement."""
    half = 1 << (width - 1)
    return (x + half) % (2 * half) - half


def unfold(u):
    return u // 2 if u % 2 == 0 else -((u + 1) // 2)


class BitStream:
    """Reads codes, and books their bits in `ledger`, a Counter by (column, stage)."""

    def __init__(self, data, ledger, version=1):
        self.version = version
        self.needed_version = 1
        self.data = data
        self.position = 0
        self.ledger = ledger
        self.column = None
        self.booked = 0

    def allows(self, is_of_version_2):
        """Notes a use of what version 2 added, and tells whether the chunk may have it."""
        if is_of_version_2:
            self.needed_version = 2
        return self.needed_version <= self.version

    def peek(self, n):
        """The next n bits, at most 65, with zeros past the end."""
        byte, bit = divmod(self.position, 8)
        return int.from_bytes(self.data[byte:byte + 9], "little") >> bit & ((1 << n) - 1)

    def bits(self, n):
        value = self.peek(n)
        self.position += n
        require(self.position <= 8 * len(self.data), "stream ends early")
        return value

    def golomb(self, k):
        ahead = self.peek(65 - k)
        zeros = (ahead & -ahead).bit_length() - 1 if ahead else 65 - k
        self.bits(zeros)
        require(k + zeros <= 64, "golomb code too long")
        self.bits(1)
        if zeros == 0:
            return self.bits(k)
        return (1 << (k + zeros - 1)) + self.bits(k + zeros - 1)

    def number(self):
        n = self.golomb(1)
        require(n <= 64, "number too long")
        return 0 if n == 0 else (1 << (n - 1)) + self.bits(n - 1)

    def signed(self):
        return unfold(self.number())

    def finish(self, bytes_after=0):
        """Skips the unused bits of the last byte, which just `bytes_after` bytes must follow."""
        self.bits(-self.position % 8)
        self.column = None
        self.book("padding")
        left = len(self.data) - self.position // 8
        require(left <= bytes_after, "bytes left over")
        require(left >= bytes_after, "zfp stream cut short")

    def book(self, stage):
        """Puts the bits read since the last booking down to `stage`."""
        self.ledger[self.column, stage] += self.position - self.booked
        self.booked = self.position
