"""What the recorder's tests share: its files, and journals as the C reader sees them."""

import json
import sys
from pathlib import Path

import h5py
import pytest

import support

sys.path.insert(0, str(support.SOURCE / "test" / "reference"))
import journal as reference  # noqa: E402, F401

GOLDEN = support.SOURCE / "test" / "golden" / "journals"
RECORDER = support.BUILD / "slurm" / "acct_gather_profile_h5prof.so"
OUTDATED_RECORDER = support.BUILD / "test" / "outdated" / RECORDER.name
DUMP_JOURNAL = support.BUILD / "test" / "dump_journal"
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


def dump_node_step(path):
    """The attributes and tables of Slurm's file, in the form that dump() gives them."""
    with h5py.File(path, "r") as file:
        (node,) = file.values()
        attributes = attributes_of(node)
    tables = {}
    for name, rows in support.read_tables(path).items():
        bits = rows.view("u8").reshape(len(rows), len(rows.dtype)).tolist()
        tables[name.split("/", 1)[1]] = {
            "fields": {field: 1 + (rows.dtype[field].kind == "f") for field in rows.dtype.names},
            "rows": [" ".join(f"{value:x}" for value in row) for row in bits],
        }
    return {"attributes": attributes, "tables": tables}
