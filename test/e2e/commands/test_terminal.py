"""No control character in a name reaches a terminal, and a pipe gets every name as it is."""

import json
import os
import pty
import subprocess
import tty
import unicodedata
from pathlib import Path

import h5py
import numpy as np
import pytest

import support

# Each stands between two marks, so that a test can tell that the name was shown at all.
CONTROLS = "\x1b\x07\r\t\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066"
BARE_CSI = os.fsdecode(b"\x9b")
NAME = f"é<{CONTROLS}{BARE_CSI}>"
SHOWN = f"é<{'?' * (len(CONTROLS) + 1)}>"
FIELD = f"é<{CONTROLS}\x9b>"
JOB = f"{NAME}/job_5.h5"


@pytest.fixture(autouse=True)
def job_with_controls_in_every_name(work_in_empty_folder):
    fields = np.dtype([*support.TASKS.descr, (FIELD, "<f8")])
    rows = support.make_table(fields, 200, interval=30, RSS=100, CPUTime=0.3, CPUUtilization=1)
    Path(NAME).mkdir()
    support.write_job_file(JOB, {"0": {"n": {"Tasks/0": rows, "Other": rows}}})
    name = os.fsencode(NAME)
    with h5py.File(JOB, "r+") as file:
        for path, old in ("Steps/0/Nodes/n", b"Other"), ("Steps/0/Nodes", b"n"), ("Steps", b"0"):
            group = file[path]
            group.id.links.move(old, group.id, name)
    Path(NAME, "job.cfg").write_text(f"SLURM_JOBID=5\nMPI_VER={SHOWN}\n")
    support.write_node_step(f"p/{NAME}", 6, 0, "n", {"Tasks/0": rows})


def on_terminal(*command, **variables):
    """All that a command writes to a terminal that is both its output and its error stream."""
    screen, device = pty.openpty()
    tty.setraw(device)
    words = [os.ttyname(device) if word == "TTY" else word for word in command]
    env = support.environment(**variables)
    with subprocess.Popen(words, stdout=device, stderr=device, env=env):
        os.close(device)
        shown = b""
        try:
            while piece := os.read(screen, 65536):
                shown += piece
        except OSError:  # Linux's way to say that the other side has closed.
            os.close(screen)
    # A progress bar redraws its line, if a run is slow enough to get one.
    lines = (line.rpartition(b"\r\033[K")[2] for line in shown.split(b"\n"))
    return b"\n".join(lines).decode()


def controls_in(text):
    return {c for c in text if c in CONTROLS or unicodedata.category(c) == "Cc"} - {"\n"}


@pytest.mark.parametrize(
    "command",
    [
        "info JOB",
        "info JOB -N nowhere",
        "extract JOB -s Tasks",
        "extract JOB -s Tasks --totals -o TTY",
        "extract JOB -s Nothing",
        "item JOB -s Tasks -d RSS --by task",
        "item JOB -s Tasks -d Nothing",
        "scan .",
        "scan . --format csv",
        "runs .",
        "runs . --format csv",
        "merge -j 6 -p p --dry-run",
        "verify JOB/nothing",
        "repack JOB/nothing out.h5",
        "sh5util -j 5 -i JOB -L -s Tasks",
        "sh5util -j 5 -i JOB -I -s Tasks -d RSS -o TTY",
    ],
)
def test_a_terminal_shows_a_mark_for_each_control(command):
    shown = on_terminal(support.H5PROF, *(w.replace("JOB", JOB) for w in command.split()))
    assert SHOWN in shown and not controls_in(shown)


def test_doctor_shows_a_mark_for_each_control():
    shown = on_terminal(support.H5PROF, "doctor", HDF5_PLUGIN_PATH=NAME, PATH="/nonexistent")
    assert SHOWN in shown and not controls_in(shown)


def test_a_page_on_a_terminal_has_no_control():
    shown = on_terminal(support.H5PROF, "report", JOB, "-o", "-")
    assert "</html>" in shown and not controls_in(shown)


@pytest.mark.parametrize("command, key", [("scan", "path"), ("runs", "folder")])
def test_json_is_still_json_on_a_terminal_and_exact_in_a_pipe(command, key):
    os.rename(NAME, FIELD)
    shown = on_terminal(support.H5PROF, command, FIELD, "--format", "json")
    assert "é<\x1b\x07\r\t????????" in json.loads(shown)[0][key] and not controls_in(shown)
    assert FIELD in json.loads(support.h5prof(command, FIELD, "--format", "json").stdout)[0][key]


def test_a_name_cannot_forge_a_line_of_csv_on_a_terminal():
    support.write_job_file(
        "job_7.h5", {"0": {"a\nb": {"Tasks/0": support.make_table(support.TASKS, 1)}}}
    )
    for command in "extract job_7.h5 -s Tasks", "item job_7.h5 -s Tasks -d RSS":
        shown = on_terminal(support.H5PROF, *command.split())
        assert '"a?b"' in shown and "a\nb" not in shown


def test_csv_in_a_pipe_keeps_every_byte():
    lines = support.h5prof("extract", JOB, "-s", "Tasks", text=False, errors=None).stdout
    header, first = lines.split(b"\n")[:2]
    assert header.endswith(f',"{FIELD}"'.encode())
    assert first.startswith(os.fsencode(f'"{NAME}","{NAME}",0,'))


@pytest.mark.parametrize(
    "name, shown",
    [
        (
            b"\xc3\x9b \xe2\x82\xac \xf0\x9f\x98\x80",
            None,
        ),  # Letters whose later bytes look like C1.
        (b"caf\xe9", None),
        (b"a\nb", b"a?b"),
        (b"\xc0\x9b \xe0\x82\x9b", b"\xc0? \xe0??"),  # ESC and CSI, in more bytes than they need.
        (b"\xe2\x80", b"\xe2?"),
    ],
)
def test_a_message_keeps_all_but_the_controls(name, shown):
    result = support.h5prof("verify", os.fsdecode(name), status=1)
    assert os.fsdecode(shown or name) in support.one_line(result)
