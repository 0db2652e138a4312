"""Prints where the bytes of a file go, by column and by stage."""

from collections import Counter

import h5py

from .pipeline import all_objects, is_compressed, raw_chunks


def explain(path):
    bits = Counter()
    with h5py.File(path, "r") as file:
        for dataset in filter(is_compressed, all_objects(file)):
            ledger = Counter()
            for _ in raw_chunks(dataset, ledger):
                pass
            for (column, stage), count in ledger.items():
                bits[column_name(dataset.dtype, column), stage] += count

    size = path.stat().st_size
    in_chunks = sum(bits.values()) // 8
    print(f"{size} bytes: {in_chunks} in h5prof chunks, {size - in_chunks} in the rest of the file")
    by_column, by_stage = Counter(), Counter()
    for (column, stage), count in (+bits).items():
        by_column[column] += count
        by_stage[stage] += count

    def print_line(label, count):
        print(f"{count / 8:14.1f} {count / 8 / in_chunks:7.1%}  {label}")

    print(f"\n{'Bytes':>14} {'Share':>7}  Stage")
    for stage, count in by_stage.most_common():
        print_line(stage, count)
    print(f"\n{'Bytes':>14} {'Share':>7}  Column and stage")
    for column, total in by_column.most_common():
        print_line(column, total)
        for (owner, stage), count in (+bits).most_common():
            if owner == column:
                print_line(f"    {stage}", count)


def column_name(dtype, column):
    """The fields that a column covers. Columns of the same name are added up over all datasets."""
    if column is None:
        return "(no column)"
    names = [name for name in dtype.names or ()
             if column.offset - dtype[name].itemsize < dtype.fields[name][1] < column.end]
    return ", ".join(names) or f"({'float' if column.is_float else 'integer'}{8 * column.width})"
