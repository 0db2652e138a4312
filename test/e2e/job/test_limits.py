"""Files that claim too much, or lead elsewhere, are refused cheaply (docs/reference/limits.md)."""

import os
import resource
import zlib

import h5py
import numpy as np
import pytest

from support import ENERGY, SANITIZED, h5prof, make_table, memory_cap, one_line, write_job_file

NODE = "Steps/0/Nodes/n"
TABLE = f"{NODE}/Energy"
TIMES = ENERGY.descr[:2]
COMMANDS = ["extract j.h5 -s Energy -o out", "extract j.h5 -s Energy --totals -o out", "info j.h5",
            "item j.h5 -s Energy -d Power -o out", "report j.h5 -o out", "verify j.h5"]


def table(**options):
    return lambda file: file.create_dataset(TABLE, **{"dtype": ENERGY} | options)


def link(path, target):
    def make(file):
        file.pop(path, None)
        file[path] = file[target] if isinstance(target, str) else target
    return make


def sparse_table(file):
    table(shape=(2**32,), maxshape=(None,), chunks=(10,), compression="gzip")(file)[-1] = (1, 1, 1)


def virtual_table(file):
    layout = h5py.VirtualLayout((5,), ENERGY)
    layout[:] = h5py.VirtualSource("pipe", "table", (5,))
    file.create_virtual_dataset(TABLE, layout)


def inflating_chunk(file):
    rows = table(shape=(10,), chunks=(10,), compression="gzip")(file)
    rows.id.write_direct_chunk((0,), zlib.compress(bytes(1 << 20)))


def numbered_fields(count):
    return TIMES + [(f"f{i}", "<u8") for i in range(count - 3)] + [("Power", "<u8")]


# Nothing ever writes to the pipe, so a tool that followed a link to it would hang.
FAULTS = {
    "2^60 rows": (table(shape=(2**60,), chunks=(10,)), "rows; the limit is 4294967296"),
    "no chunk": (table(shape=(5000,), chunks=(10,)), "is missing"),
    "only the last chunk": (sparse_table, "rows that are not stored"),
    "no storage": (table(shape=(2**32,)), "rows that are not stored"),
    "chunk": (table(shape=(1,), maxshape=(None,), chunks=(2**27,)), "the limit is 64 MiB"),
    "inflation": (inflating_chunk, "chunk is damaged"),
    "row": (table(shape=(1,), dtype=TIMES + [("Power", "S1000000")]), "the limit is 65536"),
    "fields": (table(shape=(1,), dtype=numbered_fields(1025)), "1025 fields; the limit is 1024"),
    "strings": (table(shape=(1,), dtype=TIMES + [("Power", h5py.string_dtype())]), "variable"),
    "rank": (table(shape=(2, 2)), "not a one-dimensional table"),
    "name": (lambda file: file.create_group(NODE + "n" * 255), "limit of 255 bytes"),
    "cycle in a node": (link(TABLE, NODE), "cycle"),
    "cycle to the root": (link("Steps/0/Nodes/m", "/"), "cycle"),
    "cycle of steps": (link("Steps/1", "Steps"), "cycle"),
    "soft cycle": (link(TABLE, h5py.SoftLink("/" + TABLE)), "is a soft link"),
    "virtual": (virtual_table, "lies in other files"),
    "external storage": (table(shape=(5,), external=[("pipe", 0, 120)]), "lies in other files"),
    **{f"external {path}": (link(path, h5py.ExternalLink("pipe", "/")), "link to another file")
       for path in ("Steps", "Steps/0", "Steps/0/Nodes", NODE, TABLE, f"{TABLE}/0")},
}


def make_job(change):
    with h5py.File(write_job_file("j.h5", {"0": {"n": {}}}), "r+", libver="latest") as file:
        change(file)
    os.mkfifo("pipe")


def refusal(command):
    def limit():
        if not SANITIZED:
            memory_cap(1024)()
            resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

    result = h5prof(*command.split(), status=1, timeout=60, preexec_fn=limit)
    assert not result.stdout and sorted(os.listdir()) == ["j.h5", "pipe"]
    return one_line(result)


@pytest.mark.parametrize("fault", FAULTS)
def test_refusal(fault):
    change, cause = FAULTS[fault]
    make_job(change)
    for command in COMMANDS:
        line = refusal(command)
        assert line.startswith("h5prof: j.h5: ") and cause in line, command


def test_too_many_tables():
    make_job(lambda file: crowd(file.create_group(TABLE), 65_537))
    for command in COMMANDS:
        assert "more than the limit of 65536 members" in refusal(command), command


def crowd(group, count):
    """Gives the group `count` members, all of them names of one table."""
    group["0"] = make_table(ENERGY, 1)
    for number in range(1, count):
        group.id.links.create_hard(b"%d" % number, group.id, b"0")


def test_too_many_series():
    def fill(file):
        for number in range(1100):
            node = file.require_group(f"Steps/0/Nodes/n{number // 550}")
            node[f"Series{number}"] = make_table(ENERGY, 1)

    make_job(fill)
    for command in "info j.h5", "verify j.h5":
        assert "more than the limit of 1024 series" in refusal(command), command


@pytest.mark.parametrize("group", ["Steps", "Steps/0/Nodes"])
def test_too_many_steps_or_nodes(group):
    def fill(file):
        del file[group]
        crowd(file.create_group(group), 500_001)

    make_job(fill)
    for command in COMMANDS:
        assert "more than the limit of 500000 members" in refusal(command), command


def test_the_limits_themselves_are_read():
    widest = make_table(numbered_fields(1024), 3, Power=7)
    make_job(table(data=widest, dtype=widest.dtype, maxshape=(None,), compression="gzip",
                   chunks=((64 << 20) // widest.itemsize,)))
    text = h5prof("extract", "j.h5", "-s", "Energy", preexec_fn=memory_cap(1024)).stdout
    assert np.loadtxt(text.splitlines()[1:], delimiter=",", usecols=1025).tolist() == [7] * 3
