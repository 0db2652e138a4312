"""h5prof info, of a file that holds no job."""

import re
from pathlib import Path

import h5py
import numpy as np

import support
from support import h5prof, one_line


def info(*arguments):
    """The heading, and each dataset's cells by their column."""
    heading, _, columns, *lines = h5prof("info", *arguments).stdout.splitlines()
    rows = [dict(zip(columns.split(), re.split("  +", line))) for line in lines]
    return heading, {row["Dataset"]: row for row in rows}


def test_types_and_shapes():
    record = [("t", ">i4"), ("at", [("xy", "f4", (2, 3))]), ("name", "S5")]
    types = {
        "uint8": "u1",
        "float16": "f2",
        "{t: big-endian int32, at: {xy: 2x3 of float32}, name: string[5]}": record,
        "string": h5py.string_dtype(),
        "list of int64": h5py.vlen_dtype("i8"),
        "enum of int8": bool,
        "reference": h5py.ref_dtype,
        "bytes[3]": "V3",
    }
    with h5py.File("any.h5", "w") as file:
        for index, dtype in enumerate(types.values()):
            file.create_dataset(f"Steps/{index}", (4, 5), dtype)
        file["scalar"], file["null"], file["a\x1b[2J\n"] = 1.0, h5py.Empty("f8"), np.zeros(0)
        file["wide"] = np.zeros(1, [(f"field{index}", "f8") for index in range(500)])
        file["Steps/loop"], file["gone"] = file["/"], h5py.ExternalLink("other.h5", "/")
    heading, rows = info("any.h5")
    assert heading.startswith("12 datasets in a file of ") and len(rows) == 12
    assert [rows[f"/Steps/{index}"]["Type"] for index in range(len(types))] == list(types)
    shapes = [rows[name]["Shape"] for name in ("/Steps/0", "/scalar", "/null", "/a?[2J?")]
    assert shapes == ["4x5", "scalar", "null", "0"]
    assert rows["/wide"]["Type"].endswith("...") and len(rows["/wide"]["Type"]) < 400


def test_filters_and_ratios():
    values = np.sin(np.arange(8192) / 99)
    settings = {
        "none": {},
        "shuffle,gzip,fletcher32": {"shuffle": True, "compression": "gzip", "fletcher32": True},
        "lzf(32000)": {"compression": "lzf"},
        "h5prof": {"compression": 48371, "compression_opts": (1, 5, 2)},
    }
    with h5py.File("any.h5", "w") as file:
        ratios = {}
        for name, options in settings.items():
            dataset = file.create_dataset(name, data=values, **options)
            file.flush()
            ratios[name] = round(values.nbytes / dataset.id.get_storage_size(), 1)
        file.create_dataset("sparse", (10**12,), "u1", chunks=(1024,))[:5] = 1
        file.create_dataset("unwritten", (100,), "u1")
        file.create_dataset("outside", (8,), "u1", external=[("raw", 0, 8)])
        file["words"] = ["long text " * 100] * 10
    _, rows = info("any.h5")
    for name, ratio in ratios.items():
        row = rows[f"/{name}"]
        assert (row["Filters"], row["Raw"], float(row["Ratio"])) == (name, "64.0 KiB", ratio)
        assert row["Tolerance"] == ("0.05" if name == "h5prof" else "-")
    # What was never written, or lies outside the dataset's storage, is not taken for compression.
    assert (rows["/sparse"]["Raw"], rows["/sparse"]["Ratio"]) == ("1.00 KiB", "1")
    assert [rows[name]["Ratio"] for name in ("/unwritten", "/outside", "/words")] == ["-"] * 3


def test_a_job_file_on_request():
    job = support.SOURCE / "test" / "golden" / "files" / "job_10_lossy.h5"
    _, rows = info(job, "--datasets")
    assert set(rows) == {f"/{name}" for name in support.read_tables(job)}
    assert {row["Tolerance"] for name, row in rows.items() if "Network" in name} == {"0.001"}
    assert "--datasets takes one" in one_line(h5prof("info", "--datasets", "-j", 1, status=2))


def test_an_empty_file_and_a_damaged_one(monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # libhdf5 leaks a header that it refuses.
    h5py.File("empty.h5", "w").close()
    assert h5prof("info", "empty.h5").stdout.startswith("0 datasets in a file of ")
    with h5py.File("any.h5", "w", libver="latest") as file:
        file["first"], file["second"] = [1], [2]
        address = h5py.h5o.get_info(file["second"].id).addr
    damaged = bytearray(Path("any.h5").read_bytes())
    damaged[address + 20] ^= 1
    Path("any.h5").write_bytes(damaged)
    failed = h5prof("info", "any.h5", status=1)
    assert re.match("h5prof: any.h5: .*second", one_line(failed)) and failed.stdout == ""
