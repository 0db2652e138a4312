"""What `h5prof record` measures, against programs whose truth is known."""

import csv
import io
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import record_support
import support
from record_support import MIB, TRUE_PEAKS, in_shell, programs, record, summary, workload
from support import h5prof

SHORT_PROCESSES = (
    "seq {} | xargs -P2 -I{{}} sh -c 'head -c 2000000 /dev/zero | sha256sum' >/dev/null"
)


@pytest.mark.parametrize("name", TRUE_PEAKS)
def test_the_peak_is_the_true_one(tmp_path, name):
    record(tmp_path, *workload(name), options=["--interval=30"])
    job = summary(tmp_path / "p.h5")
    assert job["peak_memory_bytes"] / MIB == pytest.approx(TRUE_PEAKS[name], rel=0.1)
    assert (job["memory_basis"], job["state"], job["complete"]) == ("measured", "COMPLETED", True)
    assert TRUE_PEAKS[name] < job["suggestion"]["mem_bytes"] / MIB < 1.6 * TRUE_PEAKS[name]


@support.unsanitized
def test_a_peak_in_the_last_moment_counts(tmp_path):
    record(tmp_path, sys.executable, "-Sc", "import os; b'x' * (60 << 20); os._exit(0)")
    assert 60 < summary(tmp_path / "p.h5")["peak_memory_bytes"] / MIB < 75


@support.unsanitized
def test_a_file_that_is_read_or_mapped_is_no_memory(tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.truncate(400 * MIB)
    record(tmp_path, *workload("reader", "large"))
    job = summary(tmp_path / "p.h5")
    assert 20 < job["peak_memory_bytes"] / MIB < 35
    assert job["read_bytes"] / MIB == pytest.approx(400, rel=0.02)


def test_short_processes_count_in_full(tmp_path):
    record(tmp_path, "bash", "-c", SHORT_PROCESSES.format(150) + "; times >truth")
    truth = sum(map(float, re.findall(r"0m([\d.]+)s", (tmp_path / "truth").read_text())))
    job = summary(tmp_path / "p.h5")
    assert (job["cpu_seconds_used"], job["cpu_basis"]) == (
        pytest.approx(truth, abs=0.06),
        "measured",
    )
    assert sum(one["cpu_seconds"] for one in job["programs"]) == pytest.approx(
        job["cpu_seconds_used"]
    )
    assert job["write_bytes"] == pytest.approx(150 * 2_000_000, rel=0.01)
    assert programs(job).get("sha256sum", {"write_bytes": 0})["write_bytes"] < MIB


def test_an_orphan_counts(tmp_path):
    orphan = in_shell(workload("burn", 0.6))
    record(tmp_path, "sh", "-c", f"(setsid {orphan} &) | cat")
    assert summary(tmp_path / "p.h5")["cpu_seconds_used"] == pytest.approx(0.62, rel=0.1)


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """Three programs in turn, one for each resource. The last has a name that is no plain text."""
    folder = tmp_path_factory.mktemp("pipeline")
    for name in ("burner", "holder", "<b>\tw\udce9"):
        (folder / name).symlink_to(sys.executable)
    record(
        folder,
        "sh",
        "-c",
        f"""
        ./burner -S {record_support.WORKLOADS} burn 1.5
        ./holder -Sc 'import time; x = b"x" * (200 << 20); time.sleep(1.5)'
        ./?b?* -Sc 'import time; open("/dev/null", "wb").write(bytes(50 << 20)); time.sleep(1.5)'
        : SECRET-ARGUMENT""",
        env=support.environment(TOKEN="SECRET-VALUE"),
    )
    return folder / "p.h5"


def test_the_programs_are_named(pipeline):
    job = summary(pipeline)
    used = programs(job)
    assert job["programs"][0]["name"] == "burner"
    assert used["burner"]["cpu_seconds"] == pytest.approx(1.5, rel=0.1)
    assert used["holder"]["peak_memory_bytes"] / MIB == pytest.approx(204, rel=0.1)
    assert used["<b>?w?"]["write_bytes"] == 50 * MIB
    screen = h5prof("summary", pipeline).stdout
    assert all(
        re.search(f"^{re.escape(name)} ", screen, re.M) for name in ("burner", "holder", "<b>?w?")
    )
    assert b"SECRET" not in pipeline.read_bytes()


def test_the_report_says_when_each_ran(pipeline, tmp_path):
    h5prof("report", pipeline, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<th>&#60;b&#62;?w?</th>" in page
    spans = {
        name: json.loads(spans)
        for name, spans in re.findall(
            r'"name":\s*"(burner|holder)",\s*"spans":\s*(\[\[.*?\]\])', page
        )
    }
    assert spans["burner"][0][0] == 0 < spans["holder"][0][0] < spans["holder"][-1][1]


def test_every_reader_takes_the_file(pipeline, tmp_path):
    job = summary(pipeline)
    [node] = record_support.node_attributes(pipeline)
    dump = support.run("h5dump", "-d", f"{node}/Tasks/0", pipeline, env=support.environment(True))
    assert re.findall(r'H5T_\w+ "(\w+)"', dump.stdout) == list(support.TASKS.names)
    text = h5prof("extract", pipeline, "-s", "Tasks").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sum(float(row["CPUTime"]) for row in rows) == pytest.approx(job["cpu_seconds_used"])
    for extra in ([], ["--database", tmp_path / "site.db"]):
        scanned = h5prof("scan", pipeline, "--format=json", *extra).stdout
        assert json.dumps(job["programs"], separators=",:")[1:-1] in "".join(
            scanned.replace("children of ", "children\0of\0").split()
        ).replace("\0", " ")


def test_many_programs_fit(tmp_path):
    for number in range(70):
        (tmp_path / f"sleeper{number}").symlink_to(shutil.which("sleep"))
    record(tmp_path, "sh", "-c", "for each in sleeper*; do ./$each 2 & done; wait")
    used = programs(summary(tmp_path / "p.h5"))
    assert len(used) == 48 and "(others)" in used


@pytest.mark.parametrize(
    "launcher",
    [["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"], ["mpirun.mpich"]],
    ids=["Open MPI", "MPICH"],
)
def test_mpirun_gives_one_job_with_a_task_for_each_rank(tmp_path, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"{launcher[0]} is absent")
    rank = (
        "import os, time; x = b'x' * (100 << 20); "
        "time.sleep(2 + int(os.getenv('PMI_RANK') or os.getenv('OMPI_COMM_WORLD_RANK')) / 2)"
    )
    result = support.run(
        *launcher,
        "-n",
        3,
        support.H5PROF,
        "record",
        sys.executable,
        "-Sc",
        rank,
        cwd=tmp_path,
    )
    [path] = tmp_path.iterdir()
    job = summary(path)
    assert (job["tasks"], job["peak_memory_bytes"] / MIB) == (3, pytest.approx(310, rel=0.1))
    assert result.stderr.count("Peak memory") == 1


@pytest.fixture(scope="module")
def nvml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    support.run(
        "cc",
        "-shared",
        "-fPIC",
        "-o",
        folder / "libnvidia-ml.so.1",
        Path(__file__).with_name("stand_in_nvml.c"),
    )
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))


def test_gpus_count_for_the_commands_own_processes(tmp_path, nvml):
    record(
        tmp_path,
        "sh",
        "-c",
        "echo $$ >pid; exec sleep 3",
        env=support.environment(LD_LIBRARY_PATH=nvml),
    )
    job = summary(tmp_path / "p.h5")
    assert (job["peak_gpu_memory_bytes"], job["gpu_utilization"]) == (
        2 << 30,
        pytest.approx(1.5, rel=0.3),
    )


def test_a_crash_in_the_gpu_library_does_not_reach_the_command(tmp_path, nvml):
    result = record(
        tmp_path,
        "sh",
        "-c",
        "sleep 0.5; echo done; exit 7",
        status=7,
        env=support.environment(LD_LIBRARY_PATH=nvml, STAND_IN_CRASHES=1),
    )
    assert result.stdout == "done\n" and "the sampler was lost" in result.stderr
