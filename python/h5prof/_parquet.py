"""Writing a stream of samples as a Parquet data set."""

from __future__ import annotations

import os
import tempfile

import pyarrow as pa
import pyarrow.dataset as ds

from . import _native

# Each open file holds its rows until they make a group, so this and the number of files bound the
# memory. A partition whose file was closed goes on in another.
_LEAST_GROUP_ROWS = 16_384
_OPEN_FILES = 64
_MOST_FILE_ROWS = 50_000_000


def write(source: object, folder: str, partition_by: list[str]) -> None:
    reader = pa.RecordBatchReader.from_stream(source)
    for name in set(partition_by) - set(reader.schema.names):
        raise ValueError(f"no column {name!r}; there are {', '.join(reader.schema.names)}")
    if os.path.lexists(folder) and os.listdir(folder):
        raise FileExistsError(f"{folder} is not empty")
    parent = os.path.dirname(os.path.realpath(folder))
    os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".h5prof-", dir=parent) as scratch:
        written = os.path.join(scratch, "data")
        os.mkdir(written)
        ds.write_dataset(
            pa.RecordBatchReader.from_batches(reader.schema, _native.with_our_errors(reader)),
            written,
            format="parquet",
            file_options=ds.ParquetFileFormat().make_write_options(compression="zstd"),
            partitioning=partition_by or None,
            partitioning_flavor="hive" if partition_by else None,
            max_partitions=2**31 - 1,
            max_open_files=_OPEN_FILES,
            min_rows_per_group=_LEAST_GROUP_ROWS,
            max_rows_per_file=_MOST_FILE_ROWS,
            preserve_order=True,
        )
        os.rename(written, os.path.realpath(folder))
