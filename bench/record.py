"""What `h5prof record` costs while a command runs, and what it finds, beside /usr/bin/time."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import page

if TYPE_CHECKING:
    from benchmark import Setup

SECONDS = 20
MIB = 1 << 20
PROGRAM = """
import os, sys, time
for number in range({passing}):
    if os.fork() == 0:
        with open("/proc/self/comm", "w") as name:
            name.write(f"program{{number}}")
        time.sleep(0.1)
        os._exit(0)
    if number >= 64:
        os.wait()
held = b"x" * ({megabytes} << 20)
for _ in range({processes} - 1):
    if os.fork() == 0:
        own = b"x" * ({own} << 20)
        os.write(1, b".")
        sys.stdin.read()
        os._exit(0)
os.write(1, b".")
sys.stdin.read()
"""
# The processes, the MiB that they share, the MiB that each but the first has to itself, and how
# many short processes come before them.
LOADS = {
    "1 process of 100 MiB": (1, 100, 0, 0),
    "64 processes of 16 MiB": (64, 16, 16, 0),
    "1 process of 8 GiB": (1, 8192, 0, 0),
    "8 processes that share 8 GiB": (8, 8192, 0, 0),
    "1 process, after 30,000 others": (1, 1024, 0, 30_000),
}


def own_processes(wrapper: int) -> list[Path]:
    """The wrapper, and its children other than the command."""
    found = subprocess.run(
        ["pgrep", "-P", str(wrapper), "witness|h5prof"], capture_output=True, text=True, check=False
    )
    return [Path("/proc", pid) for pid in [str(wrapper), *found.stdout.split()]]


def cpu_seconds(processes: list[Path]) -> float:
    threads = [file for process in processes for file in process.glob("task/*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


def megabytes(processes: list[Path]) -> float:
    rollups = "".join((process / "smaps_rollup").read_text() for process in processes)
    return sum(map(int, re.findall(r"^Pss: +(\d+)", rollups, re.M))) * 1024 / 1e6


def cost(wrapper: list[str | Path], load: tuple[int, int, int, int]) -> list[str]:
    processes, shared, own, passing = load
    program = PROGRAM.format(processes=processes, megabytes=shared, own=own, passing=passing)
    command = [*wrapper, sys.executable, "-Sc", program]
    in_job = os.environ | {"SLURM_JOB_ID": str(os.getpid())}
    with subprocess.Popen(
        command, env=in_job, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        running.stdout.read(processes)
        time.sleep(3)
        ours = own_processes(running.pid)
        before = cpu_seconds(ours)
        time.sleep(SECONDS)
        share = 100 * (cpu_seconds(ours) - before) / SECONDS
        return [f"{share:.2f}", page.figure(before), page.figure(megabytes(ours))]


def run(setup: "Setup") -> list[str]:
    h5prof = setup.build / "bin" / "h5prof"
    rows = []
    for name, load in LOADS.items():
        folder = setup.new_folder()
        truth = f"{load[1] + (load[0] - 1) * load[2]:,}"
        timed = cost(["/usr/bin/time", "-f", "%M", "-o", folder / "time"], load)
        peak = int((folder / "time").read_text()) / 1024
        rows.append([name, "/usr/bin/time", *timed, page.figure(peak), truth])
        ours = cost([h5prof, "record", "--quiet", "-o", folder / "p.h5", "--"], load)
        summary = [h5prof, "summary", "--format=json", folder / "p.h5"]
        text = subprocess.check_output(summary, env=os.environ | {"H5PROF_CONF": os.devnull})
        peak = json.loads(text)["peak_memory_bytes"] / MIB
        rows.append(["", "h5prof record", *ours, page.figure(peak), truth])
    header = ["Program", "Wrapper", "% of a core", "CPU s before that", "MB"]
    return [page.table([*header, "Peak found, MiB", "Allocated, MiB"], rows, text_columns=2)]
