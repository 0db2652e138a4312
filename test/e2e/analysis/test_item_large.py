"""Both item extracts stream: long and wide steps stay under 256 MB, and their rows stay right."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import TASKS, make_table

pytestmark = support.unsanitized

LIMIT_MEGABYTES = 256 * 10**6 / 2**20
# Nodes, tasks a node, and rows. The cells of the second need several windows.
SHAPES = {"a day of 64 tasks": (4, 16, 86_400), "a step of 10,000 tasks": (100, 100, 1_000)}


@pytest.fixture(scope="module", params=SHAPES)
def large_job(request, tmp_path_factory):
    """A job file in which every task's RSS is its row's number modulo 997."""
    nodes, tasks, rows = SHAPES[request.param]
    chunk_rows = min(rows, 8_640)
    table = make_table(TASKS, rows, RSS=np.arange(rows) % 997)
    chunks = {row: zlib.compress(table[row:row + chunk_rows].tobytes(), 1)
              for row in range(0, rows, chunk_rows)}
    path = tmp_path_factory.mktemp("large") / "job_1.h5"
    with h5py.File(path, "w") as file:
        model = file.create_dataset("model", (rows,), TASKS, chunks=(chunk_rows,),
                                    compression="gzip")
        for row, chunk in chunks.items():
            model.id.write_direct_chunk((row,), chunk)
        for node in range(nodes):
            group = file.create_group(f"Steps/0/Nodes/n{node}/Tasks")
            for task in range(node * tasks, (node + 1) * tasks):
                group.copy(model, str(task))
        del file["model"]
    yield path, nodes * tasks, rows
    path.unlink()


@pytest.mark.parametrize("command, figures, sum_column", [
    ([support.H5PROF, "item", "--by", "task"], 10, 7), ([support.SH5UTIL, "-I", "-i"], 9, 6)],
    ids=["h5prof", "sh5util"])
def test_memory_and_every_row(large_job, command, figures, sum_column):
    path, tasks, rows = large_job
    output = Path("out.csv")
    megabytes = support.peak_megabytes(*command, path, "-s", "Tasks", "-d", "RSS", "-o", output)
    assert megabytes < LIMIT_MEGABYTES
    with output.open() as lines:
        assert next(lines).count(",") + 1 == figures + tasks
        for row, line in zip(range(rows), lines, strict=True):
            *cells, columns = line.split(",", figures)
            assert (cells[1], cells[sum_column]) == (str(row), str(row % 997 * tasks))
            assert "," + columns == f",{row % 997}" * tasks + "\n"
    output.unlink()
