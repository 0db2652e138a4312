"""Chunks."""

from collections import Counter

from .bits import BitStream
from .errors import NeedsZfp, Newer, WrongChecksum, check_size, require
from .table import read_table
from .xxh32 import xxh32
from .zfp import check_zfp_array

STORED, TABLE, ZFP = range(3)


def decode(chunk, size=None, ledger=None):
    """The raw bytes of a chunk, or a ChunkError.

    If `size` is given, a chunk of another raw size is refused before it is decoded. If `ledger` is,
    each bit of the chunk is added to that Counter under its (column, stage).
    """
    ledger = Counter() if ledger is None else ledger
    require(len(chunk) >= 6, "chunk too short")
    if xxh32(chunk[:-4]) != int.from_bytes(chunk[-4:], "little"):
        raise WrongChecksum()
    version, method = divmod(chunk[0], 16)
    if version > 2:
        raise Newer(version)
    require(version >= 1, "version zero")
    require(method <= ZFP, "unknown method")
    require(version == 1 or method == TABLE, "version needlessly high")
    ledger[None, "version and checksum"] += 40

    body = chunk[1:-4]
    if method == STORED:
        check_size(len(body), size)
        ledger[None, "stored"] += 8 * len(body)
        return body
    if method == TABLE:
        stream = BitStream(body, ledger, version)
        raw = read_table(stream, size)
        require(stream.needed_version == version, "version needlessly high")
        return raw
    check_zfp_array(BitStream(body, ledger), size)
    raise NeedsZfp()
