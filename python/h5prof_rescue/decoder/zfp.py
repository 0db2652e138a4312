"""zfp arrays: the header and the patches. The stream after them takes libzfp."""

import math

from .errors import check_size, require
from .sequence import read_patches


def check_zfp_array(stream, size):
    width = 4 if stream.bits(1) else 8
    stream.bits(1)  # big_endian
    rank = stream.bits(2) + 1
    dimensions = [stream.number() + 1 for _ in range(rank)]
    require(math.prod((d + 3) // 4 * 4 for d in dimensions) <= 2**27, "zfp array too large")
    require(-1074 <= stream.signed() <= 1023, "zfp exponent out of range")
    stream.bits(1)  # clamps
    stream_size = stream.number()
    stream.bits(32)  # checksum
    stream.book("header")

    floats = math.prod(dimensions)
    check_size(floats * width, size)
    for start in range(0, floats, 65536):
        read_patches(stream, min(65536, floats - start))
    stream.finish(stream_size)
    stream.ledger[None, "zfp stream"] += 8 * stream_size
