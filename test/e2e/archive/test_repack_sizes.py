"""repack --dry-run foretells the sizes that a repack then gives, and writes nothing."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import h5prof, one_line

UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def printed_sizes(text):
    """The bytes now and after by name, which have three digits."""
    rows = re.findall(r"^(\S.*?)  +([\d.]+) (\w+) +([\d.]+) (\w+) +\S+$", text, re.MULTILINE)
    return {
        name: pytest.approx((float(now) * UNITS[a], float(after) * UNITS[b]), rel=0.006, abs=4)
        for name, now, a, after, b in rows
    }


def stored(path, name):
    with h5py.File(path) as file:
        return file[name].id.get_storage_size()


def folder_state():
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in Path().glob("**/*")}


@pytest.fixture
def mixed():
    random = np.random.default_rng(3)
    os.mkdir("data")
    with h5py.File("data/in.h5", "w", userblock_size=1024) as file:
        file["wave"] = np.sin(np.arange(400_000) / 50).reshape(-1, 100)
        file["group/noise"] = random.random(3000)
        file.create_dataset("log", data=random.poisson(5, 9000), maxshape=(None,), compression=4)
        file.create_dataset("sparse", (10**9,), "i4", chunks=(1000,))[5000:5100] = 7
        file.create_dataset("words", data=["some text"] * 500, compression="gzip")
        file.create_dataset("references", (3,), h5py.ref_dtype)[0] = file["wave"].ref
        file["scalar"], file["again"] = 1.5, h5py.SoftLink("/wave")
    return ["/log", "/references", "/scalar", "/sparse", "/wave", "/words", "/group/noise"]


@pytest.mark.parametrize(
    "options", [[], ["--codec", "gzip"], ["--level", "fast"], ["--tolerance", "/wave=0.01"]]
)
def test_a_dry_run_foretells_each_size(mixed, options):
    before = folder_state()
    foretold = h5prof("repack", "--dry-run", "data/in.h5", *options)
    named = h5prof("repack", "--dry-run", "data/in.h5", "data/out.h5", *options)
    in_place = h5prof("repack", "--dry-run", "--in-place", "data", *options)
    assert folder_state() == before and foretold.stderr == in_place.stderr == ""
    assert named.stdout == foretold.stdout and in_place.stdout.startswith(foretold.stdout)

    done = h5prof("repack", "data/in.h5", "out.h5", *options).stdout
    sizes = printed_sizes(foretold.stdout)
    assert list(sizes) == [*mixed, "Rest of the file", "Total"]
    for name in mixed:
        assert (stored("data/in.h5", name), stored("out.h5", name)) == sizes[name], name
    old, new = os.path.getsize("data/in.h5"), os.path.getsize("out.h5")
    assert (old, new) == sizes["Total"]
    saved = re.search(r"^Would repack 1 of 1 file, and save (\d+) bytes", in_place.stdout, re.M)
    assert old - int(saved[1]) == pytest.approx(new, abs=64)

    now, after, ratio = re.fullmatch(r"Repacked (.*) to (.*), a ratio of (.*)\.\n", done).groups()
    assert (old, new) == printed_sizes(f"Done  {now} {after} -")["Done"]
    assert float(ratio) == round(old / new, 1)


def test_a_dry_run_of_a_folder_foretells_its_last_line():
    folder = support.copy_recorded("profiles", 11, 12) / "root"
    h5prof("repack", "--in-place", folder / "12_batch_node1.h5")
    before = folder_state()
    foretold = h5prof("repack", "--in-place", "--dry-run", "profiles", status=None)
    assert folder_state() == before
    done = h5prof("repack", "--in-place", "profiles", status=foretold.returncode)
    last_line = foretold.stdout.splitlines(keepends=True)[-1]
    assert last_line == done.stdout.replace("Repacked", "Would repack").replace("saved", "save")
    assert "1 already done" in last_line and foretold.stderr == done.stderr != ""
    sizes = printed_sizes(foretold.stdout)
    assert len(sizes) >= 3
    for name, size in sizes.items():
        assert (before[Path(name)][1], os.path.getsize(name)) == size


def test_a_dry_run_fails_as_the_repack_would():
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("data", (100,), "f8", chunks=(100,), compression=48371)
        data.id.write_direct_chunk((0,), b"\x11 not a chunk")
    failed = h5prof("repack", "--dry-run", "in.h5", status=1)
    assert "/data" in one_line(failed) and "damaged" in failed.stderr and failed.stdout == ""
    wrong = h5prof("repack", "--dry-run", "a.h5", "b.h5", "c.h5", status=2)
    assert "--dry-run takes one file" in one_line(wrong)


@support.unsanitized
def test_a_dry_run_does_not_hold_the_copy_in_memory():
    with h5py.File("in.h5", "w") as file:
        file["noise"] = np.random.default_rng(1).integers(2**63, size=100 << 17)
    command = support.H5PROF, "repack", "--dry-run", "in.h5", "--level", "fast"
    assert support.peak_megabytes(*command) < 60
