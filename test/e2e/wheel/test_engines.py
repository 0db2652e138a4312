"""pyarrow, DuckDB, Polars and Dask take `h5prof.samples`. `scripts/conda-forge wheel` runs this."""

import os
import shutil
from pathlib import Path

import duckdb
import h5py
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import support
from python_support import (
    PEAK_KIB,
    assert_ctrl_c_stops,
    h5prof,
    python,
    write_archive,
    write_long_job,
)

BY_JOB = """SELECT Job, count(*), sum(RSS), count(GPUMemMB), count(DISTINCT Step) FROM {}
            GROUP BY Job ORDER BY Job"""


@pytest.fixture
def expected():
    """What BY_JOB must find in ./archive."""
    frames = {job: source.read() for job, source in write_archive().items()}
    return [
        (job, len(rows), rows.RSS.sum(), len(rows) * ("GPUMemMB" in rows), rows.Step.nunique())
        for job, rows in frames.items()
    ]


def damage(path):
    with h5py.File(path) as file:
        chunk = file["Steps/0/Nodes/node1/Tasks/2"].id.get_chunk_info(0)
    data = np.memmap(path)
    data[chunk.byte_offset + chunk.size // 2] ^= 1
    data.flush()


@pytest.mark.parametrize("clean", [False, True])
def test_pyarrow(expected, clean):
    table = pa.table(h5prof.samples("archive", clean=clean))
    table.validate(full=True)
    assert table["RSS"].num_chunks > 1
    assert table.schema.field("EpochTime").type == pa.timestamp("s", "UTC")
    assert table.schema.field("RSS").type == (pa.float64() if clean else pa.uint64())
    groups = table.group_by(["Job", "User"]).aggregate([("RSS", "sum"), ("GPUMemMB", "count")])
    # A task's first GPU sample is garbage.
    assert [tuple(row.values()) for row in groups.sort_by("Job").to_pylist()] == [
        (job, "ann" if job < 3 else "bob", rss, gpus - (clean and gpus > 0))
        for job, _, rss, gpus, _ in expected
    ]


def test_duckdb_queries_twice_and_joins(expected):
    rows = h5prof.samples("archive")  # noqa: F841 (DuckDB finds it by name)
    for _ in range(2):
        assert duckdb.sql(BY_JOB.format("rows")).fetchall() == expected
    assert duckdb.sql("SELECT Job FROM rows LIMIT 1").fetchall() == [(1,)]
    fullest = "SELECT a.Job FROM rows a WHERE RSS = (SELECT max(RSS) FROM rows WHERE Job = 900)"
    assert duckdb.sql(fullest).fetchall() == [(900,)] * 50
    batch = "SELECT count(*) FROM rows WHERE Step = 'batch' AND User = 'bob' AND GPUMemMB = 300"
    assert duckdb.sql(batch).fetchall() == [(50,)]


def test_polars(expected):
    samples = h5prof.samples("archive")
    figures = pl.len(), pl.sum("RSS"), pl.count("GPUMemMB"), pl.n_unique("Step")
    assert pl.DataFrame(samples).group_by("Job").agg(figures).sort("Job").rows() == expected
    lazy = pl.scan_arrow_c_stream(samples).group_by("Job").agg(figures).sort("Job")
    assert lazy.collect(engine="streaming").rows() == expected


@pytest.mark.parametrize(
    "query",
    [
        "duckdb.sql('SELECT sum(RSS) FROM rows').fetchone()[0]",
        "pl.scan_arrow_c_stream(rows).select(pl.sum('RSS')).collect(engine='streaming').item()",
        "rows.to_parquet('out') or 5 * pyarrow.dataset.dataset('out').count_rows()",
        "sum(pa.compute.sum(b['RSS']).as_py() for b in pa.RecordBatchReader.from_stream(rows))",
    ],
)
def test_memory_is_bounded(query):
    write_long_job("job_5.h5", rows=10_000_000)
    code = f"""
        import duckdb, h5prof, polars as pl, pyarrow as pa, pyarrow.compute, pyarrow.dataset
        before, rows = peak_kib(), h5prof.samples(".")
        print({query}, peak_kib() - before)
    """
    total, grown_kib = python(PEAK_KIB, code).split()[-2:]
    # The rows take 1,100 MB.
    assert int(total) == 50_000_000 and int(grown_kib) < 500_000


def test_damage_reaches_each_engine(expected):
    damage("archive/ann/job_2.h5")
    rows = h5prof.samples("archive")
    for query in (pa.table, pl.DataFrame, lambda _: duckdb.from_arrow(rows).sum("RSS").fetchall()):
        with pytest.raises(Exception, match="job_2.h5: /Steps/0/Nodes/node1: Tasks/2"):
            query(rows)
    with pytest.raises(h5prof.Error, match="job_2.h5"):
        rows.to_parquet("out")
    assert sorted(os.listdir()) == ["archive", "unmerged"]


@pytest.mark.parametrize("call", ["pyarrow.table(rows)", "rows.to_parquet('out')"])
def test_ctrl_c(call):
    write_long_job("job_5.h5")
    assert_ctrl_c_stops("import pyarrow.dataset; rows = h5prof.samples('.')", call)
    assert os.listdir() == ["job_5.h5"]


def test_parquet(expected):
    samples = h5prof.samples("archive")
    samples.to_parquet("out")
    assert sorted(os.listdir("out")) == ["User=ann", "User=bob"]
    assert duckdb.sql(BY_JOB.format("'out/*/*.parquet'")).fetchall() == expected
    table = pa.table(samples)
    assert pq.read_table("out").select(table.schema.names).cast(table.schema).equals(table)
    with pytest.raises(FileExistsError):
        samples.to_parquet("out")

    samples.to_parquet(Path("by/job"), partition_by=["User", "Job"])
    assert sorted(os.listdir("by/job/User=bob")) == ["Job=12", "Job=900"]
    samples.to_parquet("flat", partition_by=[])
    assert duckdb.sql(BY_JOB.format("'flat/*.parquet'")).fetchall() == expected
    with pytest.raises(ValueError, match="no column 'Day'"):
        samples.to_parquet("days", partition_by="Day")


def test_parquet_of_no_rows_has_its_columns():
    support.write_job_file(
        "job_1.h5", {"0": {"n": {"Energy": support.make_table(support.ENERGY, 0)}}}
    )
    samples = h5prof.samples("job_1.h5", "Energy")
    samples.to_parquet("out")
    assert pq.read_table("out").schema.names == pa.table(samples).schema.names
    assert duckdb.sql("SELECT count(Power) FROM 'out/**/*.parquet'").fetchall() == [(0,)]


def test_parquet_keeps_each_users_rows_together():
    rows = support.make_table(support.ENERGY, 20_000)
    support.write_node_step(".", 1, 0, "n", {"Energy": rows})
    support.h5prof("merge", "-j", 1, "-p", ".", "--remove")
    for job in range(1, 121):
        path = Path(f"archive/u{job % 60}/job_{job}.h5")
        path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(shutil.copy("job_1.h5", path), "r+") as file:
            file.attrs.modify("Job Id", [job])
    h5prof.samples("archive", "Energy").to_parquet("out")
    counts = [pq.read_metadata(path).num_rows for path in Path("out").glob("*/*")]
    # The rows are written in two pieces, which only one user may straddle.
    assert sum(counts) == 2_400_000 and len(counts) in (60, 61)


def test_dask_on_two_worker_processes(expected):
    frame = h5prof.samples("archive").to_dask(partition_rows=1)
    assert frame.npartitions == 4
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        sums = frame.groupby("Job").agg({"Task": "count", "RSS": "sum", "GPUMemMB": "count"})
        assert list(sums.compute().sort_index().itertuples()) == [row[:4] for row in expected]
        assert len(frame) == sum(row[1] for row in expected)
        assert frame.compute().dtypes.equals(frame.dtypes)
        readers = frame.map_partitions(lambda rows: rows[:1].assign(Job=os.getpid())).compute()
    assert len(set(readers.Job) - {os.getpid()}) == 2
