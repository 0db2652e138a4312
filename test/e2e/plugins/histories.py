"""Random histories of a file, checked against a model. Usage: histories.py PLUGINS H5PROF SEEDS

Each visit to the file is a forked process, in which the plugin is absent, on the path but not yet
loaded, or loaded. This process never loads it, so it must start without HDF5_PLUGIN_PATH. It prints
how often each kind of visit succeeded or failed, as JSON, and fails on the first wrong value.
"""

import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import h5py
import numpy as np

FILTER = 48371
BOUND = 0.01
MODES = [(0,), (0, 1), (1, 1, 2), (2, 1, 2)]
# Random doubles in chunks of 32 often encode to about their raw size.
CHUNKS = [(32,), (32,), (8, 4), (16, 16)]
PLUGIN_STATES = ["absent", "on the path", "loaded"]
ROUNDS = 5
PATH = "history.h5"


@dataclass
class Model:
    """What a dataset must hold. A write that failed loudly leaves its rows unknown."""

    values: np.ndarray
    is_known: np.ndarray
    chunk_rows: int
    bound: float


def empty_model(dtype, chunks, bound):
    return Model(np.zeros((0, *chunks[1:]), dtype), np.zeros(0, bool), chunks[0], bound)


def in_new_process(plugin, action, *arguments):
    """Returns whether the action succeeded, and its result or its error."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            if plugin != "absent":
                h5py.h5pl.prepend(os.fsencode(sys.argv[1]))
            if plugin == "loaded":
                h5py.h5z.filter_avail(FILTER)
            outcome = True, action(*arguments)
        except Exception as error:
            outcome = False, repr(error)
        with open(writer, "wb") as pipe:
            pickle.dump(outcome, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        outcome = pickle.load(pipe)
    os.wait()
    return outcome


def create(name, dtype, chunks, mode, options):
    with h5py.File(PATH, "a") as file:
        file.create_dataset(
            name,
            (0, *chunks[1:]),
            dtype,
            chunks=chunks,
            maxshape=(None, *chunks[1:]),
            compression=FILTER,
            compression_opts=mode,
            allow_unknown_filter=True,
            **options,
        )


def create_like(name, dtype, source):
    with h5py.File(PATH, "a") as file:
        row = file[source].shape[1:]
        space = h5py.h5s.create_simple((0, *row), (h5py.h5s.UNLIMITED, *row))
        h5py.h5d.create(
            file.id,
            name.encode(),
            h5py.h5t.py_create(dtype),
            space,
            file[source].id.get_create_plist(),
        )


def write(name, rows, edits, cache_bytes):
    with h5py.File(PATH, "a", rdcc_nbytes=cache_bytes) as file:
        dataset = file[name]
        dataset.resize(rows, axis=0)
        for first, values in edits:
            dataset[first : first + len(values)] = values
            file.flush()


def read_all():
    with h5py.File(PATH, "r") as file:
        return {name: dataset[()] for name, dataset in file.items()}


def random_rows(random, model, count):
    shape, dtype = (count, *model.values.shape[1:]), model.values.dtype
    if dtype.kind == "i":
        return (200_000 + random.integers(1000, size=shape) * 10 ** random.integers(4)).astype(
            dtype
        )
    if random.random() < 0.7:
        return random.normal(size=shape).astype(dtype)
    return (50 * np.sin(np.arange(np.prod(shape)).reshape(shape) / 40 + random.random())).astype(
        dtype
    )


def plan_edits(random, model):
    """Returns a name for the kind of visit, and each edit's first row and values."""
    rows = len(model.values)
    kind = random.choice(["append", "overwrite", "rewrite"]) if rows else "append"
    if kind == "overwrite":
        return kind, [(0, random_rows(random, model, rows))]
    if kind == "rewrite":
        return kind, [(random.integers(rows), random_rows(random, model, 1)) for _ in range(8)]
    count = random.choice([1, 5, 12 * model.chunk_rows, 12 * model.chunk_rows])
    return kind, [(rows + i * count, random_rows(random, model, count)) for i in range(2)]


def visit_to_write(random, plugin, name, model):
    kind, edits = plan_edits(random, model)
    rows = max(len(model.values), *(first + len(values) for first, values in edits))
    succeeded, _ = in_new_process(plugin, write, name, rows, edits, random.choice([0, 1 << 20]))
    model.values = np.resize(model.values, (rows, *model.values.shape[1:]))
    model.is_known = np.pad(model.is_known, (0, rows - len(model.is_known)))
    for first, values in edits:
        model.values[first : first + len(values)] = values
        model.is_known[first : first + len(values)] = succeeded
    return kind, succeeded


def visit_to_create(random, plugin, models, mode):
    dtype = np.dtype(random.choice(["f8", "f8", "f8", "f8", "f4", "i8"]))
    name, chunks = f"d{len(models)}", CHUNKS[random.integers(len(CHUNKS))]
    options = {"shuffle": random.random() < 0.1, "fletcher32": random.random() < 0.1}
    succeeded, _ = in_new_process(plugin, create, name, dtype, chunks, mode, options)
    if succeeded:
        models[name] = empty_model(dtype, chunks, BOUND if mode[0] else 0)
    return succeeded


def visit_to_reuse(random, plugin, models):
    name, source = f"d{len(models)}", f"d{random.integers(len(models))}"
    like = models[source]
    dtype = np.dtype(f"{random.choice(['i', 'i', 'f'])}{like.values.itemsize}")
    succeeded, _ = in_new_process(plugin, create_like, name, dtype, source)
    if succeeded:
        models[name] = empty_model(dtype, (like.chunk_rows, *like.values.shape[1:]), like.bound)
    return succeeded


def check(models, history):
    succeeded, stored = in_new_process("on the path", read_all)
    assert succeeded, (history, stored)
    for name, model in models.items():
        known = np.flatnonzero(model.is_known)
        errors = np.abs(stored[name][known].astype(float) - model.values[known])
        bound = model.bound if model.values.dtype.kind == "f" else 0
        assert np.all(errors <= bound), (history, model.values.dtype, bound, errors.max())


def live_through(seed, outcomes):
    random, models, history = np.random.default_rng(seed), {}, [f"seed {seed}"]

    def note(kind, plugin, succeeded):
        history.append(f"{kind}, {plugin}: {'done' if succeeded else 'failed'}")
        outcomes[history[-1]] += 1

    h5py.File(PATH, "w").close()
    for mode in MODES:
        plugin = random.choice(PLUGIN_STATES)
        note("create", plugin, visit_to_create(random, plugin, models, mode))
    for _ in range(ROUNDS):
        if random.random() < 0.4:
            plugin = random.choice(PLUGIN_STATES)
            note("reuse", plugin, visit_to_reuse(random, plugin, models))
        for name, model in models.items():
            plugin = random.choice([*PLUGIN_STATES, "loaded"])
            kind, succeeded = visit_to_write(random, plugin, name, model)
            note(f"{kind} {'lossy' if model.bound else 'lossless'}", plugin, succeeded)
        check(models, history)
        if random.random() < 0.1:
            subprocess.run(
                [sys.argv[2], "repack", "--in-place", PATH], check=True, stdout=subprocess.DEVNULL
            )
            note("repack", "loaded", True)
            check(models, history)


if __name__ == "__main__":
    counted = Counter()
    for number in sys.argv[3:]:
        live_through(int(number), counted)
    print(json.dumps(counted))
