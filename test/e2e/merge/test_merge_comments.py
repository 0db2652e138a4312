"""HDF5's comments, which are not attributes, survive a merge and count in verify --against."""

import h5py
import pytest

from merge_support import write_job
from support import h5prof, one_line

NODE = "Steps/0/Nodes/n1"
PLACES = [".", "n1", "n1/Tasks", "n1/Tasks/1", "n1/Network"]


def set_comments(path, comments):
    with h5py.File(path, "a") as file:
        for place, text in comments.items():
            file.id.set_comment(place.encode(), text.encode())


def comments_of(path, places):
    with h5py.File(path, "r") as file:
        return {place: file.id.get_comment(place.encode()).decode() for place in places}


def in_job_file(place):
    return place.replace("n1", NODE)


def merge(*options):
    assert h5prof("merge", "-j", 7, "-p", "in", *options).stderr == ""


def test_the_comments_of_an_input_outlive_it():
    first, second = write_job("in/root", 7)
    set_comments(first, {place: f"über {place}" for place in PLACES})
    set_comments(second, {".": "another root"})
    merge()
    h5prof("verify", "job_7.h5", "--against", "in")
    merge("--remove")
    wanted = {in_job_file(place): f"über {place}" for place in PLACES}
    assert not first.exists() and comments_of("job_7.h5", wanted) == wanted
    with h5py.File("job_7.h5", "r") as file:
        assert file.attrs["Comment (step 0, n2)"] == b"another root"


@pytest.mark.parametrize("options", [(), ("--remove",)], ids=["inputs-kept", "inputs-removed"])
def test_a_job_file_keeps_its_comments_when_it_is_extended(options):
    write_job("in/root", 7)
    merge(*options)
    places = ["Steps", "Steps/0", "Steps/0/Nodes", *map(in_job_file, PLACES)]
    wanted = {place: f"about {place}" for place in places}
    set_comments("job_7.h5", wanted)
    write_job("in/root", 7, steps=["1"])
    merge(*options)
    assert comments_of("job_7.h5", wanted) == wanted


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("merged", ["", "another"], ids=["lost", "changed"])
def test_verify_compares_comments(place, merged):
    first, _ = write_job("in/root", 7)
    set_comments(first, {place: merged})
    merge()
    h5prof("repack", first, "copy.h5")
    set_comments(first, {place: "fan failed at noon"})
    for copy in "job_7.h5", "copy.h5":
        assert "the comment" in one_line(h5prof("verify", copy, "--against", first, status=1))
