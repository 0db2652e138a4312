"""What release 1.1.0 left harmed is named by verify and mended by repack."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from merge_support import damage_chunk
from plugin_support import assert_same, python, with_plugin
from support import h5prof, one_line, read_tables

GOLDEN = support.SOURCE / "test/golden/files"
PIPELINES = ["plain", "checksummed", "matrix"]


def harmed(kind, pipeline):
    """Copies one of the harmed datasets to in.h5, and returns the values last written to it."""
    with h5py.File(GOLDEN / "stale_masks_1.1.0.h5", "r") as golden, h5py.File("in.h5", "w") as file:
        golden.copy(f"{kind}/{pipeline}", file, "data")
        return golden[f"written/{pipeline}"][()]


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    "arguments", [("in.h5", "out.h5"), ("--in-place", "in.h5")], ids=["copy", "in-place"]
)
def test_encoded_chunks_that_are_marked_as_raw(pipeline, arguments):
    written = harmed("marked_raw", pipeline)
    assert not np.array_equal(read_tables("in.h5")["data"], written)
    line = one_line(h5prof("verify", "in.h5", status=1))
    assert "/data: the chunk at [" in line and "encoded but marked as raw" in line
    assert "mended" in one_line(h5prof("repack", *arguments))
    assert_same(read_tables(arguments[1])["data"], written)
    h5prof("verify", arguments[1])


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_raw_chunks_that_are_marked_as_encoded(pipeline):
    written = harmed("marked_encoded", pipeline)
    before = Path("in.h5").read_bytes()
    for command in ["verify"], ["repack", "--in-place"]:
        assert "repack IN OUT" in one_line(h5prof(*command, "in.h5", status=1))
    assert Path("in.h5").read_bytes() == before
    assert "no checksum confirms" in one_line(h5prof("repack", "in.h5", "out.h5"))
    assert_same(read_tables("out.h5")["data"], written)
    h5prof("verify", "out.h5", "--against", "in.h5")


def test_a_damaged_chunk_of_the_raw_size_is_not_taken_for_a_raw_one():
    written = harmed("sound", "plain")
    h5prof("repack", "in.h5", "out.h5")
    assert_same(read_tables("out.h5")["data"], written)
    with h5py.File("in.h5", "r") as file:
        sizes = [file["data"].id.get_chunk_info(i).size for i in range(len(written) // 32)]
    damage_chunk("in.h5", "data", sizes.index(32 * 8))
    assert "marked" not in one_line(h5prof("repack", "in.h5", "out.h5", status=1))


APPEND = {
    "h5py": """
with h5py.File("in.h5", "a") as file:
    rows = len(file["data"])
    file["data"].resize(rows + 100, axis=0)
    file["data"][rows:] = np.arange(rows, rows + 100)""",
    "PyTables": """
import tables
with tables.open_file("in.h5", "a") as file:
    rows = file.root.data.nrows
    file.root.data.append(np.arange(rows, rows + 100))""",
}
CREATE = {
    "h5py": """
with h5py.File("in.h5", "w") as file:
    file.create_dataset("data", data=np.arange({rows}), maxshape=(None,))""",
    "PyTables": """
import tables
with tables.open_file("in.h5", "w") as file:
    file.create_earray("/", "data", obj=np.arange({rows}), chunkshape=(1024,))""",
}


@pytest.mark.parametrize("program", APPEND)
@pytest.mark.parametrize("rows", [10_000, 1 << 17], ids=["within-a-chunk", "at-a-chunk's-end"])
def test_the_program_that_appended_before_a_repack_appends_after_it(program, rows):
    with_plugin(*python(CREATE[program].format(rows=rows)))
    assert "Repacked 1 of 1" in h5prof("repack", "--in-place", "in.h5").stdout
    for _ in range(2):
        assert with_plugin(*python(APPEND[program])).stderr == ""
    assert_same(read_tables("in.h5")["data"], np.arange(rows + 200))
    h5prof("verify", "in.h5")


def test_repacking_again_lets_it_append_to_what_an_earlier_release_repacked():
    shutil.copyfile(GOLDEN / "repacked_1.1.0.h5", "in.h5")
    assert "Repacked 1 of 1" in h5prof("repack", "--in-place", "in.h5").stdout
    assert "1 already done" in h5prof("repack", "--in-place", "in.h5").stdout
    with_plugin(*python(APPEND["h5py"]))
    assert_same(read_tables("in.h5")["data"], np.arange((1 << 17) + 100))


@pytest.mark.parametrize("cause", ["SWMR", "the filter was skipped"])
def test_a_bloated_file_is_not_taken_for_done(cause):
    values = np.random.default_rng(0).integers(0, 200, 8192)
    with h5py.File("test.h5", "w", libver="latest") as file:
        shape = {"chunks": values.shape, "maxshape": (None,)}
        log = file.create_dataset("log", values.shape, "i8", compression=48371, **shape)
        if cause == "SWMR":
            file.swmr_mode = True
            for end in range(32, len(values) + 1, 32):
                log[:end] = values[:end]
                log.flush()
        else:
            log.id.write_direct_chunk((0,), values.tobytes(), filter_mask=1)
    before = Path("test.h5").stat().st_size
    assert "Repacked 1 of 1" in h5prof("repack", "--in-place", "test.h5").stdout
    assert Path("test.h5").stat().st_size < before / 4
    assert_same(read_tables("test.h5")["log"], values)
    assert "1 already done" in h5prof("repack", "--in-place", "test.h5").stdout
