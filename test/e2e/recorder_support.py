"""What the recorder's tests share: its files, and journals as the C reader sees them."""

import json
import os
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

import h5py
import pytest

import support

sys.path.insert(0, str(support.SOURCE / "test" / "reference"))
import journal as reference  # noqa: E402, F401

GOLDEN = support.SOURCE / "test" / "golden" / "journals"
RECORDER = support.BUILD / "slurm" / "acct_gather_profile_h5prof.so"
CHANGED_SLURM = support.BUILD / "test" / "libchanged_slurm.so"
DUMP_JOURNAL = support.BUILD / "test" / "dump_journal"
LATE_QUOTA = support.BUILD / "test" / "liblate_quota.so"
LOAD = support.BUILD / "bench" / "librecorder_load.so"
SLURM_PLUGIN = next(Path("/usr/lib").glob("*/slurm*/acct_gather_profile_hdf5.so"), None)

needs_slurms_plugin = pytest.mark.skipif(
    not SLURM_PLUGIN or not LOAD.exists(), reason="Slurm's HDF5 plugin or spank.h is absent"
)


def switch_on(folder):
    """The two settings of slurm.conf, for a recorder in `folder`."""
    return {
        "PluginDir": f"{SLURM_PLUGIN.parent}:{folder}",
        "AcctGatherProfileType": "acct_gather_profile/h5prof",
    }


def dump(path, *reader):
    return json.loads(support.run(*(reader or [DUMP_JOURNAL]), path).stdout)


def attributes_of(group):
    values = {name: value[0] for name, value in group.attrs.items()}
    return {name: v.decode() if isinstance(v, bytes) else int(v) for name, v in values.items()}


def dump_node(group):
    """The attributes and tables of a node's group, in the form that dump() gives them."""
    tables = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset):
            rows = item[()]
            bits = rows.view("u8").reshape(len(rows), len(rows.dtype)).tolist()
            tables[name] = {
                "fields": {f: 1 + (rows.dtype[f].kind == "f") for f in rows.dtype.names},
                "rows": [" ".join(f"{value:x}" for value in row) for row in bits],
            }

    group.visititems(add)
    return {"attributes": attributes_of(group), "tables": tables}


def dump_node_step(path):
    with h5py.File(path, "r") as file:
        (node,) = file.values()
        return dump_node(node)


def recorder_identity(recorder):
    """The step record's pid, namespace and boot, for a pid, "gone", "alive" or "elsewhere"."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    pid = recorder if isinstance(recorder, int) else os.getpid()
    if recorder == "gone":
        with subprocess.Popen(["true"]) as process:
            pid = process.pid
    boot = b"0" * len(boot) if recorder == "elsewhere" else boot
    return struct.pack("<IQ", pid, os.stat("/proc/self/ns/pid").st_ino) + boot + b"\0"


def copy_golden(job, recorder="elsewhere", folder="profiles"):
    """Copies a job of test/golden/journals, as if its recorders were as `recorder` says."""
    user_folder = Path(folder, "root")
    user_folder.mkdir(parents=True, exist_ok=True)
    for path in GOLDEN.glob(f"root/{job}_*"):
        shutil.copyfile(path, user_folder / path.name)
    identity = recorder_identity(recorder)
    for path in GOLDEN.glob(f"root/journal.{job}_*"):
        data = reference.PREAMBLE
        for kind, payload, _ in reference.records(path.read_bytes()):
            if kind == reference.STEP:
                payload = payload[:12] + identity + payload[12 + len(identity) :]
            data += reference.frame(data, kind, payload)
        (user_folder / path.name).write_bytes(data)
    return user_folder


def write_journal(folder, job, step, node, tables, recorder="elsewhere", **details):
    """As support.write_node_step. `details` are index, start, lost, ended and facts."""
    start = details.get("start", support.EPOCH)
    data = bytearray(reference.PREAMBLE)

    def add(kind, payload):
        data.extend(reference.frame(data, kind, payload))

    name = f"{job}_{step}_{node}"
    step_record = struct.pack("<qI", start, 0x160508) + recorder_identity(recorder)
    add(reference.STEP, step_record + f"{name}.h5\0".encode())
    attributes = {
        "Node Index": details.get("index", 0),
        "Node Name": node,
        "Number of Tasks": sum(path.startswith("Tasks/") for path in tables),
        "CPUs per Task": 1,
        "Start Time": time.asctime(time.gmtime(start)),
    }
    for key, value in (attributes | details.get("facts", {})).items():
        if isinstance(value, str):
            stored = b"\5" + value.encode() + b"\0"
        else:
            stored = (
                struct.pack("<Bi", 3, value) if key in attributes else struct.pack("<Bq", 4, value)
            )
        add(reference.ATTRIBUTE, key.encode() + b"\0" + stored)
    for number, (path, rows) in enumerate(tables.items()):
        fields = [
            f.encode() + bytes([0, 1 + (rows.dtype[f].kind == "f")]) for f in rows.dtype.names
        ]
        add(reference.TABLE, b"".join([path.encode(), struct.pack("<xH", len(fields)), *fields]))
        previous = 0
        for row in rows:
            payload, previous = struct.pack("<IQ", number, previous) + row.tobytes(), len(data)
            add(reference.ROW, payload)
    if details.get("lost"):
        add(reference.LOST, struct.pack("<Q", details["lost"]))
    if details.get("ended"):
        add(reference.END, struct.pack("<q", start))
    path = Path(folder, f"journal.{name}.{start}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
