"""A damaged job file gives the right values, or one line and no output.

H5PROF_CORRUPTIONS sets how many seeds are tried.
"""

import os
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import (NETWORK, copy_recorded, h5prof, make_table, one_line, read_tables,
                     write_node_step)

SEEDS = int(os.environ.get("H5PROF_CORRUPTIONS", 20))
COMMANDS = ["extract -s Tasks --exact -o out", "extract -s Network --totals -o out", "info",
            "item -s Tasks -d RSS -o out", "report -o out", "verify", "repack out"]


@pytest.fixture(autouse=True)
def overlook_leaks(monkeypatch):
    """libhdf5 1.10 leaks an object header whose checksum is wrong."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


def corrupt(data, seed):
    """Flips a bit, overwrites or zeroes a stretch, moves one, or cuts the end off."""
    dice = random.Random(seed)
    at = dice.randrange(len(data))
    length = min(dice.choice([1, 2, 8, 64, 512]), len(data) - at)
    source = dice.randrange(len(data) - length + 1)
    patch = [bytes([data[at] ^ 1 << dice.randrange(8)]), dice.randbytes(length), bytes(length),
             data[source:source + length], None][seed % 5]
    return data[:at] if patch is None else data[:at] + patch + data[at + len(patch):]


def outcome(command):
    """All that a command produces, or None if it refuses as it should."""
    name, *arguments = command.split()
    result = h5prof(name, "job_12.h5", *arguments, status=None, timeout=30)
    if result.returncode != 0:
        assert result.returncode == 1, (result.returncode, result.stderr)
        assert "job_12.h5" in one_line(result)
        assert not result.stdout and os.listdir() == ["job_12.h5"]
        return None
    written = None
    if "out" in arguments:
        written = Path("out").read_bytes() if name != "repack" else {
            path: rows.tobytes() for path, rows in read_tables("out").items()}
        os.remove("out")
    return result.stdout, result.stderr, written


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("intact"))
        folder = copy_recorded("profiles", 12) / "root"
        # Enough tasks for HDF5 to index their group, and enough rows for several chunks.
        task = read_tables(folder / "12_0_node1.h5")["node1/Tasks/5"]
        write_node_step(folder, 12, 1, "node1",
                        {f"Tasks/{i}": task for i in range(130)} |
                        {"Network": make_table(NETWORK, 9000, PacketsIn=np.arange(9000) ** 2 % 97)})
        h5prof("merge", "-j", 12, "-p", folder)
        shutil.rmtree("profiles")
        outcomes = {command: outcome(command) for command in COMMANDS}
        assert all(outcomes.values())
        return Path("job_12.h5").read_bytes(), outcomes


@pytest.mark.parametrize("seed", range(SEEDS))
def test_seeded_corruption(intact, seed):
    data, outcomes = intact
    Path("job_12.h5").write_bytes(corrupt(data, seed))
    for command in COMMANDS:
        assert outcome(command) in (None, outcomes[command]), command


def test_a_damaged_chunk_stops_only_what_needs_it(intact):
    data, outcomes = intact
    Path("job_12.h5").write_bytes(data)
    with h5py.File("job_12.h5") as file:
        chunk = file["Steps/0/Nodes/node1/Tasks/5"].id.get_chunk_info(0)
    at = chunk.byte_offset + chunk.size // 2
    Path("job_12.h5").write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1:])
    for command in COMMANDS:
        assert outcome(command) == (outcomes[command] if "Network" in command else None), command
