"""Running `h5prof record`, and reading what it left."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import h5py

import support

MIB = 1 << 20
WORKLOADS = Path(__file__).parent / "record" / "workloads.py"
# In MiB, with the interpreter's own few.
TRUE_PEAKS = {"spike": 1305, "forked": 615, "rewritten": 610, "segment": 310, "three": 610}
# Python for prctl(PR_SET_THP_DISABLE), after which each page of memory takes a page fault.
NO_HUGE_PAGES = "import ctypes; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)"


def workload(*arguments):
    return [sys.executable, "-B", "-S", WORKLOADS, *arguments]


def in_shell(words):
    return shlex.join(map(str, words))


def record(folder, *command, options=(), **settings):
    """Records into `folder`/p.h5, and gives the finished process."""
    return support.h5prof("record", "-o", "p.h5", *options, "--", *command, cwd=folder, **settings)


def summary(*arguments, **settings):
    return json.loads(support.h5prof("summary", "--format=json", *arguments, **settings).stdout)


def programs(job):
    return {program["name"]: program for program in job["programs"]}


def node_attributes(path):
    """Of each node-step, by its path in the job file."""
    with h5py.File(path) as file:
        return {
            node.name: {name: value[0] for name, value in node.attrs.items()}
            for step in file["Steps"].values()
            for node in step["Nodes"].values()
        }


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def children_of(pid):
    """Their ids, by name."""
    found = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            # This reads the name of every process on the machine, and a name may be any bytes.
            stat = Path(f"/proc/{entry}/stat").read_text(errors="surrogateescape")
            name, rest = stat.split("(", 1)[1].rsplit(")", 1)
        except (OSError, IndexError):
            continue
        if int(rest.split()[1]) == pid:
            found[name] = int(entry)
    return found
