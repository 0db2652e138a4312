#!/usr/bin/env python3
"""Compares the plugin, found through HDF5_PLUGIN_PATH, with the decoder on random chunks."""

import argparse
import sys
from collections import Counter

import h5py

from h5prof_rescue import decoder
from generator import mutate, random_chunk

FILTER = 48371
LARGEST_MUTANT = 1 << 20  # A mutated header can ask for gigabytes of zero rows.
LARGEST_REJECTED = 65535  # HDF5 stores no more for a chunk of one raw byte.


def plugin_decode(chunk, size=None):
    """What the plugin makes of a chunk, or None if it refuses it.

    Without `size` the result is the first byte alone. The plugin is then kept from checking the
    size, which would hide a chunk that it wrongly accepts, by a filter before it that is skipped.
    """
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((size or 1,))
    if size is None:
        properties.set_deflate(1)
    properties.set_filter(FILTER)
    with h5py.File("chunk", "w", driver="core", backing_store=False) as file:
        space = h5py.h5s.create_simple((size or 1,))
        dataset = h5py.h5d.create(file.id, b"raw", h5py.h5t.STD_U8LE, space, properties)
        dataset.write_direct_chunk((0,), chunk, filter_mask=int(size is None))
        dataset.close()  # HDF5 1.10 sees the mask only after opening the dataset anew.
        try:
            return file["raw"][()].tobytes()
        except OSError:
            return None


def compare(chunk):
    """The verdict of both decoders: "accepted", "rejected", "too large", or else "disagreed"."""
    try:
        try:
            raw = decoder.decode(chunk, size=0)
        except decoder.WrongSize as header:
            if header.size > LARGEST_MUTANT:
                return "too large"
            raw = decoder.decode(chunk)
    except decoder.Malformed:
        if len(chunk) > LARGEST_REJECTED:
            return "too large"
        return "rejected" if plugin_decode(chunk) is None else "disagreed"
    return "accepted" if plugin_decode(chunk, len(raw)) == raw else "disagreed"


def compare_seeds(seeds, mutants):
    """Counts the verdicts on each seed's valid chunk and its mutants, and prints the bad ones."""
    verdicts = Counter()
    for seed in seeds:
        chunk = random_chunk(seed)
        cases = [("valid", chunk)]
        cases += [("mutant", mutate(chunk, seed * mutants + i)) for i in range(mutants)]
        for origin, case in cases:
            verdict = compare(case)
            verdicts[origin, verdict] += 1
            if verdict == "disagreed" or (origin == "valid" and verdict != "accepted"):
                print(f"seed {seed}, {origin}, {verdict}: {case.hex()}", flush=True)
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("chunks", type=int)
    parser.add_argument("--mutants", type=int, default=3, help="of each chunk (default: 3)")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.chunks)
    verdicts = compare_seeds(seeds, options.mutants)
    for (origin, verdict), count in sorted(verdicts.items()):
        print(count, origin, verdict)
    return verdicts["valid", "accepted"] < len(seeds) or verdicts["mutant", "disagreed"] > 0


if __name__ == "__main__":
    sys.exit(main())
