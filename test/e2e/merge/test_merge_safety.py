"""A merge never loses a sample: old files, bad inputs, rivals and failing disks."""

import errno
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import (attributes, damage_chunk, input_nodes, job_nodes, listing, noisy_tasks,
                           with_fault, write_job)
from support import H5PROF, h5prof, one_line, run

MERGE = ["merge", "-j", "5", "-p", "in", "--remove"]


def start(*command):
    return subprocess.Popen([str(word) for word in command], env=support.environment(),
                            stderr=subprocess.PIPE, text=True)


def wait_for(pattern):
    deadline = time.monotonic() + 60
    while not (found := list(Path().glob(pattern))):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found[0]


def assert_a_second_run_finishes(expected):
    h5prof(*MERGE)
    assert job_nodes("job_5.h5") == expected
    assert listing() == ["in", "job_5.h5"] and listing("in") == []


def test_later_steps_extend_the_job_file():
    expected = input_nodes(write_job("in", 5, steps=["1"]))
    h5prof(*MERGE)
    os.chmod("job_5.h5", 0o640)
    expected |= input_nodes(write_job("in", 5, steps=["0", "batch"], seed=1))
    expected |= input_nodes(write_job("in", 5, steps=["1"], nodes=["n0"], seed=2))
    assert_a_second_run_finishes(expected)
    assert os.stat("job_5.h5").st_mode & 0o777 == 0o640
    assert h5prof(*MERGE).stderr == ""


def test_identical_tables_count_as_merged():
    expected = input_nodes(write_job("in", 5))
    h5prof(*MERGE[:-1])
    assert_a_second_run_finishes(expected)


def test_a_job_is_known_by_its_attribute_or_else_its_name():
    support.write_job_file("job_5.h5", {"7": {"old": {"Tasks/0": noisy_tasks(30, 1)}}})
    write_job("in", 5, nodes=["n1"])
    h5prof(*MERGE)
    os.rename("job_5.h5", "job_6.h5")
    write_job("in", 5, nodes=["n2"])
    assert h5prof(*MERGE, "-o", "job_6.h5").stderr == ""
    assert list(job_nodes("job_6.h5")) == [("0", "n1"), ("0", "n2"), ("7", "old")]


def test_a_requeued_job_leaves_each_earlier_run_in_a_backup():
    runs = []
    for attempt in range(3):
        runs.append(input_nodes(write_job("in", 5, seed=attempt)))
        result = h5prof(*MERGE)
        assert attempt == 0 or f"job_5.bak{attempt}.h5" in one_line(result)
    assert [job_nodes(f"job_5{name}.h5") for name in (".bak1", ".bak2", "")] == runs


@pytest.mark.parametrize("change", ["one bit", "attribute", "table fewer", "row fewer"])
def test_the_least_difference_calls_for_a_backup(change):
    path, = write_job("in", 5, nodes=["n1"])
    h5prof(*MERGE[:-1])
    before = Path("job_5.h5").read_bytes()
    with h5py.File(path, "r+") as file:
        node = file["n1"]
        if change == "one bit":
            node["Tasks/1"][49, "CPUTime"] = -0.0
        elif change == "attribute":
            node.attrs["Node Index"] += 1
        elif change == "table fewer":
            del node["Network"]
        else:
            node["Network"].resize((49,))
    expected = input_nodes([path])
    h5prof(*MERGE)
    assert Path("job_5.bak1.h5").read_bytes() == before and job_nodes("job_5.h5") == expected


def test_an_input_rewritten_during_the_merge_is_kept():
    first_run = input_nodes(write_job("in", 5))
    # Held up between renaming the job file and removing the inputs.
    merge = start(*with_fault("fsync:delay_exit=1500000:when=2"), H5PROF, *MERGE)
    wait_for("job_5.h5")
    second_run = input_nodes(write_job("in", 5, nodes=["n1"], seed=1))
    assert "5_0_n1.h5: changed during the merge" in merge.communicate()[1]
    assert listing("in") == ["5_0_n1.h5"]
    h5prof(*MERGE)
    assert job_nodes("job_5.bak1.h5") == first_run
    assert job_nodes("job_5.h5") == first_run | second_run


def test_an_unreadable_rewrite_leaves_the_merged_version():
    expected = input_nodes(write_job("in", 5))
    h5prof(*MERGE[:-1])
    os.truncate("in/5_0_n1.h5", 96)
    h5prof(*MERGE, status=3)
    assert job_nodes("job_5.h5") == expected and listing() == ["in", "job_5.h5"]


def add_note(path, place):
    with h5py.File(path, "r+") as file:
        file[place] = [1, 2, 3]


@pytest.mark.parametrize("place", ["/notes", "/Steps/1/notes"])
def test_what_a_user_added_to_the_job_file_is_kept(place):
    expected = input_nodes(write_job("in", 5, steps=["1"]))
    h5prof(*MERGE)
    add_note("job_5.h5", place)
    before = Path("job_5.h5").read_bytes()
    expected |= input_nodes(write_job("in", 5))
    assert "note" in one_line(h5prof(*MERGE))
    assert Path("job_5.bak1.h5").read_bytes() == before and job_nodes("job_5.h5") == expected


NOTES = {"note": "mine", "größe": np.arange(6.0).reshape(2, 3), "words": ["a", "bc"],
         "nothing": h5py.Empty("f")}


@pytest.mark.parametrize("first", [MERGE, MERGE[:-1]], ids=["inputs gone", "inputs merged again"])
def test_attributes_that_a_user_added_are_carried_over(first):
    write_job("in", 5, steps=["1"])
    h5prof(*first)
    node = "Steps/1/Nodes/n1"
    places = ["/", "Steps", "Steps/1", "Steps/1/Nodes", node, f"{node}/Tasks", f"{node}/Tasks/1"]
    with h5py.File("job_5.h5", "r+") as file:
        for place in places:
            file[place].attrs.update(NOTES)
        expected = [attributes(file[place]) for place in places]
    write_job("in", 5)
    assert h5prof(*MERGE).stderr == "" and listing() == ["in", "job_5.h5"]
    expected[0]["Number of Steps"] = (np.dtype("<i4"), (1,), [2])
    with h5py.File("job_5.h5") as file:
        assert [attributes(file[place]) for place in places] == expected


@pytest.mark.parametrize("place", ["/", "Steps/0/Nodes/n1"])
def test_an_attribute_that_cannot_be_carried_over_calls_for_a_backup(place):
    write_job("in", 5)
    h5prof(*MERGE[:-1])
    with h5py.File("job_5.h5", "r+") as file:
        file[place].attrs["link"] = file["Steps"].ref
    assert "job_5.bak1.h5" in one_line(h5prof(*MERGE))


def test_attributes_on_an_inputs_root_go_to_the_job_files():
    for path in write_job("in", 5):
        with h5py.File(path, "r+") as file:
            file.attrs.update({"site": "here", "rack": path.stem, "Job Id": 77})
    h5prof(*MERGE[:-1])
    assert h5prof(*MERGE).stderr == "" and listing("in") == []
    with h5py.File("job_5.h5") as file:
        assert dict(file.attrs) == {
            "Job Id": 5, "Number of Steps": 1, "site": "here", "rack": "5_0_n1",
            "rack (step 0, n2)": "5_0_n2", "Job Id (step 0, n1)": 77, "Job Id (step 0, n2)": 77}


@pytest.mark.parametrize("codec", ["prof", "gzip"])
def test_a_tables_fill_value_is_carried_over(codec):
    path, _ = write_job("in", 5)
    fills = {f"Tasks/{task}": np.zeros((), support.TASKS) for task in range(6)}
    with h5py.File(path, "r+") as file:
        for task in range(2, 6):
            fills[f"Tasks/{task}"]["ReadMB"] = -task if task < 4 else 0
            file["n1"].create_dataset(f"Tasks/{task}", data=noisy_tasks(50, task), chunks=(10,),
                                      fillvalue=fills[f"Tasks/{task}"] if task < 4 else None)
    for steps in (["1"], ["2"]):
        write_job("in", 5, steps=steps)
        h5prof(*MERGE, "--codec", codec)
        with h5py.File("job_5.h5") as file:
            assert {name: file["Steps/0/Nodes/n1"][name].fillvalue for name in fills} == fills


def test_a_backup_is_never_taken_for_the_job_file():
    write_job("in", 5, steps=["1"])
    h5prof(*MERGE)
    os.rename("job_5.h5", "job_5.bak1.h5")
    shutil.copyfile("job_5.bak1.h5", "in/job_5.bak1.h5")
    before = Path("job_5.bak1.h5").read_bytes()
    assert "found no node-step files" in one_line(h5prof(*MERGE, status=1))
    expected = input_nodes(write_job("in", 5))
    h5prof(*MERGE)
    assert job_nodes("job_5.h5") == expected and Path("job_5.bak1.h5").read_bytes() == before
    assert listing("in") == ["job_5.bak1.h5"]


def write_series(node, numbers):
    table = support.make_table(support.ENERGY, 1)
    return support.write_node_step("in", 5, 0, node, {f"S{number}": table for number in numbers})


def test_a_job_file_never_holds_more_series_than_can_be_read():
    write_series("n1", range(1024))
    alone = write_series("n2", range(1025))
    assert "limit of 1024 series; left out" in one_line(h5prof(*MERGE, status=3))
    alone.unlink()
    before = Path("job_5.h5").read_bytes()
    together = write_series("n0", [1024])
    assert "limit of 1024 series" in one_line(h5prof(*MERGE, status=1))
    assert together.exists() and Path("job_5.h5").read_bytes() == before
    h5prof("info", "job_5.h5")


def test_nor_more_fields_in_a_series():
    for node in "ab":
        fields = support.ENERGY.descr + [(f"{node}{number}", "<u8") for number in range(600)]
        support.write_node_step("in", 5, 0, node, {"Energy": support.make_table(fields, 1)})
    assert "limit of 1024 fields" in one_line(h5prof(*MERGE, status=1))
    assert listing() == ["in"] and len(listing("in")) == 2


def test_a_damaged_job_file_is_kept_and_its_sound_nodes_carried_over():
    expected = input_nodes(write_job("in", 5, steps=["1"])[1:])
    h5prof(*MERGE)
    damage_chunk("job_5.h5", "Steps/1/Nodes/n1/Tasks/1")
    before = Path("job_5.h5").read_bytes()
    expected |= input_nodes(write_job("in", 5))
    assert "checksum" in h5prof(*MERGE, status=3).stderr
    assert Path("job_5.bak1.h5").read_bytes() == before and job_nodes("job_5.h5") == expected


def test_bad_inputs_among_good_ones_are_named_and_kept():
    expected = input_nodes(write_job("in", 5, nodes=["a", "z"]))
    cut, late, short = write_job("in", 5, nodes=["cut", "late", "short"], rows=20000)
    os.truncate(cut, cut.stat().st_size // 2)
    damage_chunk(late, "late/Tasks/1")  # After the writer has stored much of the node.
    with h5py.File(short, "r+") as file:
        file["short/Tasks/1"].resize((20500,))
    damage_chunk(*write_job("in", 5, steps=["1"], nodes=["alone"], rows=20000), "alone/Tasks/1")
    Path("in/5_0_empty.h5").touch()
    Path("in/5_0_text.h5").write_text("not HDF5")
    os.mkdir("in/5_0_folder.h5")
    os.mkfifo("in/5_0_pipe.h5")
    os.symlink("nowhere", "in/5_0_dangling.h5")
    with h5py.File("in/5_0_foreign.h5", "w") as file:
        file["matrix"] = np.eye(3)
    with h5py.File(write_job("in", 5, nodes=["linked"])[0], "r+") as file:
        file["linked/Energy"] = h5py.ExternalLink("5_0_a.h5", "a/Network")
    support.write_node_step("in", 5, 0, "numbers", {"Energy": np.arange(30)})
    bad = sorted(set(listing("in")) - {"5_0_a.h5", "5_0_z.h5"})

    lines = h5prof(*MERGE, status=3).stderr.splitlines()
    assert sorted(line.split(": ")[1] for line in lines) == [f"in/{name}" for name in bad]
    assert listing("in") == bad and job_nodes("job_5.h5") == expected


def test_a_file_that_is_still_open_waits_for_the_next_merge():
    done, running = write_job("in", 5)
    expected = input_nodes([done, running])
    script = "import h5py, sys; f = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script, running], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as step:
        step.stdout.readline()
        assert running.name in one_line(h5prof(*MERGE, status=3))
        step.communicate(b"\n")
    assert_a_second_run_finishes(expected)


def test_a_long_step_whose_node_died():
    """Its file is large and has been flushed once, so it opens, and is stale inside."""
    _, died = write_job("in", 5, rows=15)
    script = """if True:
        import h5py, os, sys
        file = h5py.File(sys.argv[1], "r+", rdcc_nbytes=0)
        table = file["n2/Tasks/0"]
        table.resize((5000,))
        file.flush()
        table[15:] = table[0]
        os._exit(0)"""
    run(sys.executable, "-c", script, died)
    assert died.name in one_line(h5prof(*MERGE, status=3))
    assert listing("in") == [died.name] and list(job_nodes("job_5.h5")) == [("0", "n1")]


def test_two_files_for_one_node_are_not_both_removed():
    write_job("in", 5, nodes=["n1"])
    write_job("in/ann", 5, nodes=["n1"], seed=1)
    assert "same step and node" in one_line(h5prof(*MERGE, status=3))
    assert listing("in/ann") == ["5_0_n1.h5"]


@pytest.mark.parametrize("kind", ["input", "hard link", "symbolic link", "folder", "pipe"])
def test_an_unfit_output_is_refused(kind):
    inputs = write_job("in", 5)
    expected = input_nodes(inputs)
    output = inputs[1] if kind == "input" else Path("out")
    {"input": lambda: None, "hard link": lambda: os.link(inputs[1], output),
     "symbolic link": lambda: os.symlink(inputs[1], output), "folder": output.mkdir,
     "pipe": lambda: os.mkfifo(output)}[kind]()
    before = listing(), listing("in")
    assert str(output) in one_line(h5prof(*MERGE, "-o", output, status=1))
    assert (listing(), listing("in")) == before and input_nodes(inputs) == expected


@pytest.mark.parametrize("kind", ["another job", "node-step file", "text", "empty"])
def test_another_file_at_the_output_is_backed_up(kind):
    other, _ = write_job("other", 6)
    if kind == "another job":
        h5prof("merge", "-j", 6, "-p", "other", "-o", "out.h5")
    else:
        Path("out.h5").write_bytes({"text": b"notes", "empty": b""}.get(kind, other.read_bytes()))
    before = Path("out.h5").read_bytes()
    expected = input_nodes(write_job("in", 5))
    result = h5prof(*MERGE, "-o", "out.h5")
    assert job_nodes("out.h5") == expected
    if before:
        assert "out.bak1.h5" in one_line(result) and Path("out.bak1.h5").read_bytes() == before
    else:
        assert result.stderr == "" and listing() == ["in", "other", "out.h5"]


def test_merges_of_one_job_at_once():
    expected = input_nodes(write_job("in", 5, steps=["0", "1", "2"], rows=2000))
    merges = [start(H5PROF, "merge", "-j", job, "-p", "in", "--remove")
              for job in ("5.0", "5", "5.1", "5", "5.2", "5")]
    assert [(merge.communicate()[1], merge.returncode) for merge in merges] == [("", 0)] * 6
    assert job_nodes("job_5.h5") == expected
    assert listing() == ["in", "job_5.h5"] and listing("in") == []


def test_a_merge_waits_for_the_lock():
    expected = input_nodes(write_job("in", 5))
    run(*with_fault("fsync:signal=KILL"), H5PROF, *MERGE, status=-signal.SIGKILL)
    with open(wait_for(".*.lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        merge = start(H5PROF, *MERGE)
        with pytest.raises(subprocess.TimeoutExpired):
            merge.communicate(timeout=0.5)
        assert not os.path.exists("job_5.h5")
    assert merge.communicate()[1] == "" and job_nodes("job_5.h5") == expected


def test_without_locks_nothing_is_removed():
    inputs = write_job("in", 5)
    result = run(*with_fault("flock:error=ENOLCK"), H5PROF, *MERGE)
    assert "does not support locks" in one_line(result)
    assert job_nodes("job_5.h5") == input_nodes(inputs) and listing() == ["in", "job_5.h5"]


def test_a_merge_without_a_lock_does_not_undo_one_with_it():
    expected = input_nodes(write_job("in", 5, steps=["0", "1"]))
    slow = start(*with_fault("flock:error=ENOLCK", "fsync:delay_exit=1500000:when=1"), H5PROF,
                 "merge", "-j", "5.0", "-p", "in")
    wait_for(".*.tmp")
    # Whichever comes second fails.
    quick = h5prof("merge", "-j", "5.1", "-p", "in", "--remove", status=None)
    assert "wrote it meanwhile" in slow.communicate()[1] + quick.stderr
    assert_a_second_run_finishes(expected)


def test_an_output_that_is_replaced_during_the_merge_is_left_alone():
    Path("job_5.h5").write_text("notes")
    Path("newer").write_text("newer notes")
    inputs = write_job("in", 5)
    merge = start(*with_fault("pwrite64:delay_exit=1500000:when=1"), H5PROF, *MERGE)
    wait_for(".*.tmp")
    os.rename("newer", "job_5.h5")
    assert "wrote it meanwhile" in merge.communicate()[1] and merge.returncode == 1
    assert Path("job_5.h5").read_text() == "newer notes" and not os.path.exists("job_5.bak2.h5")
    assert all(path.exists() for path in inputs)


def test_without_hard_links_a_backup_is_still_made():
    Path("job_5.h5").write_text("notes")
    write_job("in", 5)
    run(*with_fault("?link,linkat:error=EPERM"), H5PROF, *MERGE)
    assert Path("job_5.bak1.h5").read_text() == "notes"


@pytest.fixture
def half_merged():
    """Gives all that job 5 holds, of which step 1 is only in its job file."""
    expected = input_nodes(write_job("in", 5, steps=["1"]))
    h5prof(*MERGE)
    return expected | input_nodes(write_job("in", 5, rows=3000, seed=1))


def assert_fails_cleanly(command, cause, expected, **options):
    before = Path("job_5.h5").read_bytes()
    line = one_line(run(*command, H5PROF, *MERGE, status=1, **options))
    assert "job_5.h5" in line and cause in line
    assert Path("job_5.h5").read_bytes() == before and listing() == ["in", "job_5.h5"]
    assert_a_second_run_finishes(expected)


@pytest.mark.parametrize("fault, cause", [
    *((f"pwrite64:error=ENOSPC:when={count}+", errno.ENOSPC) for count in (1, 2, 9, 14)),
    ("fsync:error=EIO:when=1", errno.EIO),
    ("/^rename:error=EDQUOT", errno.EDQUOT),
])
def test_a_failing_disk(half_merged, fault, cause):
    assert_fails_cleanly(with_fault(fault), os.strerror(cause), half_merged)


@pytest.mark.parametrize("count", [2, 5, 9, 14])
def test_a_write_that_is_silently_lost_is_caught(half_merged, count):
    assert_fails_cleanly(with_fault(f"pwrite64:retval=8:when={count}"), "does not read back",
                         half_merged)


def test_inputs_stay_if_the_folder_does_not_sync(half_merged):
    run(*with_fault("fsync:error=EIO:when=2+"), H5PROF, *MERGE, status=1)
    assert len(listing("in")) == 2
    assert_a_second_run_finishes(half_merged)


@pytest.mark.parametrize("limit", [0, 1000, 100_000])
def test_a_file_size_limit(half_merged, limit):
    assert_fails_cleanly(
        [], "File too large", half_merged,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))


WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def test_a_read_only_folder(half_merged):
    os.chmod(".", 0o555)
    assert "Permission denied" in one_line(run(*WITHOUT_PRIVILEGE, H5PROF, *MERGE, status=1))
    os.chmod(".", 0o755)
    os.chmod("in", 0o555)
    assert "cannot remove" in one_line(run(*WITHOUT_PRIVILEGE, H5PROF, *MERGE, status=1))
    os.chmod("in", 0o755)
    assert_a_second_run_finishes(half_merged)


def test_a_full_disk():
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or run(*private_mounts, "true", status=None).returncode:
        pytest.skip("cannot mount a small file system")
    inputs = write_job("in", 5, rows=3000)
    os.mkdir("small")
    script = 'mount -t tmpfs -o size=64k none small; "$@"; echo "status $?"; ls -A small'
    result = run(*private_mounts, "sh", "-c", script, "sh", H5PROF, *MERGE, "-o", "small/out.h5")
    assert "No space left" in one_line(result) and result.stdout == "status 1\n"
    assert all(path.exists() for path in inputs)


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_an_interrupted_merge_leaves_nothing_behind(half_merged, name):
    run(*with_fault(f"pwrite64:signal={name}:when=5"), H5PROF, *MERGE,
        status=-getattr(signal, f"SIG{name}"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert listing() == ["in", "job_5.h5"]
    assert_a_second_run_finishes(half_merged)


@pytest.mark.parametrize("writer, locking", [("h5prof", True), ("h5prof", False), ("slurm", True)])
def test_a_job_file_that_is_being_annotated_is_left_alone(writer, locking):
    if writer == "h5prof":
        write_job("in", 5, steps=["7"])
        h5prof(*MERGE)
    else:
        support.write_job_file("job_5.h5", {"7": {"old": {"Tasks/0": noisy_tasks(30, 1)}}})
    inputs = write_job("in", 5)
    with h5py.File("job_5.h5", "r+", locking=locking) as file:
        assert "open for writing" in one_line(h5prof(*MERGE, status=1))
        file.attrs["note"] = 1
    assert listing() == ["in", "job_5.h5"] and all(path.exists() for path in inputs)
    h5prof(*MERGE)
    with h5py.File("job_5.h5") as file:
        assert file.attrs["note"] == 1 and list(file["Steps"]) == ["0", "7"]


def test_a_truncated_job_file_is_damage():
    write_job("in", 5, steps=["7"])
    h5prof(*MERGE)
    os.truncate("job_5.h5", 5000)
    expected = input_nodes(write_job("in", 5))
    assert "job_5.bak1.h5" in one_line(h5prof(*MERGE, status=3))
    assert job_nodes("job_5.h5") == expected and os.path.getsize("job_5.bak1.h5") == 5000
