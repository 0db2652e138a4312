"""How the readers take the measurements that the recorder and `h5prof record` have stored."""

from datetime import datetime

import h5py
import numpy as np
import pytest

import accounting_support
import support
from record_support import MIB, record, summary


def with_attributes(folder, of_file, is_accounted=True):
    """Slurm's real job 14, with attributes added to each node-step."""
    for path in support.copy_recorded(folder, 14).glob("root/14_*.h5"):
        with h5py.File(path, "r+") as file:
            [node] = file.values()
            for name, value in of_file(path.name).items():
                node.attrs[name] = np.array([value])
    job = summary("-j", 14, "-p", folder)
    start = datetime.fromisoformat(job["start"]).timestamp() - support.EPOCH
    line = accounting_support.run(14, start, round(job["duration_seconds"]))
    accounting = [accounting_support.sacct(line)] * is_accounted
    return accounting_support.summary("-j", 14, "-p", folder, *accounting)


def measured(name):
    return {
        "Peak Memory Bytes": (1 if "batch" in name else 10) * MIB,
        "CPU Microseconds": 40_000_000,
        "End State": b"COMPLETED",
    }


def test_the_recorders_measurements_replace_the_samples(tmp_path):
    job = with_attributes(tmp_path, measured)
    shares = len(list(tmp_path.glob("root/14_*.h5")))
    assert (job["memory_basis"], job["peak_node_memory_bytes"]) == ("measured", 11 * MIB)
    assert (job["cpu_basis"], job["cpu_seconds_used"]) == ("measured", 40 * shares)
    assert 11 * MIB < job["suggestion"]["mem_bytes"] < 1024 * MIB


def test_the_recorders_word_alone_does_not_show_that_a_job_completed(tmp_path):
    """A script that traps SIGTERM exits with 0 when it is cancelled."""
    job = with_attributes(tmp_path, measured, is_accounted=False)
    assert job["state"] is None and not any(job["suggestion"].values())


def test_less_memory_still_covers_what_slurms_polls_count(tmp_path):
    accounting_support.serial_job(rss_mib=5400, cpus=1)
    with h5py.File("job_42.h5", "r+") as file:
        file["Steps/batch/Nodes/n1"].attrs["Peak Memory Bytes"] = [620 * MIB]

    def advised(memory):
        accounting = accounting_support.sacct(accounting_support.run(cpus=1, mem=memory))
        return accounting_support.summary("job_42.h5", accounting)["suggestion"]["mem_bytes"] / MIB

    # A job that outlived a limit of 4 GiB shows that this site does not kill by its polls.
    assert advised("64G") > 5400 and 620 < advised("4G") < 1024


def test_one_step_without_them_leaves_the_job_sampled(tmp_path):
    job = with_attributes(tmp_path, lambda name: {} if name == "14_0_node1.h5" else measured(name))
    assert (job["memory_basis"], job["cpu_basis"]) == ("sampled", "sampled")
    assert (job["state"], job["suggestion"]["mem_bytes"]) == ("COMPLETED", None)


@pytest.mark.parametrize("state", [b"FAILED", b"CANCELLED"])
def test_a_step_that_did_not_complete_stops_the_advice(tmp_path, state):
    job = with_attributes(
        tmp_path, lambda name: measured(name) | ({} if "batch" in name else {"End State": state})
    )
    assert (job["state"], job["suggestion"]["mem_bytes"]) == ("COMPLETED", None)


def test_a_line_of_programs_that_makes_no_sense_is_passed_over(tmp_path):
    record(tmp_path, "true")
    lines = [
        b"no tab",
        b"short\t1 2",
        b"huge\t99999999999999999999 0 0 0 1 2",
        b"minus\t-1 0 0 0 1 2",
        b"x" * 99 + b"\t2000000 5 6 7 1 2 9 3",
    ]
    with h5py.File(tmp_path / "p.h5", "r+") as file:
        [node] = file["Steps/0/Nodes"].values()
        node.attrs["Programs"] = np.array([b"\n".join(lines)])
    assert summary(tmp_path / "p.h5")["programs"] == [
        {
            "name": "x" * 31,
            "cpu_seconds": 2,
            "peak_memory_bytes": 5,
            "read_bytes": 6,
            "write_bytes": 7,
        }
    ]
    support.h5prof("report", tmp_path / "p.h5", "-o", tmp_path / "page.html")
