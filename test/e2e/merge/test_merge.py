"""What a merge writes."""

import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import (FILTER_ID, filters_of, input_nodes, inputs_of, job_nodes, listing,
                           noisy_tasks, write_job)
from support import h5prof, one_line

LONG_JOBS = [1, 2, 3, 4, 7]
SH5UTIL_BYTES_OF_LONG_JOBS = 9_201_665


@pytest.mark.parametrize("job", [job for job in support.RECORDED_JOBS if job != support.KILLED_JOB])
def test_recorded_job_comes_back_exactly(job):
    inputs = inputs_of(support.copy_recorded("profiles", job), job)
    result = h5prof("merge", "-j", job, "-p", "profiles")
    assert result.stdout == result.stderr == ""
    assert job_nodes(f"job_{job}.h5") == input_nodes(inputs)
    assert listing() == [f"job_{job}.h5", "profiles"]
    with h5py.File(f"job_{job}.h5") as file:
        assert file.attrs["Job Id"] == [job]


@support.needs_public_data
def test_emmy_comes_back_exactly():
    folder = shutil.copytree(support.PUBLIC / "emmy" / "root", "emmy")
    h5prof("merge", "-j", 1403244, "-p", folder)
    assert job_nodes("job_1403244.h5") == input_nodes(inputs_of(folder, 1403244))


def test_long_jobs_are_32_times_smaller_than_slurms(recorded):
    h5prof("merge", "-j", ",".join(map(str, LONG_JOBS)), "-p", recorded)
    assert 32 * sum(os.path.getsize(f"job_{job}.h5") for job in LONG_JOBS) <= \
        SH5UTIL_BYTES_OF_LONG_JOBS


def test_a_job_without_samples_takes_under_7_kb_with_all_its_facts():
    folder = Path(shutil.copytree(support.SOURCE / "test/data/slurm-26.05/cgroup-v2", "profiles"))
    shutil.copy(folder / "nobody/1_batch_node1.h5", folder / "nobody/1_0_node1.h5")
    for path in folder.glob("nobody/1_*.h5"):
        with h5py.File(path, "r+") as file:
            file["node1"].clear()
    h5prof("merge", "-j", 1, "-p", folder, "--sacct-file", folder / "sacct.txt",
           env=support.environment(TZ="UTC"))
    with h5py.File("job_1.h5") as file:
        assert len(file["Steps"]) == 3
        # By default, HDF5 gives more than eight attributes an index of 2 kB.
        assert len(file.attrs) > 8 and len(file["Steps/batch/Nodes/node1"].attrs) > 8
    assert os.path.getsize("job_1.h5") < 7000


def test_killed_job_keeps_and_names_its_unreadable_file():
    inputs = inputs_of(support.copy_recorded("profiles", 11), 11)
    expected = input_nodes(path for path in inputs if path.name != "11_0_node1.h5")
    for _ in range(2):
        result = h5prof("merge", "-j", 11, "-p", "profiles", "--remove", status=3)
        assert "11_0_node1.h5" in one_line(result)
        assert listing("profiles/root") == ["11_0_node1.h5"]
        assert job_nodes("job_11.h5") == expected


@support.needs_slurm
@pytest.mark.parametrize("job", [2, 9, 12])
def test_slurms_sh5util_agrees(job):
    support.copy_recorded("profiles", job)
    support.slurm_sh5util("-S", "--user", "root", "-j", job, "-p", "profiles", "-o", "theirs.h5")
    h5prof("merge", "-j", job, "-p", "profiles", "-o", "ours.h5")
    for name in ("ours", "theirs"):
        support.slurm_sh5util("-E", "-j", job, "-i", f"{name}.h5", "-l", "Node:TimeSeries", "-s",
                              "Tasks", "-o", f"{name}.csv", plugin=True)
    assert Path("ours.csv").read_bytes() == Path("theirs.csv").read_bytes()
    h5prof("verify", "ours.h5", "--against", "theirs.h5")


def test_bytes_do_not_depend_on_the_workers():
    support.copy_recorded("profiles", 1)
    for workers in (1, 2, 7, 40):
        h5prof("merge", "-j", 1, "-p", "profiles", "--workers", workers, "-o", f"{workers}.h5")
    assert len({path.read_bytes() for path in Path().glob("*.h5")}) == 1


@pytest.mark.parametrize("rows", [0, 1, 8192, 8193, 30000])
def test_tables_are_cut_into_equal_chunks(rows):
    inputs = write_job("in", 5, nodes=["n1"], rows=rows)
    h5prof("merge", "-j", 5, "-p", "in")
    assert job_nodes("job_5.h5") == input_nodes(inputs)
    with h5py.File("job_5.h5") as file:
        table = file["Steps/0/Nodes/n1/Tasks/0"]
        pieces = max(-(-rows // 8192), 1)
        assert table.chunks == (max(-(-rows // pieces), 1),)
        assert [(stage[0], stage[2][0]) for stage in filters_of(table)] == [(FILTER_ID, 0)]


def test_each_table_has_the_filter_parameters_that_h5py_would_give_it():
    kinds = [(support.TASKS, 5)] * 3 + [
        (support.TASKS, 6), (support.NETWORK, 6), (support.FILESYSTEM, 6)]
    tables = {f"Tasks/{task}": support.make_table(*kind) for task, kind in enumerate(kinds)}
    support.write_node_step("in", 5, 0, "n", tables)
    h5prof("merge", "-j", 5, "-p", "in")
    with h5py.File("job_5.h5") as file, h5py.File("peer.h5", "w") as peer:
        for name, rows in tables.items():
            twin = peer.create_dataset(name, data=rows, chunks=rows.shape, compression=FILTER_ID)
            assert filters_of(file["Steps/0/Nodes/n"][name])[0][2:] == filters_of(twin)[0][2:]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_tables_that_only_look_like_slurms(libver):
    """Each follows a usual one, so that the short cut past libhdf5 is tempted by it."""
    usual = {"chunks": (10,), "maxshape": (None,), "compression": "gzip", "compression_opts": 0}
    variants = [{}, {"compression_opts": 9}, {"shuffle": True}, {"fletcher32": True},
                {"chunks": (7,)}, {"maxshape": (99,)},
                {"compression": None, "compression_opts": None}, {}, {}, {}]
    path = Path("5_0_n.h5")
    with h5py.File(path, "w", libver=libver) as file:
        tasks = support.write_node(file, "n", {}).create_group("Tasks")
        for index, changes in enumerate(variants):
            for copy, options in (("a", {}), ("b", changes), ("c", changes)):
                tasks.create_dataset(f"{index}{copy}", data=noisy_tasks(45, len(tasks)),
                                     **usual | options)
        tasks["7b"].attrs["note"] = 1
        tasks["8b"].id.write_direct_chunk((10,), noisy_tasks(10, 99).tobytes(), filter_mask=1)
        tasks["9b"].resize((13,))
        # Enough chunks for an index of three levels.
        tasks.create_dataset("long", data=noisy_tasks(40001, 1), **usual)
    h5prof("merge", "-j", 5, "-p", ".")
    assert job_nodes("job_5.h5") == input_nodes([path])


def test_wide_rows_stay_within_the_default_chunk_cache():
    wide = np.dtype([*support.ENERGY.descr, *((f"GPU{i}Power", "<u8") for i in range(200))])
    inputs = [support.write_node_step("in", 5, 0, "n", {"Energy": support.make_table(wide, 2000)})]
    h5prof("merge", "-j", 5, "-p", "in")
    assert job_nodes("job_5.h5") == input_nodes(inputs)
    with h5py.File("job_5.h5") as file:
        assert file["Steps/0/Nodes/n/Energy"].chunks[0] * wide.itemsize <= 1 << 20


def test_any_bits_names_and_attributes_come_back():
    rows = np.frombuffer(np.random.default_rng(1).bytes(80 * 300), support.TASKS)
    swapped = support.make_table(support.NETWORK.newbyteorder(">"), 20, InMB=0.5)
    path = support.write_node_step("in", 5, "batch", "a_b-c.d,e", {
        **{f"Tasks/{task}": rows for task in range(150)}, "Network": swapped})
    with h5py.File(path, "r+") as file:
        node = file["a_b-c.d,e"]
        node.attrs["note"] = "température"
        node["Tasks"].attrs["matrix"] = np.eye(3)
        node["Network"].attrs["units"] = ["s", "", "MiB"]
    h5prof("merge", "-j", 5, "-p", "in")
    assert job_nodes("job_5.h5") == input_nodes([path])


def test_special_steps_get_slurms_names():
    write_job("in", 5, steps=["4294967292", "batch", "10", "2"], nodes=["n1"])
    h5prof("merge", "-j", 5, "-p", "in")
    assert [step for step, _ in job_nodes("job_5.h5")] == ["-4", "10", "2", "batch"]


def test_only_the_selected_steps_are_merged_and_removed():
    write_job("in", 5, steps=["0", "1", "batch"], nodes=["n1"])
    write_job("in", 6, nodes=["n1"])
    write_job("in", 55, nodes=["n1"])
    h5prof("merge", "-j", "5.1,6,5.batch", "-p", "in", "--remove")
    assert list(job_nodes("job_5.h5")) == [("1", "n1"), ("batch", "n1")]
    assert list(job_nodes("job_6.h5")) == [("0", "n1")]
    assert listing("in") == ["55_0_n1.h5", "5_0_n1.h5"]


def test_two_users_jobs_of_one_id_are_not_mixed():
    write_job("in/ann", 5)
    inputs = write_job("in/bob", 5, nodes=["n3"])
    assert "--user" in one_line(h5prof("merge", "-j", 5, "-p", "in", status=1))
    h5prof("merge", "-j", 5, "-p", "in", "--user", "bob")
    assert job_nodes("job_5.h5") == input_nodes(inputs)


def test_the_folder_comes_from_slurms_configuration():
    inputs = write_job("in/ann", 5)
    h5prof("merge", "-j", 5, env=support.environment(SLURM_CONF=support.slurm_conf("etc", "in")))
    assert job_nodes("job_5.h5") == input_nodes(inputs)


@pytest.mark.parametrize("options, variables, expected", [
    (["--codec", "gzip"], {}, [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]),
    ([], {"H5PROF_CODEC": "gzip"}, [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]),
    (["--codec", "prof"], {"H5PROF_CODEC": "gzip"}, [FILTER_ID]),
])
def test_codec(options, variables, expected):
    inputs = write_job("in", 5, rows=9000, nodes=["n1"])
    h5prof("merge", "-j", 5, "-p", "in", *options, env=support.environment(**variables))
    assert job_nodes("job_5.h5") == input_nodes(inputs)
    with h5py.File("job_5.h5") as file:
        assert [stage[0] for stage in filters_of(file["Steps/0/Nodes/n1/Network"])] == expected


def test_dry_run_lists_and_changes_nothing():
    write_job("in", 5)
    Path("in/5_1_n1.h5").write_text("not HDF5")
    Path("job_5.h5").write_text("notes")
    result = h5prof("merge", "-j", 5, "-p", "in", "--dry-run", "--remove", status=3)
    assert result.stdout.splitlines() == [f"in/5_0_{node}.h5 -> job_5.h5, then removed"
                                          for node in ("n1", "n2")]
    assert "5_1_n1.h5" in result.stderr and "backup" in result.stderr
    assert listing() == ["in", "job_5.h5"] and len(listing("in")) == 3
    assert Path("job_5.h5").read_text() == "notes"


@pytest.mark.parametrize("arguments, status, cause", [
    ("-j 5 -p missing", 1, "missing: No such file"),
    ("-j 6 -p in", 1, "no node-step files of job 6"),
    ("-j 7 -p in", 1, "7_0_n1.h5: not an HDF5 file"),
    ("-j 5 -p in -o missing/out.h5", 1, "missing/out.h5: No such file"),
    ("-j 5", 1, "acct_gather.conf"),
    ("-p in", 2, "-j"),
    ("-j 5_1 -p in", 2, "array"),
    ("-j 5,6 -p in -o out.h5", 2, "one job"),
    ("-j 5 -p in stray", 2, "stray"),
    ("-j 5 -p in --workers 0", 2, "--workers"),
    ("-j 5 -p in --codec zip", 2, "zip"),
    ("-j 5 -p in --min-age 1h", 2, "--all"),
    ("--all -p in", 2, "--output-dir"),
    ("--all -j 5 -p in --output-dir out", 2, "-j"),
    ("--all -p in --output-dir out --min-age soon", 2, "soon"),
])
def test_a_mistake_gets_one_line_and_no_file(arguments, status, cause):
    write_job("in", 5, rows=1)
    Path("in/7_0_n1.h5").write_text("not HDF5")
    assert cause in one_line(h5prof("merge", "--remove", *arguments.split(), status=status))
    assert listing() == ["in"] and len(listing("in")) == 3


def test_a_failed_job_does_not_stop_the_next():
    write_job("in", 6)
    h5prof("merge", "-j", "5,6", "-p", "in", status=1)
    assert listing() == ["in", "job_6.h5"]


@support.unsanitized
def test_20000_files_merge_with_the_usual_descriptor_limit():
    first = support.write_node_step("in", 5, 0, "n0",
                                    {"Energy": support.make_table(support.ENERGY, 3)})
    for index in range(1, 20000):
        os.link(first, f"in/5_{index % 2}_n{index // 2}.h5")
    peak = support.peak_megabytes(
        support.H5PROF, "merge", "-j", 5, "-p", "in", "--remove", timeout=600,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert peak < 128 and listing("in") == []
    with h5py.File("job_5.h5") as file:
        assert [len(step["Nodes"]) for step in file["Steps"].values()] == [10000, 10000]
        assert file["Steps/1/Nodes/n9999/Energy"]["ElapsedTime"].tolist() == [0, 1, 2]


@support.unsanitized
def test_memory_stays_bounded_while_the_writer_lags():
    """Each input is 100 MB that do not compress, so all but one must wait their turn."""
    rows = np.frombuffer(np.random.default_rng(2).bytes(80 * 1_250_000), support.TASKS)
    first = support.write_node_step("in", 5, 0, "n0", {})
    with h5py.File(first, "r+") as file:
        file["n0"].create_dataset("Tasks/0", data=rows)
    for node in ("n1", "n2", "n3"):
        os.link(first, f"in/5_0_{node}.h5")
    peak = support.peak_megabytes(support.H5PROF, "merge", "-j", 5, "-p", "in", "--workers", 4,
                                  "--remove")
    assert peak < 128 and os.path.getsize("job_5.h5") > 4 * rows.nbytes
    os.remove("job_5.h5")
