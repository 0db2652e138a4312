"""Copies an HDF5 file with every h5prof dataset decoded. It needs h5py, and no plugin."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

from .explain import explain
from .pipeline import Refusal, all_objects, is_compressed, raw_chunks

ALL_FILTERS = 0


def rescue(source, output):
    """Replaces the datasets within a copy of the file's bytes, so that all else stays as it is."""
    if os.path.lexists(output):
        raise Refusal(f"{output} already exists")
    if not output.parent.is_dir():
        raise Refusal(f"there is no folder {output.parent} for the copy")
    with h5py.File(source, "r") as original, \
            tempfile.TemporaryDirectory(prefix=".rescue-", dir=output.parent) as folder:
        draft = shutil.copyfile(source, Path(folder) / "draft.h5")
        with h5py.File(draft, "r+") as file:
            twins = {item: decoded_twin(original, item)
                     for item in all_objects(file) if is_compressed(item)}
            for item in all_objects(file):
                redirect_references(file, twins.get(item, item), twins)
            for group in [item for item in all_objects(file) if isinstance(item, h5py.Group)]:
                redirect_links(group, twins)
        with open(draft, "r+b") as written:
            os.fsync(written.fileno())
        os.rename(draft, output)


def decoded_twin(original, dataset):
    """A nameless dataset beside `dataset`, the same but for its filters."""
    properties = dataset.id.get_create_plist()
    properties.remove_filter(ALL_FILTERS)
    twin = h5py.h5d.create(dataset.file.id, None, dataset.id.get_type(), dataset.id.get_space(),
                           properties)
    for corner, raw in raw_chunks(original[h5py.h5i.get_name(dataset.id)]):
        twin.write_direct_chunk(corner, raw)
    for name in dataset.attrs:
        old = dataset.attrs.get_id(name)
        new = h5py.h5a.create(twin, old.name, old.get_type(), old.get_space())
        if old.shape is None:
            continue
        if old.dtype.hasobject:
            new.write(read_objects(old), h5py.h5t.py_create(old.dtype))
        else:  # As bytes: a conversion would cut Slurm's strings, which have no room for a null.
            data = np.zeros(old.shape, f"V{old.get_type().get_size()}")
            old.read(data, old.get_type())
            new.write(data, old.get_type())
    return h5py.Dataset(twin)


def read_objects(attribute):
    data = np.zeros(attribute.shape, attribute.dtype)
    attribute.read(data, h5py.h5t.py_create(attribute.dtype))
    return data


def redirect_references(file, item, twins):
    """Points the references in an object, such as those of dimension scales, at the twins."""
    def redirect(value):
        if isinstance(value, np.ndarray) and value.dtype.names:
            for field in value.dtype.names:
                redirect(value[field])
        elif isinstance(value, np.ndarray) and value.dtype.hasobject:
            for index in np.ndindex(value.shape):
                value[index] = redirect(value[index])
        elif isinstance(value, h5py.Reference) and value and file[value] in twins:
            twin = twins[file[value]].id
            if isinstance(value, h5py.RegionReference):
                region = h5py.h5r.get_region(value, file.id)
                return h5py.h5r.create(twin, b".", h5py.h5r.DATASET_REGION, region)
            return h5py.h5r.create(twin, b".", h5py.h5r.OBJECT)
        return value

    def has_references(holder):
        return holder.get_type().detect_class(h5py.h5t.REFERENCE) and holder.shape is not None

    for attribute in filter(has_references, map(item.attrs.get_id, item.attrs)):
        attribute.write(redirect(read_objects(attribute)), h5py.h5t.py_create(attribute.dtype))
    if isinstance(item, h5py.Dataset) and has_references(item.id):
        item[...] = redirect(item[...])


def redirect_links(group, twins):
    """Points a group's hard links at the twins, and keeps their order where it is recorded."""
    names = list(group.id)
    targets = {name: twins.get(group[name]) for name in names
               if group.id.links.get_info(name).type == h5py.h5l.TYPE_HARD}
    if all(twin is None for twin in targets.values()):
        return
    is_ordered = group.id.get_create_plist().get_link_creation_order()
    unused_name = max(names) + b"~"
    for name in names:
        if targets.get(name) is not None:
            encoding = h5py.h5p.create(h5py.h5p.LINK_CREATE)
            encoding.set_char_encoding(group.id.links.get_info(name).cset)
            group.id.unlink(name)
            h5py.h5o.link(targets[name].id, group.id, name, encoding)
        elif is_ordered:
            group.id.links.move(name, group.id, unused_name)
            group.id.links.move(unused_name, group.id, name)


def main():
    parser = argparse.ArgumentParser(prog="python -m h5prof_rescue", description=__doc__)
    parser.add_argument("input", metavar="IN.h5", type=Path)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("output", metavar="OUT.h5", type=Path, nargs="?", help="must not exist")
    action.add_argument("--explain", action="store_true", help="print where the bytes of IN.h5 go")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the draft is removed.
    if hasattr(signal, "SIGPIPE"):  # Windows has none.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        options.input.open("rb").close()
        if not h5py.is_hdf5(options.input):
            raise Refusal("not an HDF5 file")
        if options.explain:
            explain(options.input)
        else:
            rescue(options.input, options.output)
    except (Refusal, OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)  # h5py raises any of these.
        print(f"rescue: {options.input}: {' '.join(cause.split())}", file=sys.stderr, flush=True)
        os._exit(1)  # HDF5 1.10 crashes while it cleans up after a failed write.
    except KeyboardInterrupt:
        sys.exit("rescue: interrupted")


if __name__ == "__main__":
    main()
