"""verify finds every kind of damage and difference."""

import os
import shutil

import h5py
import numpy as np
import pytest

from merge_support import damage_chunk, write_job
from support import h5prof, one_line


@pytest.fixture
def inputs():
    paths = write_job("in", 5, rows=9000)
    h5prof("merge", "-j", 5, "-p", "in")
    return paths


def test_a_sound_file_passes_quietly(inputs):
    for against in ([], ["--against", "in"], ["--against", inputs[1]], ["--against", "job_5.h5"]):
        result = h5prof("verify", "job_5.h5", *against)
        assert result.stdout == result.stderr == ""


@pytest.mark.parametrize("chunk", [0, 1])
def test_a_damaged_chunk_is_named(inputs, chunk):
    damage_chunk("job_5.h5", "Steps/0/Nodes/n2/Tasks/1", chunk)
    line = one_line(h5prof("verify", "job_5.h5", status=1))
    assert f"job_5.h5: /Steps/0/Nodes/n2/Tasks/1: row {chunk * 4500}" in line and "checksum" in line


def test_a_truncated_file_fails(inputs):
    os.truncate("job_5.h5", os.path.getsize("job_5.h5") - 1)
    assert "truncated" in one_line(h5prof("verify", "job_5.h5", status=1))


def test_a_job_file_against_inputs_that_it_does_not_hold(inputs):
    with h5py.File(inputs[1], "r+") as file:
        file["n2/Tasks/1"][8999, "RSS"] = 1
    for original in ("in", inputs[1]):
        line = one_line(h5prof("verify", "job_5.h5", "--against", original, status=1))
        assert "n2/Tasks/1[8999]: RSS differs from in/5_0_n2.h5" in line
    later, _ = write_job("later", 5, steps=["1"])
    assert "does not hold" in one_line(h5prof("verify", "job_5.h5", "--against", later, status=1))
    os.mkdir("none")
    assert "no node-step" in one_line(h5prof("verify", "job_5.h5", "--against", "none", status=1))


def test_a_damaged_original_is_told_from_a_damaged_copy(inputs):
    damage_chunk(inputs[0], "n1/Network")
    assert "in the original" in one_line(h5prof("verify", "job_5.h5", "--against", "in", status=1))


def replace(file, name, value):
    del file[name]
    file[name] = value


CHANGES = {
    "matrix[2,1]": lambda file: file["matrix"].__setitem__((2, 1), -0.0),
    "words[1]": lambda file: file["words"].__setitem__(1, "c"),
    "sparse[777777]": lambda file: file["sparse"].__setitem__(777777, 1),
    "refs[0]": lambda file: file["refs"].__setitem__(0, file["words"].ref),
    "another type": lambda file: replace(file, "g/count", np.arange(3, dtype="u8")),
    "another shape": lambda file: replace(file, "g/count", np.arange(4)),
    "'extra'": lambda file: file.create_group("g/extra"),
    "'soft'": lambda file: replace(file, "soft", h5py.SoftLink("/g")),
    "'units'": lambda file: file["g"].attrs.modify("units", 2),
    "'more'": lambda file: file["matrix"].attrs.create("more", 1),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_any_difference_fails_both_ways(cause):
    with h5py.File("a.h5", "w") as file:
        file["matrix"] = np.zeros((4, 3))
        file["words"] = ["a", "b"]
        file["g/count"] = np.arange(3)
        file["g"].attrs["units"] = 1
        file["soft"] = h5py.SoftLink("/matrix")
        file.create_dataset("sparse", (10**9,), "i4", chunks=(100,))[5] = 5
        file.create_dataset("refs", (1,), h5py.ref_dtype)[0] = file["g"].ref
    shutil.copyfile("a.h5", "b.h5")
    h5prof("verify", "a.h5", "--against", "b.h5")
    with h5py.File("b.h5", "r+") as file:
        CHANGES[cause](file)
    for one, other in (("a.h5", "b.h5"), ("b.h5", "a.h5")):
        assert cause in one_line(h5prof("verify", one, "--against", other, status=1))


@pytest.mark.parametrize("arguments, status", [("", 2), ("a b --against c", 2), ("missing", 1), (".", 1)])
def test_a_mistake_gets_one_line(arguments, status):
    one_line(h5prof("verify", *arguments.split(), status=status))


@pytest.mark.parametrize("place", ["Steps/0/Nodes/n1", "Steps/0/Nodes/n1/Tasks/1", "/"])
def test_attributes_that_a_user_added_to_the_job_file_are_no_difference(inputs, place):
    with h5py.File("job_5.h5", "r+") as file:
        file[place].attrs["note"] = "mine"
    h5prof("verify", "job_5.h5", "--against", "in")


@pytest.mark.parametrize("lost", ["site", "rack", "rack (step 0, n2)", "Job Id (step 0, n1)"])
def test_an_inputs_root_attributes_must_be_in_the_job_file(lost):
    for path in write_job("in", 5):
        with h5py.File(path, "r+") as file:
            file.attrs.update({"site": "here", "rack": path.stem, "Job Id": 77})
    h5prof("merge", "-j", 5, "-p", "in")
    h5prof("verify", "job_5.h5", "--against", "in")
    for change in (lambda root: root.create(lost, 0), lambda root: root.pop(lost)):
        with h5py.File("job_5.h5", "r+") as file:
            change(file.attrs)
        line = one_line(h5prof("verify", "job_5.h5", "--against", "in", status=1))
        assert f"lacks the attribute '{lost.split(' (')[0]}'" in line


def test_many_files_and_folders(inputs):
    os.makedirs("old/deep")
    for name in ("old/a.h5", "old/deep/b.hdf5", "named"):
        shutil.copyfile("job_5.h5", name)
    with open("old/notes.txt", "w") as notes:
        notes.write("not HDF5")
    result = h5prof("verify", "old", "in", "named")
    assert result.stderr == "" and result.stdout.endswith("): 5 sound, 0 faulty.\n")
    damage_chunk("old/a.h5", "Steps/0/Nodes/n2/Tasks/1")
    os.truncate("old/deep/b.hdf5", 5000)
    result = h5prof("verify", "old", "missing", "in", "--workers", 3, status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "missing", "old/a.h5", "old/deep/b.hdf5"]
    assert result.stdout.endswith("): 2 sound, 2 faulty.\n")
