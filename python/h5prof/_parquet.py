"""Writing a stream of samples as a Parquet data set."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from . import _native

# Given a whole stream, pyarrow reads far ahead of its writing. So it gets a piece at a time.
_PIECE_BYTES = 100 << 20
_LEAST_GROUP_ROWS = 250_000


def _write_piece(
    batches: Iterator[pa.RecordBatch], folder: str, number: int, partition_by: list[str]
) -> bool:
    """Returns whether there were any rows left. They are freed before the next piece is read."""
    piece, size = [], 0
    while size < _PIECE_BYTES and (batch := next(batches, None)) is not None:
        piece.append(batch)
        size += batch.nbytes
    if piece:
        ds.write_dataset(
            pa.Table.from_batches(piece),
            folder,
            basename_template=f"part-{number:05}-{{i}}.parquet",
            existing_data_behavior="overwrite_or_ignore",
            format="parquet",
            file_options=ds.ParquetFileFormat().make_write_options(compression="zstd"),
            partitioning=partition_by or None,
            partitioning_flavor="hive" if partition_by else None,
            max_partitions=2**31 - 1,
            max_open_files=256,
            min_rows_per_group=_LEAST_GROUP_ROWS,
            use_threads=False,
        )
    return bool(piece)


def write(source: object, folder: str, partition_by: list[str]) -> None:
    reader = pa.RecordBatchReader.from_stream(source)
    for name in set(partition_by) - set(reader.schema.names):
        raise ValueError(f"no column {name!r}; the columns are {', '.join(reader.schema.names)}")
    if os.path.lexists(folder) and os.listdir(folder):
        raise FileExistsError(f"{folder} is not empty")
    parent = os.path.dirname(os.path.realpath(folder))
    os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".h5prof-", dir=parent) as scratch:
        written = os.path.join(scratch, "data")
        os.mkdir(written)
        batches, number = _native.with_our_errors(reader), 0
        while _write_piece(batches, written, number, partition_by):
            number += 1
        # Readers refuse a folder with no file to give them the columns.
        if not os.listdir(written):
            pq.write_table(reader.schema.empty_table(), os.path.join(written, "empty.parquet"))
        os.rename(written, os.path.realpath(folder))
