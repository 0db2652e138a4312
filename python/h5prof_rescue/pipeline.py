"""Reads the chunks of a dataset as they are stored, and undoes its filters without HDF5's help."""

import itertools
import math
import struct
import zlib

import h5py

from . import decoder
from .decoder.errors import check_size

DEFLATE, SHUFFLE, FLETCHER32, H5PROF = 1, 2, 3, 48371


class Refusal(Exception):
    """The one line that a command ends with."""


def filters_of(dataset):
    """(number, cd_values) of each filter, in the order in which they were applied."""
    properties = dataset.id.get_create_plist()
    filters = map(properties.get_filter, range(properties.get_nfilters()))
    return [(number, values) for number, _flags, values, _name in filters]


def all_objects(file):
    """Each object of a file once, the root too. Soft and external links are not followed."""
    names = [b"/"]
    h5py.h5o.visit(file.id, names.append)
    return (file[name] for name in names)


def is_compressed(item):
    return isinstance(item, h5py.Dataset) and H5PROF in dict(filters_of(item))


def stored_chunks(dataset):
    """(corner, mask of skipped filters, bytes) of each chunk that was ever written."""
    left = dataset.id.get_num_chunks()
    # HDF5 1.10 lists the wrong corners for some chunk indexes, so every corner is tried.
    ranges = [range(0, size, step) for size, step in zip(dataset.shape, dataset.chunks)]
    for corner in itertools.product(*ranges):
        if left == 0:
            return
        try:
            mask, data = dataset.id.read_direct_chunk(corner)
        except (OSError, RuntimeError, ValueError):
            continue
        left -= 1
        yield corner, mask, data
    if left:
        raise Refusal(f"{dataset.name}: {left} of its chunks cannot be read")


def raw_chunks(dataset, ledger=None):
    """(corner, raw bytes) of each chunk that was ever written. An edge chunk has the full size."""
    filters = filters_of(dataset)
    size = math.prod(dataset.chunks) * dataset.id.get_type().get_size()
    if dataset.dtype.hasobject:  # Variable-length data has another size in the file than h5py says.
        size = None
    for corner, mask, data in stored_chunks(dataset):
        applied = [entry for index, entry in enumerate(filters) if not mask >> index & 1]
        try:
            raw = undo(applied, data, size, ledger)
        except decoder.NeedsZfp as error:
            if ledger is None:
                raise Refusal(f"{dataset.name} at {list(corner)}: {error}") from error
            continue  # The ledger has all of its bytes.
        except (decoder.ChunkError, Refusal, zlib.error) as error:
            raise Refusal(f"{dataset.name} at {list(corner)}: {error}") from error
        yield corner, raw


def undo(filters, data, size, ledger):
    for index, (number, values) in reversed(list(enumerate(filters))):
        if number == H5PROF:
            keeps_size = all(earlier == SHUFFLE for earlier, _ in filters[:index])
            data = decoder.decode(data, size if keeps_size else None, ledger)
        elif number == SHUFFLE:
            data = unshuffle(data, values[0]) if values else data
        elif number == FLETCHER32:
            data = strip_fletcher32(data)
        elif number == DEFLATE:
            data = zlib.decompress(data)
        else:
            raise Refusal(f"filter {number} is in the pipeline too, and only HDF5 can undo it")
    check_size(len(data), size)
    return data


def unshuffle(data, element_size):
    count = len(data) // element_size
    result = bytearray(data)  # Bytes after the last whole element stay where they are.
    for j in range(element_size):
        result[j:count * element_size:element_size] = data[j * count:(j + 1) * count]
    return bytes(result)


def strip_fletcher32(data):
    body, stored = data[:-4], int.from_bytes(data[-4:], "little")
    words = [word for (word,) in struct.iter_unpack(">H", body + bytes(len(body) % 2))]
    sums = sum(itertools.accumulate(words)), sum(words)
    if any((total - half) % 65535 for total, half in zip(sums, divmod(stored, 65536))):
        raise Refusal("the chunk is damaged: its Fletcher-32 checksum is wrong")
    return body
