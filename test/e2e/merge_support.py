"""What the tests of merge, repack and verify share. h5py is their independent reader."""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import shutil
import struct
import signal
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import support

FILTER_ID = 48371
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


def attributes(item):
    return {name: (item.attrs.get_id(name).dtype, item.attrs.get_id(name).shape,
                   np.asarray(item.attrs[name]).tolist()) for name in item.attrs}


def contents(group):
    """Every attribute, type and byte under a node's group."""
    found = {"": attributes(group)}

    def keep(name, item):
        is_table = isinstance(item, h5py.Dataset)
        found[name] = (attributes(item), is_table and (item.dtype, item[()].tobytes()))

    group.visititems(keep)
    return found


def input_nodes(paths):
    """{(step, node): contents} of node-step files."""
    nodes = {}
    for path in paths:
        step, node = re.fullmatch(r"\d+_([^_]+)_(.+)\.h5", Path(path).name).groups()
        with h5py.File(path, "r") as file:
            nodes[step, node] = contents(file[next(iter(file))])
    return nodes


def job_nodes(path):
    """The same for a job file, whose counts it checks on the way."""
    with h5py.File(path, "r") as file:
        assert list(file) == ["Steps"]
        assert file.attrs["Number of Steps"] == [len(file["Steps"])]
        nodes = {}
        for step, group in file["Steps"].items():
            assert group.attrs["Number of Nodes"] == [len(group["Nodes"])]
            nodes |= {(step, name): contents(node) for name, node in group["Nodes"].items()}
        return nodes


def missing_nodes(path):
    """A job file's list of what it lacks, or None."""
    with h5py.File(path, "r") as file:
        text = file.attrs.get("Missing Nodes")
        return text if text is None else text.decode()


def inputs_of(folder, job):
    return sorted(Path(folder).rglob(f"{job}_*.h5"))


def noisy_tasks(rows, seed):
    random = np.random.default_rng(seed)
    return support.make_table(support.TASKS, rows, RSS=random.integers(0, 1 << 40, rows),
                              ReadMB=random.random(rows) * 100, WriteMB=random.random(rows))


def write_job(folder, job, steps=("0",), nodes=("n1", "n2"), rows=50, seed=0):
    """Writes node-step files whose values all differ, and returns their paths."""
    places = [(step, node) for step in steps for node in nodes]
    return [support.write_node_step(folder, job, step, node, {
        "Tasks/0": noisy_tasks(rows, [seed, index, 0]),
        "Tasks/1": noisy_tasks(rows, [seed, index, 1]),
        "Network": support.make_table(support.NETWORK, rows, InMB=np.sqrt(np.arange(rows) + seed)),
    }) for index, (step, node) in enumerate(places)]


def filters_of(dataset):
    creation = dataset.id.get_create_plist()
    return [creation.get_filter(index) for index in range(creation.get_nfilters())]


def damage_chunk(path, dataset, index=-1):
    """Flips a bit in the middle of one stored chunk."""
    with h5py.File(path, "r") as file:
        chunks = file[dataset].id
        chunk = chunks.get_chunk_info(index % chunks.get_num_chunks())
    data = bytearray(Path(path).read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 0x10
    Path(path).write_bytes(data)


def listing(folder="."):
    """The names in a folder, hidden ones included."""
    return sorted(os.listdir(folder))


def refuse_leases():
    """A `preexec_fn` under which F_SETLEASE fails, as on NFS, so a writer shows only by its lock."""
    allow, fail, equals = 0x7FFF0000, 0x50000 | errno.EINVAL, 4  # From seccomp.h.
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
    is_lease = struct.pack("IIQQ", 1, equals, fcntl.F_SETLEASE, 0)
    call = seccomp.seccomp_syscall_resolve_name(b"fcntl")
    assert seccomp.seccomp_rule_add_array(rules, fail, call, 1, is_lease) == 0
    assert seccomp.seccomp_load(rules) == 0


def with_fault(*faults):
    """A command's prefix that has strace tamper with system calls, such as "fsync:error=EIO"."""
    if not shutil.which("strace") or support.run("strace", "true", status=None).returncode:
        pytest.skip("strace does not work here")
    options = [word for fault in faults for word in ("-e", f"inject={fault}")]
    # LeakSanitizer needs ptrace for itself.
    return ["strace", "-qq", "-o", os.devnull, "-E", "ASAN_OPTIONS=detect_leaks=0", *options]


def parent_of(process):
    return int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def await_sleep(process):
    while "\nState:\tS" not in Path(f"/proc/{process}/status").read_text():
        os.sched_yield()


def send(process, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(process, number)


def kill_at_a_workers_call(call, count, victims, *arguments):
    """Runs h5prof with one worker, and holds that worker after its `count`th such system call.

    Then kills the `victims`, of "leader", "supervisor" and "worker", and lets the others go on.
    No clock takes part, so the point is the same under any load. Returns the status and stderr.
    """
    reading, writing = os.pipe()
    command = [*with_fault(f"{call}:signal=STOP:when={count}"), "-f", "-e", f"trace={call}",
               "-o", f"/dev/fd/{writing}", support.H5PROF, *arguments, "--workers", "1"]
    with tempfile.TemporaryFile("w+") as stderr, open(reading) as events:
        strace = subprocess.Popen(command, env=support.environment(), stderr=stderr,
                                  pass_fds=[writing])
        os.close(writing)
        family = {}
        for event in events:
            process = int(event.split()[0])
            if "stopped by SIGSTOP" in event and (family or parent_of(process) == strace.pid):
                send(process, signal.SIGCONT)  # strace counts the calls of each process apart.
            elif "stopped by SIGSTOP" in event:
                family = {"worker": process, "supervisor": parent_of(process)}
                family["leader"] = parent_of(family["supervisor"])
                await_sleep(strace.pid)  # It fails if a process dies while it handles the stop.
                for victim in victims:
                    send(family[victim], signal.SIGKILL)
            elif "+++ killed" in event and family and process == family["supervisor"]:
                # The supervisor's death has left the worker a SIGTERM, which ends it as it wakes.
                send(family["worker"], signal.SIGCONT)
        assert family, f"the worker made no {count} calls of {call}"
        status = strace.wait()
        stderr.seek(0)
        return status, stderr.read()
