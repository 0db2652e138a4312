"""The Python package under test: the build's own, or with H5PROF_WHEEL set, the installed one."""

import os
import sys
import textwrap
from pathlib import Path

import h5py
import numpy as np

import support

IS_WHEEL = "H5PROF_WHEEL" in os.environ
PACKAGE_PATH = {} if IS_WHEEL else {"PYTHONPATH": str(support.BUILD / "python")}
sys.path[:0] = PACKAGE_PATH.values()

import h5prof  # noqa: E402, F401


def python_environment():
    """It has no plugin path."""
    return support.environment(**support.SANITIZER_HOST, **PACKAGE_PATH)


def python(*parts, **options):
    """Runs code in a new interpreter, and returns what it printed."""
    code = "\n".join(map(textwrap.dedent, parts))
    return support.run(sys.executable, "-Bc", code, env=python_environment(), **options).stdout


# Code for python(). A new process's ru_maxrss starts at its parent's, which would hide growth.
PEAK_KIB = """
    def peak_kib():
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:"))
"""


def merged(job):
    """A recorded job's file, in the current folder."""
    support.h5prof("merge", "-j", job, "-p", support.copy_recorded("unmerged", job), "--remove")
    return Path(f"job_{job}.h5").resolve()


def write_long_job(path, rows=50_000_000):
    """A small file that takes seconds to read: one chunk, over and over."""
    part = support.make_table(support.TASKS, 10_000, RSS=5)
    with h5py.File(support.write_job_file(path, {"0": {"n": {}}}), "r+") as file:
        model = file.create_dataset("m", data=part, chunks=part.shape, **h5prof.Filter())
        _, chunk = model.id.read_direct_chunk((0,))
        table = file.create_dataset(
            "Steps/0/Nodes/n/Tasks/0",
            (rows,),
            part.dtype,
            chunks=part.shape,
            **h5prof.Filter(),
        )
        for row in range(0, rows, len(part)):
            table.id.write_direct_chunk((row,), chunk)
        del file["m"]


def assert_ctrl_c_stops(setup, call):
    """Sends SIGINT once `call` has read a little, and counts what it reads in all."""
    python(
        f"import h5prof, os, signal, threading, time\n{setup}",
        f"""
        def reads():
            with open("/proc/self/io") as file:
                return int(dict(line.split(": ") for line in file)["syscr"])

        def interrupt():
            while time.process_time() < start + 0.05:
                time.sleep(0.005)
            os.kill(os.getpid(), signal.SIGINT)

        def on_interrupt(_, frame):
            # pandas discards an exception in some of its own functions.
            if not frame.f_globals.get("__name__", "").startswith("pandas"):
                raise KeyboardInterrupt
            threading.Timer(0.001, os.kill, (os.getpid(), signal.SIGINT)).start()

        signal.signal(signal.SIGINT, on_interrupt)
        before, start = reads(), time.process_time()
        threading.Thread(target=interrupt).start()
        try:
            try:
                {call}
            except OSError as error:  # pyarrow's own, with the KeyboardInterrupt still to come.
                assert str(error) == "interrupted"
            raise SystemExit("it was not interrupted")
        except KeyboardInterrupt:
            # The whole job takes a read for each of its 5,000 chunks.
            assert reads() - before < 2500, reads() - before
        assert h5prof.open("job_5.h5").series == ["Tasks"]
        """,
    )


def assert_ctrl_c_is_safe_at_every_line(setup, call):
    """Interrupts `call` at each of the package's lines in turn, the freeing of its result too."""
    python(
        f"import h5prof, itertools, sys\n{setup}",
        f"""
        def trace(frame, event, _):
            global lines_left
            if frame.f_globals.get("__package__") != "h5prof":
                return None
            lines_left -= event == "line"
            if lines_left < 0:
                raise KeyboardInterrupt
            return trace

        {call}
        for line in itertools.count():
            lines_left = line
            sys.settrace(trace)
            try:
                {call}
            except KeyboardInterrupt:
                continue
            sys.settrace(None)
            assert lines_left == 0 and line > 50, f"Ctrl-C was lost after {{line}} lines"
            break
        """,
    )


def write_archive():
    """Job files of ann's, and node-step files of bob's, one with GPUs. Returns each job, opened."""
    Path("archive/ann").mkdir(parents=True)
    for job in (1, 2):
        merged(job).rename(f"archive/ann/job_{job}.h5")
    (support.copy_recorded("archive", 12) / "root").rename("archive/bob")
    gpu = np.dtype([*support.TASKS.descr, ("GPUMemMB", "<u8"), ("GPUUtilization", "<f8")])
    rows = support.make_table(gpu, 50, RSS=7, GPUMemMB=300, GPUUtilization=80)
    support.write_node_step("archive/bob", 900, "batch", "gpu1", {"Tasks/0": rows})
    return {job: h5prof.open(job, folder="archive") for job in (1, 2, 12, 900)}
