"""What the end-to-end tests share: paths, running programs, and Slurm's files."""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("H5PROF_BUILD", SOURCE / "build")).resolve()
H5PROF = BUILD / "bin" / "h5prof"
SH5UTIL = BUILD / "bin" / "sh5util"
PLUGINS = BUILD / "plugins"
PUBLIC = Path(os.environ.get("H5PROF_PUBLIC_DATA", SOURCE.parent / "shared" / "data" / "public"))
SLURM_SH5UTIL = Path("/usr/bin/sh5util")

RECORDED_FOLDERS = [SOURCE / "examples" / "profiles" / "root", SOURCE / "test" / "data" / "root"]
RECORDED_JOBS = [1, 2, 3, 4, *range(7, 20)]
KILLED_JOB = 11  # Its file 11_0_node1.h5 is unreadable.

SANITIZED = "H5PROF_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
# Other programs need these to load a sanitized plugin; ours must not get them, to keep leak checks.
SANITIZER_HOST = {name: os.environ.pop(name) for name in ("LD_PRELOAD", "ASAN_OPTIONS")
                  if SANITIZED and name in os.environ}

unsanitized = pytest.mark.skipif(SANITIZED, reason="sanitizers distort memory use")
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public data is absent")
needs_slurm = pytest.mark.skipif(not SLURM_SH5UTIL.exists(), reason="Slurm's sh5util is absent")


def _series_type(fields):
    return np.dtype([("ElapsedTime", "<u8"), ("EpochTime", "<u8"), *fields])


TASKS = _series_type(
    [("CPUFrequency", "<u8"), ("CPUTime", "<f8"), ("CPUUtilization", "<f8"), ("RSS", "<u8"),
     ("VMSize", "<u8"), ("Pages", "<u8"), ("ReadMB", "<f8"), ("WriteMB", "<f8")])
NETWORK = _series_type(
    [("PacketsIn", "<u8"), ("PacketsOut", "<u8"), ("InMB", "<f8"), ("OutMB", "<f8")])
FILESYSTEM = _series_type(
    [("Reads", "<u8"), ("ReadMB", "<f8"), ("Writes", "<u8"), ("WriteMB", "<f8")])
ENERGY = _series_type([("Power", "<u8")])
EPOCH = 1_700_000_000


def environment(plugin=False, **variables):
    """An environment with none of the caller's plugin, codec or Slurm settings."""
    hidden = ("HDF5_PLUGIN_PATH", "H5PROF_CODEC")
    result = {name: value for name, value in os.environ.items() if name not in hidden}
    result["H5PROF_CONF"] = os.devnull
    result["SLURM_CONF"] = "/nonexistent/slurm.conf"
    if plugin:
        result |= SANITIZER_HOST | {"HDF5_PLUGIN_PATH": str(PLUGINS)}
    return result | {name: str(value) for name, value in variables.items()}


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command, captures its text, and checks its exit status unless that is None."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True,
               "errors": "surrogateescape"} | options
    result = subprocess.run([str(word) for word in command], env=env or environment(),
                            timeout=timeout, check=False, **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def h5prof(*arguments, **options):
    return run(H5PROF, *arguments, **options)


def sh5util(*arguments, **options):
    """Our program under that name."""
    return run(SH5UTIL, *arguments, **options)


def slurm_conf(folder, profile_folder):
    """Writes the least that Slurm's sh5util needs into `folder`; returns the SLURM_CONF."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "acct_gather.conf").write_text(f"ProfileHDF5Dir={Path(profile_folder).resolve()}\n")
    (folder / "slurm.conf").write_text("ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\n"
                                       "AcctGatherProfileType=acct_gather_profile/hdf5\n")
    return (folder / "slurm.conf").resolve()


def slurm_sh5util(*arguments, plugin=False, **options):
    """Slurm's own program. It removes what it merges unless given -S, so pass it copies."""
    with tempfile.TemporaryDirectory() as folder:
        env = environment(plugin, SLURM_CONF=slurm_conf(folder, folder))
        return run(SLURM_SH5UTIL, *arguments, env=env, **options)


def one_line(result):
    """The single line that a command wrote to standard error."""
    lines = result.stderr.splitlines()
    assert len(lines) == 1, result.stderr
    return lines[0]


def peak_megabytes(*command, **options):
    """The largest resident set of a command or any child of it. Its output is dropped."""
    with tempfile.NamedTemporaryFile("r") as report:
        run("/usr/bin/time", "-q", "-f", "%M", "-o", report.name, *command,
            stdout=subprocess.DEVNULL, **options)
        return int(report.read()) / 1024


def memory_cap(megabytes):
    """A `preexec_fn` that caps the address space, except under sanitizers, which reserve more."""
    limit = megabytes << 20
    return None if SANITIZED else lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def copy_recorded(folder, *jobs):
    """Copies recorded jobs (all by default) into `folder`/root, and returns `folder`."""
    user_folder = Path(folder) / "root"
    user_folder.mkdir(parents=True, exist_ok=True)
    for source in RECORDED_FOLDERS:
        for job in jobs or RECORDED_JOBS:
            for path in source.glob(f"{job}_*.h5"):
                shutil.copyfile(path, user_folder / path.name)
    return Path(folder)


def make_table(dtype, rows, start=0, interval=1, **columns):
    """Rows sampled every `interval` seconds, zero in the fields that `columns` leaves out."""
    table = np.zeros(rows, dtype)
    table["ElapsedTime"] = start + interval * np.arange(rows)
    table["EpochTime"] = EPOCH + table["ElapsedTime"]
    for name, values in columns.items():
        table[name] = values
    return table


def _write_number(group, name, value):
    group.attrs.create(name, [value], dtype="<i4")


def _write_text(group, name, text):
    """Slurm's strings fill their type, though it says that they end in a null."""
    data = text.encode()
    string = h5py.h5t.C_S1.copy()
    string.set_size(len(data))
    attribute = h5py.h5a.create(group.id, name.encode(), string, h5py.h5s.create_simple((1,)))
    attribute.write(np.array([data]), mtype=string)


def write_node(parent, node, tables, index=0, cpus_per_task=1):
    """Adds a node's group as Slurm writes it. `tables` maps "Tasks/0" or "Network" to rows."""
    group = parent.create_group(node)
    _write_number(group, "Node Index", index)
    _write_text(group, "Node Name", node)
    _write_number(group, "Number of Tasks", sum(path.startswith("Tasks/") for path in tables))
    _write_number(group, "CPUs per Task", cpus_per_task)
    _write_text(group, "Start Time", time.asctime(time.gmtime(EPOCH)))
    for path, rows in tables.items():
        group.create_dataset(path, data=rows, chunks=(10,), maxshape=(None,), compression="gzip",
                             compression_opts=0)
    return group


def write_node_step(folder, job, step, node, tables, **attributes):
    """Writes `folder`/<job>_<step>_<node>.h5, and returns its path."""
    path = Path(folder) / f"{job}_{step}_{node}.h5"
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        write_node(file, node, tables, **attributes)
    return path


def write_job_file(path, steps):
    """Writes a job file as Slurm's sh5util does, from {step: {node: tables}}."""
    with h5py.File(path, "w") as file:
        _write_number(file, "Number of Steps", len(steps))
        for step, nodes in steps.items():
            group = file.create_group(f"Steps/{step}/Nodes")
            for index, (node, tables) in enumerate(nodes.items()):
                write_node(group, node, tables, index)
    return Path(path)


def read_tables(path):
    """Every dataset of a file, by path. Compressed ones go through the plugin."""
    tables = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            tables[name] = item[()]

    with h5py.File(path, "r") as file:
        file.visititems(keep)
    return tables
