#!/usr/bin/env python3
"""A second reader of journals, written from docs/formats/journal.md. It prints one as JSON.

A row is its values' bits in hex. It stops at the first record that is torn or damaged.
"""

import json
import struct
import sys
from pathlib import Path

from h5prof_rescue.decoder.xxh32 import xxh32

PREAMBLE = b"\x89h5prof jrn\n" + struct.pack("<I", 1)
STEP, ATTRIBUTE, TABLE, ROW, LOST, END = range(1, 7)
INTERIM = 0x8001
UINT64, DOUBLE, INT32, INT64, TEXT = range(1, 6)


def frame(before, kind, payload):
    """The record that follows the bytes `before`."""
    record = struct.pack("<3H", kind, len(payload), kind ^ len(payload) ^ 0xFFFF) + payload
    return record + struct.pack("<I", xxh32(record, int.from_bytes(before[-4:], "little")))


def records(data):
    """Each sound record's kind and payload, and the offset of its end."""
    if not data.startswith(PREAMBLE):
        raise ValueError("not a journal of version 1")
    start = len(PREAMBLE)
    while start + 10 <= len(data):
        kind, size = struct.unpack_from("<2H", data, start)
        payload, end = data[start + 6 : start + 6 + size], start + 10 + size
        if data[start:end] != frame(data[start - 4 : start], kind, payload):
            return
        yield kind, payload, end
        start = end


def take_text(payload):
    text, rest = payload.split(b"\0", 1)
    return text.decode(errors="surrogateescape"), rest


def read_fields(payload):
    fields, rest = {}, payload[2:]
    for _ in range(int.from_bytes(payload[:2], "little")):
        name, rest = take_text(rest)
        fields[name], rest = rest[0], rest[1:]
    return fields


def read(data):
    journal = {"lost_rows": 0, "end_time": None, "attributes": {}, "tables": {}}
    tables = []
    for kind, payload, _ in records(data):
        if kind == STEP:
            journal["start_time"], _, journal["pid"] = struct.unpack_from("<qII", payload)
            journal["file_name"] = take_text(take_text(payload[24:])[1])[0]
        elif kind in (ATTRIBUTE, INTERIM):
            name, rest = take_text(payload)
            journal["attributes"][name] = (
                take_text(rest[1:])[0]
                if rest[0] == TEXT
                else struct.unpack_from({INT32: "<i", INT64: "<q"}[rest[0]], rest, 1)[0]
            )
        elif kind == TABLE:
            path, rest = take_text(payload)
            tables.append({"fields": read_fields(rest), "rows": []})
            journal["tables"][path] = tables[-1]
        elif kind == ROW:
            row = " ".join(f"{bits:x}" for (bits,) in struct.iter_unpack("<Q", payload[12:]))
            tables[int.from_bytes(payload[:4], "little")]["rows"].append(row)
        elif kind == LOST:
            journal["lost_rows"] += struct.unpack_from("<Q", payload)[0]
        elif kind == END:
            (journal["end_time"],) = struct.unpack_from("<q", payload)
        elif kind < 0x8000:
            raise ValueError(f"a record of the unknown kind {kind}")
    return journal


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1]).read_bytes()), indent=1))
