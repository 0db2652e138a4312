"""A file that a program has open for writing is neither replaced nor removed, lock or no lock."""

import contextlib
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

import support
from merge_support import input_nodes, job_nodes, refuse_leases, write_job
from support import h5prof, one_line

WRITER = """
import sys, h5py
with h5py.File(sys.argv[1], "a") as file:
    file.flush()
    print("open", flush=True)
    sys.stdin.read()
    file.attrs["later"] = 7
"""


@contextlib.contextmanager
def writer(path, locking="FALSE"):
    """Holds the file open, and writes the attribute `later` when the block ends."""
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=support.environment(HDF5_USE_FILE_LOCKING=locking),
    ) as process:
        assert process.stdout.readline() == "open\n"
        yield
    assert process.returncode == 0


def has_later_write(path):
    with h5py.File(path, "r") as file:
        return file.attrs.get("later") == 7


@pytest.fixture(name="plain")
def plain_file():
    with h5py.File("plain.h5", "w") as file:
        file["values"] = np.arange(100_000)
    return "plain.h5"


@pytest.mark.parametrize("locking", ["FALSE", "TRUE"])
def test_repack_in_place_waits_for_the_writer_to_finish(plain, locking):
    with writer(plain, locking):
        assert "1 in use" in h5prof("repack", "--in-place", plain).stdout
    assert "Repacked 1 of 1" in h5prof("repack", "--in-place", plain).stdout
    assert has_later_write(plain)


def test_repack_does_not_replace_an_output_that_is_being_written(plain):
    h5py.File("out.h5", "w").close()
    with writer("out.h5"):
        assert "open for writing" in one_line(h5prof("repack", plain, "out.h5", status=1))
    assert has_later_write("out.h5")


def test_merge_keeps_an_input_that_is_being_written():
    busy, idle = write_job("in/root", 7)
    merge = ("merge", "--all", "-p", "in", "--output-dir", "out", "--min-age", "0s", "--remove")
    with writer(busy):
        h5prof(*merge, status=None)
    assert has_later_write(busy) and not idle.exists()
    h5prof(*merge)
    assert has_later_write("out/root/job_7.h5") and not busy.exists()


def test_merge_does_not_replace_a_job_file_that_is_being_written():
    write_job("in/root", 7)
    h5prof("merge", "-j", 7, "-p", "in", "--remove", "--codec", "gzip")
    with h5py.File("job_7.h5") as new, h5py.File("old.h5", "w") as old:
        # HDF5 marks a file of the new format as open, which would give the writer away.
        new.copy("Steps", old)
        old.attrs.update(new.attrs)
    os.replace("old.h5", "job_7.h5")
    inputs = write_job("in/root", 7, steps=["1"])
    with writer("job_7.h5"):
        result = h5prof("merge", "-j", 7, "-p", "in", "--remove", status=1)
    assert "open for writing" in one_line(result)
    assert has_later_write("job_7.h5") and all(path.exists() for path in inputs)


def test_a_reader_does_not_count_as_a_writer():
    inputs = write_job("in/root", 7)
    wanted = input_nodes(inputs)
    with inputs[0].open("rb"):
        h5prof("merge", "-j", 7, "-p", "in", "--remove")
    assert job_nodes("job_7.h5") == wanted and not inputs[0].exists()


def test_without_leases_the_lock_still_tells(plain):
    command = ("repack", "--in-place", plain)
    with writer(plain, "TRUE"):
        assert "1 in use" in h5prof(*command, preexec_fn=refuse_leases).stdout
    assert "Repacked 1 of 1" in h5prof(*command, preexec_fn=refuse_leases).stdout
