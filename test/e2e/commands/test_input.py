"""How the reading commands find their INPUT, and what they say of a wrong one."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import (ENERGY, H5PROF, KILLED_JOB, copy_recorded, environment, h5prof, make_table,
                     one_line, run, slurm_conf, write_job_file, write_node_step)


def energy(watts):
    return {"Energy": make_table(ENERGY, 1, Power=watts)}


def powers(*arguments, **options):
    """Each row's step, node and power."""
    text = h5prof("extract", "-s", "Energy", *arguments, **options).stdout
    return [" ".join(line.split(",")[i] for i in (0, 1, 4)) for line in text.splitlines()[1:]]


def refusal(*arguments):
    before = sorted(os.listdir())
    result = h5prof("extract", "-s", "Energy", "-o", "o.csv", *arguments, status=1, timeout=20)
    assert sorted(os.listdir()) == before
    return one_line(result)


@pytest.mark.parametrize("place", [".", "p", "p/ann"])
def test_a_job_is_its_job_file_and_the_files_not_yet_in_it(place):
    write_node_step("p/ann", 7, 0, "a", energy(99))
    write_node_step("p/ann", 7, 4294967292, "gpu_1.x", energy(2))
    write_node_step("p/ann", 77, 0, "b", energy(99))
    write_job_file(f"{place}/job_7.h5", {"0": {"a": energy(1)}})
    assert powers("-j", 7, "-p", "p") == ["-4 gpu_1.x 2", "0 a 1"]


def test_a_job_file_needs_no_slurm():
    write_job_file("job_7.h5", {"0": {"a": energy(1)}})
    assert powers("-j", 7) == ["0 a 1"]
    assert "no profile folder is known, so give one with -p" in refusal("-j", 8)


def test_the_folder_comes_from_slurms_configuration():
    write_node_step("p/ann", 7, "batch", "a", energy(1))
    assert powers("-j", 7, env=environment(SLURM_CONF=slurm_conf("etc", "p"))) == ["batch a 1"]


def test_two_users_jobs_are_never_mixed():
    write_node_step("p/ann", 7, 0, "a", energy(1))
    write_node_step("p/bob", 7, 0, "b", energy(2))
    assert "both ann and bob have a job 7; choose with --user" in refusal("-j", 7, "-p", "p")
    for user, watts in ("ann", 3), ("bob", 4):
        write_job_file(f"p/{user}/job_8.h5", {"0": {"a": energy(watts)}})
    assert "found both p/" in refusal("-j", 8, "-p", "p")
    assert powers("-j", 7, "-p", "p", "--user", "bob") == ["0 b 2"]
    assert powers("-j", 8, "-p", "p", "--user", "bob") == ["0 a 4"]


def test_another_jobs_file_is_not_taken_by_its_name():
    with h5py.File(write_job_file("job_7.h5", {"0": {"a": energy(1)}}), "r+") as file:
        file.attrs["Job Id"] = np.array([8], "<i4")
    assert "job_7.h5: holds job 8, not 7" in refusal("-j", 7)


@pytest.mark.parametrize("command", ["extract -s Tasks", "info"])
def test_an_unreadable_file_is_named_and_left_out(command):
    folder = copy_recorded("profiles", KILLED_JOB)
    result = h5prof(*command.split(), "-j", KILLED_JOB, "-p", folder, status=3)
    assert "11_0_node1.h5: unreadable" in one_line(result)
    (folder / "root" / "11_0_node1.h5").unlink()
    assert result.stdout == h5prof(*command.split(), "-j", KILLED_JOB, "-p", folder).stdout


def test_a_file_that_fails_only_inside_is_left_out_whole():
    write_node_step("p", 7, 0, "a", energy(1))
    path = write_node_step("p", 7, 0, "b", energy(2) | {"Tasks/0": make_table(ENERGY, 50)})
    with h5py.File(path, "r+") as file:
        file["b/Tasks/0"].id.write_direct_chunk((20,), bytes(100))
    assert powers("-j", 7, "-p", "p", status=3) == ["0 a 1"]


def test_a_file_that_is_still_open_is_left_out():
    write_node_step("p", 7, 0, "a", energy(1))
    with h5py.File(write_node_step("p", 7, 0, "b", energy(2)), "r+", locking=True):
        assert powers("-j", 7, "-p", "p", status=3) == ["0 a 1"]


def test_a_profile_folder_that_cannot_be_listed():
    write_node_step("p/ann", 7, 0, "a", energy(1))
    os.chmod("p", 0o311)
    # Without these two capabilities, root obeys permissions too.
    obey = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*obey, H5PROF, "info", "-j", 7, "-p", "p"]
    assert "Energy" in run(*command, "--user", "ann").stdout
    assert one_line(run(*command, status=1)) == "h5prof: p: Permission denied"
    os.chmod("p", 0o755)


def test_a_renamed_node_step_file_has_no_step():
    shutil.move(write_node_step(".", 7, 0, "a", energy(1)), "kept.h5")
    assert powers("kept.h5") == ["unknown a 1"]


def test_wrong_inputs_get_one_line():
    Path("text.h5").write_text("Step,Node\n" * 500)
    Path("empty.h5").touch()
    os.mkdir("folder")
    os.mkfifo("pipe.h5")
    Path("cut.h5").write_bytes(write_job_file("j.h5", {"0": {"a": energy(1)}}).read_bytes()[:3000])
    with h5py.File("other.h5", "w") as file:
        file["values"] = [1, 2]
    with h5py.File("old.h5", "w") as file:
        file.create_group("Step_0/Nodes/a/Time Series")
    for name, cause in {"text.h5": "not an HDF5 file", "empty.h5": "the file is empty",
                        "folder": "is a folder", "pipe.h5": "not a regular file",
                        "absent.h5": "No such file", "cut.h5": "unreadable (damaged or incomplete)",
                        "other.h5": "not a Slurm job file",
                        "old.h5": "has the layout of Slurm before 15.08"}.items():
        assert refusal(name).startswith(f"h5prof: {name}: {cause}")
    assert refusal("-j", 7, "-p", "absent") == "h5prof: absent: No such file or directory"
    assert "neither job_7.h5 nor node-step files in folder" in refusal("-j", 7, "-p", "folder")


def test_a_missing_filter_is_named():
    with h5py.File(write_node_step(".", 7, 0, "a", {}), "r+") as file:
        file.create_dataset("a/Energy", data=make_table(ENERGY, 500), compression="lzf")
    assert "needs HDF5 filter 32000 (lzf)" in refusal("7_0_a.h5")
