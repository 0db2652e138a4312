"""h5prof scan on the text of darshan-parser."""

import json
import struct
from pathlib import Path

import pytest

import support
from analysis_support import (GIB, darshan_module, darshan_text, flags_of, scan, scan_one, task,
                              write_simple_job)
from support import EPOCH, h5prof, one_line

# 500 s of a run of 1,000.
POSIX = darshan_module("POSIX", read=100 * GIB, written=400 * GIB, rate=1024)
TEXT = darshan_text(POSIX)


def scan_text(text, *options):
    Path("log.txt").write_bytes(text.encode())
    return scan_one("log.txt", *options)


def test_posix_and_stdio_add_up_and_mpi_io_does_not():
    job = scan_text(darshan_text(POSIX, darshan_module("MPI-IO", written=400 * GIB, rate=900),
                                 darshan_module("STDIO", written=GIB, rate=10.24)))
    assert (job["job"], job["user"], job["io_fraction"]) == (42, "root", 0.6)
    assert (job["total_bytes"], job["read_bytes"], job["write_bytes"]) == (
        501 * GIB, 100 * GIB, 401 * GIB)
    assert list(flags_of(job)) == ["io-bound"]


def test_a_rate_of_zero_is_unknown():
    job = scan_text(darshan_text(darshan_module("POSIX", written=500 * GIB, rate=0),
                                 darshan_module("STDIO", written=100, rate=1)))
    assert (job["total_bytes"], job["io_fraction"], job["flags"]) == (500 * GIB + 100, None, [])
    assert scan_text(darshan_text(POSIX, darshan_module("STDIO", 9, rate=0)))["io_fraction"] == 0.5


def test_a_file_both_read_and_written_leaves_the_split_unknown():
    job = scan_text(darshan_text(darshan_module("POSIX", read=5, both=7)))
    assert (job["total_bytes"], job["read_bytes"], job["write_bytes"]) == (12, None, None)


@pytest.mark.parametrize("module, run, flags", [
    ({"written": 100 * GIB, "rate": 500}, {"processes": 1024}, ["slow-io"]),
    ({"written": 100 * GIB, "rate": 500}, {"processes": 64}, []),
    ({"written": GIB, "rate": 10}, {"processes": 1024}, []),
    ({"files": 2_000_000}, {}, ["many-files"]),
    ({"files": 16_384}, {"processes": 16_384}, []),
    ({"written": 50 * GIB, "files": 2_000_000}, {"seconds": 60}, []),
    ({"written": 50 * GIB}, {"seconds": 0}, [])])
def test_flags(module, run, flags):
    job = scan_text(darshan_text(darshan_module("POSIX", **module), **run))
    assert list(flags_of(job)) == flags


def test_thresholds():
    job = scan_text(TEXT, "--threshold", "io-bound=0.6,slow-io=20,many-files=1")
    assert list(flags_of(job)) == ["slow-io", "many-files"]


def test_the_runs_of_a_job_add_up_and_a_copy_does_not():
    Path("copy.txt").write_text(TEXT)
    Path("two.txt").write_text(TEXT + darshan_text(darshan_module("POSIX"), start=EPOCH + 1000))
    job = scan_one(".")
    assert (job["total_bytes"], job["io_fraction"]) == (500 * GIB, 0.25)
    assert scan(".", "--since", "2024-01-01") == scan(".", "--user", "ann") == []


def test_a_log_joins_its_jobs_profile():
    write_simple_job(task(0.1))
    Path("log.txt").write_text(TEXT)
    job = scan_one(".")
    assert list(flags_of(job)) == ["low-cpu", "io-bound"]
    assert (job["cpu_efficiency"], job["total_bytes"]) == (0.1, 500 * GIB)
    Path("log.txt").write_text(darshan_text(POSIX, start=EPOCH - 400 * 86400))
    assert len(scan(".")) == 2


@pytest.mark.parametrize("text", [
    TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, "\n\n" + TEXT.replace("\n", " \n\n"),
    TEXT.replace("\n", "\x1b[0m\n"), TEXT.rstrip(), "Warning: an old log\n" + TEXT,
    TEXT.replace("# total:", "POSIX\t0\t17\tPOSIX_OPENS\t3\t/a\t/\text4\n# total:")],
    ids=["CRLF", "BOM", "blank lines", "colours", "no last newline", "a warning first", "counters"])
def test_how_the_text_was_saved_changes_nothing(text):
    assert scan_text(text) == scan_text(TEXT)


def test_a_pipe():
    for path in "-", "/dev/stdin":
        assert scan_one(path, input=TEXT)["io_fraction"] == 0.5


@pytest.mark.parametrize("data, cause", [
    (TEXT[:TEXT.index("# total_bytes")].encode(), "cut short"),
    ((TEXT + TEXT[:TEXT.index("# total_bytes")]).encode(), "cut short"),
    (TEXT.replace("# jobid: 42\n", "").encode(), "no jobid line"),
    (TEXT.replace("nprocs: 64", "nprocs: many").encode(), "log:7: nprocs"),
    (TEXT.replace("1024.000000", "1024,000000").encode(), "'1024,000000'"),
    (darshan_text(POSIX, seconds=-5).encode(), "before start_time"),
    (TEXT.encode("utf-16"), "UTF-16"),
    (b"3.41\0\0\0\0" + struct.pack("=q", 6567223), "binary Darshan log")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_a_log_that_cannot_be_trusted_is_left_out(data, cause):
    Path("log").write_bytes(data)
    result = h5prof("scan", ".", "--format", "json", status=3)
    assert cause in one_line(result) and result.stdout == "[]\n"


@support.needs_public_data
def test_darshans_own_logs():
    assert [(job["job"], job["total_bytes"], round(job["io_fraction"], 2), list(flags_of(job)))
            for job in scan(support.PUBLIC / "darshan")] == [
        (6265799, 549755813888 + 1656773, 1, ["io-bound", "slow-io"]),
        (4478544, 2199023259968 + 3309, 0.74, ["io-bound"]),
        (83017637, 1841971138, 0, []),
        (2568372269, 608096825, 0.02, [])]


def test_dfs_adds_up_and_daos_does_not():
    job = scan_text(darshan_text(POSIX, darshan_module("DFS", written=100 * GIB, rate=1024),
                                 darshan_module("DAOS", written=100 * GIB, rate=1024)))
    assert (job["total_bytes"], job["io_fraction"]) == (600 * GIB, 0.6)


def incomplete(module, name="POSIX", level="WARNING"):
    return module.replace("# total:", f"# *{level}*: The {name} module contains incomplete data!\n"
                          "#            This happens when a module runs out of\n# total:")


@pytest.mark.parametrize("text", [
    TEXT[:TEXT.index("# total:")], darshan_text(incomplete(POSIX, level="ERROR")),
    "# *ERROR*: The POSIX module contains incomplete data!\n" + TEXT[:TEXT.index("# total:")]],
    ids=["output alone", "with errors", "errors first"])
def test_a_log_that_the_parser_refused_names_the_option(text):
    assert "--show-incomplete" in one_line(h5prof("scan", "-", input=text, status=3))


def test_an_incomplete_log_gives_lower_bounds():
    module = darshan_module("POSIX", written=100 * GIB, rate=200, files=200_000)
    text = darshan_text(incomplete(module), processes=1024)
    result = h5prof("scan", "-", "--format", "json", input=text)
    assert "job 42" in one_line(result) and "lower bounds" in result.stderr
    assert json.loads(result.stdout)[0]["complete"] is False
    flags = {flag["name"]: flag for flag in json.loads(result.stdout)[0]["flags"]}
    assert "at least 200000 files" in flags["many-files"]["evidence"]
    assert "at least 51% of the run: at least 100 GiB" in flags["io-bound"]["evidence"]
    assert flags["slow-io"]["evidence"].startswith("At least 100 GiB")
    other = darshan_text(module, incomplete(darshan_module("MPI-IO"), "DXT_POSIX"))
    result = h5prof("scan", "-", input=other)
    assert result.stderr == "" and "at least" not in result.stdout


def test_io_time_beyond_the_run_is_said_and_not_counted():
    slow = darshan_module("POSIX", written=11 * GIB, rate=1)
    flags = {flag["name"]: flag for flag in scan_text(darshan_text(slow, seconds=1468))["flags"]}
    assert "exceeds the run time" in flags["io-bound"]["evidence"]
    assert "3h" not in flags["io-bound"]["evidence"]
    assert flags["io-bound"]["numbers"]["io_seconds"] == 1468
    assert "at least 7.67 MiB/s" in flags["slow-io"]["evidence"]
    idle = darshan_text(darshan_module("POSIX"), start=EPOCH + 1000, seconds=9000)
    assert scan_text(darshan_text(slow) + idle)["io_fraction"] == 0.1
