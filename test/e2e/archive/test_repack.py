"""repack keeps all that a file holds."""

import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import (FILTER_ID, attributes, contents, damage_chunk, filters_of, listing,
                           noisy_tasks, with_fault, write_job)
from support import h5prof, one_line, run

RANDOM = np.random.default_rng(3)
PADDED = np.dtype({"names": ["a", "b", "c"], "formats": [">i2", ("<f4", (2, 3)), "S5"],
                   "offsets": [0, 4, 32], "itemsize": 40})
ARRAYS = {
    "scalar": np.float64(2.5), "none": np.zeros((0, 3)), "one": np.arange(1),
    "bytes": RANDOM.integers(0, 256, 70001, np.uint8), "half": np.arange(9, dtype="f2"),
    "long": np.arange(9, dtype=np.longdouble), "complex": np.arange(9) * 1j,
    "flags": np.arange(9) > 3, "text": np.array([b"abc", b"de"]),
    "special": np.array([np.nan, -0.0, np.inf], ">f8"), "wide": RANDOM.random((3, 70001)),
    "cube": RANDOM.random((33, 70, 71)).astype("f4"), "five": RANDOM.random((2, 3, 4, 5, 6)),
    "padded": np.ones(50, PADDED), "nested": np.ones((4, 5), [("x", PADDED), ("y", "<u8")]),
    "enum": np.array([1, 2], h5py.enum_dtype({"on": 1, "off": 2}, "i1")),
    "opaque": np.frombuffer(RANDOM.bytes(21), "V7"),
}


def repack(*options):
    result = h5prof("repack", "in.h5", "out.h5", *options)
    assert result.stdout.startswith("Repacked ") and result.stderr == ""
    return h5py.File("out.h5", "r")


@pytest.mark.parametrize("codec, stages", [("prof", [FILTER_ID]), ("gzip", [2, 1])])
def test_arrays_of_every_type_and_shape(codec, stages):
    with h5py.File("in.h5", "w") as file:
        for name, values in ARRAYS.items():
            file[f"deep/down/{name}"] = values
            if values.nbytes < 5000:
                file["deep"].attrs[name] = values
        file.create_dataset("squeezed", data=ARRAYS["cube"], chunks=(7, 9, 11), compression="gzip",
                            fletcher32=True)
        file["null"] = h5py.Empty("f4")
        file.attrs["null"] = h5py.Empty("i2")
    with repack("--codec", codec) as file:
        for name, values in ARRAYS.items():
            copy = file["deep/down"][name]
            assert (copy.dtype, copy.shape) == (values.dtype, values.shape)
            assert [stage[0] for stage in filters_of(copy)] == (stages if copy.shape else [])
            np.testing.assert_array_equal(copy[()], values)
            if values.nbytes < 5000:
                np.testing.assert_array_equal(file["deep"].attrs[name], values)
        np.testing.assert_array_equal(file["squeezed"], ARRAYS["cube"])
        assert file["null"].shape is None and file.attrs["null"] == h5py.Empty("i2")


def test_a_job_file_shrinks_and_comes_back_for_readers_without_the_plugin():
    tables = {f"Tasks/{task}": support.make_table(support.TASKS, 9000, RSS=task)
              for task in range(4)}
    support.write_job_file("in.h5", {"0": {"n1": tables, "n2": tables}, "batch": {"n1": {}}})
    with h5py.File("in.h5") as original, repack() as copy:
        assert contents(copy) == contents(original)
    assert os.path.getsize("out.h5") * 100 < os.path.getsize("in.h5")
    h5prof("repack", "out.h5", "plain.h5", env=support.environment(H5PROF_CODEC="gzip"))
    assert run("h5diff", "in.h5", "plain.h5").stdout == ""


def test_values_of_variable_length():
    words = ["", "a", "température"] * 4000
    with h5py.File("in.h5", "w") as file:
        file["words"] = words
        file["word"] = "one"
        file.attrs["words"] = words[:3]
        file.create_dataset("ragged", (3,), h5py.vlen_dtype("f8"))[:2] = [np.arange(2.), np.ones(9)]
        file["rows"] = np.array([(1, "x"), (2, "yz")], [("n", "i4"), ("s", h5py.string_dtype())])
    with repack() as file:
        assert file["words"].asstr()[()].tolist() == words and file["word"][()] == b"one"
        assert file.attrs["words"].tolist() == words[:3]
        assert [row.tolist() for row in file["ragged"]] == [[0, 1], [1] * 9, []]
        assert file["rows"][()].tolist() == [(1, b"x"), (2, b"yz")]


def test_links_are_copied_and_not_followed():
    os.mkfifo("never-opened.h5")
    with h5py.File("in.h5", "w") as file:
        file["a/data"] = np.arange(5)
        file["twin"] = file["a/data"]
        file["a/up"] = file["/"]
        file["soft"] = h5py.SoftLink("/a/data")
        file["dangling"] = h5py.SoftLink("/nowhere")
        file["outside"] = h5py.ExternalLink("never-opened.h5", "/x")
        file.create_dataset("raw", (4,), "i4", external=[("never-opened.h5", 0, 16)]).attrs["n"] = 1
        layout = h5py.VirtualLayout((4,), "i4")
        layout[:] = h5py.VirtualSource("never-opened.h5", "x", (4,))
        file.create_virtual_dataset("view", layout)
    with repack() as file:
        assert file["twin"] == file["a/data"] and file["a/up"] == file["/"]
        assert [file.get(name, getlink=True).path for name in ("soft", "dangling", "outside")] == [
            "/a/data", "/nowhere", "/x"]
        assert file.get("outside", getlink=True).filename == "never-opened.h5"
        assert file["raw"].external == [("never-opened.h5", 0, 16)] and file["raw"].attrs["n"] == 1
        assert file["view"].virtual_sources()[0].file_name == "never-opened.h5"


def test_references_point_into_the_copy():
    with h5py.File("in.h5", "w") as file:
        file["z/time"] = np.arange(6.0)
        file["power"] = np.arange(6) * 10
        file["z/time"].make_scale("time")
        file["power"].dims[0].attach_scale(file["z/time"])
        file.create_dataset("objects", (3,), h5py.ref_dtype)[:2] = [file["z"].ref, file.ref]
        file.create_dataset("regions", (2,), h5py.regionref_dtype)[0] = file["power"].regionref[2:4]
        file.attrs["favourite"] = file["power"].ref
    with repack() as file:
        assert file["power"].dims[0]["time"].name == "/z/time"
        assert [ref and file[ref].name for ref in file["objects"][:2]] == ["/z", "/"]
        assert not file["objects"][2] and not file["regions"][1]
        region = file["regions"][0]
        assert file[region][region].tolist() == [20, 30]
        assert file[file.attrs["favourite"]].name == "/power"


def test_order_types_comments_and_the_user_block():
    with h5py.File("in.h5", "w", track_order=True, userblock_size=512) as file:
        file["zeta"] = np.dtype([("a", "i4"), ("b", "f8")])
        file["zeta"].attrs["note"] = "a type"
        file.create_dataset("mid", (5,), file["zeta"], track_order=True)
        file.create_group("alpha")
        h5py.h5g.GroupID.set_comment(file.id, b"alpha", b"a comment")
        for name in "zyxwvutsrqp":
            file["mid"].attrs[name] = 1
    with open("in.h5", "r+b") as stream:
        stream.write(b"MATLAB 7.3")
    with repack() as file:
        assert list(file["/"]) == ["zeta", "mid", "alpha"]
        assert "".join(file["mid"].attrs) == "zyxwvutsrqp"
        assert file["mid"].id.get_type().committed() and file["zeta"].attrs["note"] == "a type"
        assert file.id.get_comment(b"alpha") == b"a comment"
    assert Path("out.h5").read_bytes().startswith(b"MATLAB 7.3")


def test_an_array_can_still_grow_into_its_fill_value():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("log", data=np.ones((3, 2)), maxshape=(None, 2), fillvalue=-1)
    repack().close()
    with h5py.File("out.h5", "r+") as file:
        assert file["log"][0, 0] == 1  # HDF5 loads a plugin to read, but not to resize.
        file["log"].resize((4, 2))
        assert file["log"][2:].tolist() == [[1, 1], [-1, -1]]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_huge_array_that_is_nearly_empty(libver):
    with h5py.File("in.h5", "w", libver=libver) as file:
        sparse = file.create_dataset("sparse", (10**6, 10**6), "f8", chunks=(50, 50), fillvalue=7,
                                     maxshape=(None, None))
        sparse[123456, 999999] = sparse[5, 5] = 1
        file.create_dataset("unwritten", (10**12,), "i1", fillvalue=3)
        file.create_dataset("sideways", (400, 4000), "f8", chunks=(10, 10),
                            maxshape=(400, None))[395, 25] = 2
    with repack() as file:
        assert file["sparse"][123456, -2:].tolist() == [7, 1] and file["sparse"][5, 5] == 1
        assert file["unwritten"][10**11] == 3
        assert np.argwhere(file["sideways"][()]).tolist() == [[395, 25]]


@pytest.mark.skipif(not shutil.which("ncgen"), reason="netCDF is absent")
def test_a_netcdf_file_stays_one():
    Path("in.cdl").write_text("""netcdf x { types: compound pair { int a; float b; };
        dimensions: time = UNLIMITED; node = 2;
        variables: double time(time); float power(time, node); power:units = "W"; pair p(node);
        string label(node); :title = "t";
        data: time = 1, 2; power = 1, 2, 3, _; p = {1, 2}, {3, 4}; label = "a", "b"; }""")
    run("ncgen", "-4", "-o", "in.h5", "in.cdl")
    repack("--codec", "gzip").close()
    assert run("ncdump", "-n", "x", "out.h5").stdout == run("ncdump", "-n", "x", "in.h5").stdout


@support.needs_public_data
@pytest.mark.parametrize("name", ["balsamic/job_123.h5", "emmy/metrics.h5"])
def test_public_files(name):
    shutil.copyfile(support.PUBLIC / name, "in.h5")
    with h5py.File("in.h5") as original, repack() as copy:
        assert contents(copy) == contents(original) and attributes(copy) == attributes(original)


@support.unsanitized
def test_memory_does_not_follow_the_arrays_size():
    with h5py.File("in.h5", "w") as file:
        array = file.create_dataset("big", (40, 1 << 20), "f8", chunks=(1, 1 << 18), compression=1)
        for row in range(len(array)):
            array[row] = row
    assert support.peak_megabytes(support.H5PROF, "repack", "in.h5", "out.h5") < 256


@pytest.mark.parametrize("arguments, status, cause", [
    ("missing.h5 out.h5", 1, "No such file"), ("text out.h5", 1, "not an HDF5 file"),
    ("in.h5 in.h5", 1, "is an input"), ("in.h5 .", 1, "not a regular file"),
    ("damaged.h5 out.h5", 1, "n1/Tasks/0"), ("in.h5", 2, "two files")])
def test_a_mistake_gets_one_line_and_no_file(arguments, status, cause):
    shutil.copyfile(shutil.move(write_job(".", 5, nodes=["n1"])[0], "in.h5"), "damaged.h5")
    damage_chunk("damaged.h5", "n1/Tasks/0")
    Path("text").write_text("notes")
    assert cause in one_line(h5prof("repack", *arguments.split(), status=status))
    assert listing() == ["damaged.h5", "in.h5", "text"]


@pytest.mark.parametrize("fault", ["size limit", "lost write"])
def test_a_failed_repack_leaves_the_old_output(fault):
    support.write_job_file("in.h5", {"0": {"n1": {"Tasks/0": noisy_tasks(20000, 1)}}})
    Path("out.h5").write_text("old")
    limit = 50000 if fault == "size limit" else resource.RLIM_INFINITY
    prefix = with_fault("pwrite64:retval=8:when=3") if fault == "lost write" else []
    one_line(run(*prefix, support.H5PROF, "repack", "in.h5", "out.h5", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))))
    assert Path("out.h5").read_text() == "old" and listing() == ["in.h5", "out.h5"]


@pytest.mark.parametrize("kind", ["more steps", "exact values", "node-step file", "unnamed job"])
def test_an_output_with_samples_of_its_own_is_backed_up(kind):
    first, second, *_ = write_job("in", 5, steps=["0", "1"])
    h5prof("merge", "-j", 5, "-p", "in", "-o", "out.h5")
    if kind == "more steps":
        h5prof("merge", "-j", "5.0", "-p", "in", "-o", "in.h5")
    elif kind == "exact values":
        h5prof("repack", "out.h5", "in.h5", "--tolerance", "ReadMB=1")
    else:
        shutil.copy(first, "in.h5")
        shutil.copy(second, "out.h5")
    if kind == "unnamed job":
        support.write_job_file("out.h5", {"0": {"n1": {"Tasks/0": noisy_tasks(9, 1)}}})
    before = Path("out.h5").read_bytes()
    assert "out.bak1.h5" in one_line(h5prof("repack", "in.h5", "out.h5"))
    assert Path("out.bak1.h5").read_bytes() == before


def test_another_jobs_file_is_backed_up_but_no_earlier_copy():
    for job in (5, 6):
        support.write_job_file(f"job_{job}.h5", {"0": {"n1": {"Tasks/0": noisy_tasks(9, job)}}})
    before = Path("job_6.h5").read_bytes()
    assert "job_6.bak1.h5" in one_line(h5prof("repack", "job_5.h5", "job_6.h5"))
    assert Path("job_6.bak1.h5").read_bytes() == before
    for options in ([], ["--tolerance", "ReadMB=1"], []):
        assert h5prof("repack", "job_5.h5", "small.h5", *options).stderr == ""
