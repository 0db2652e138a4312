"""Includes point one way: a folder uses only the folders before it in LAYERS."""

import re

import pytest

from support import SOURCE

LAYERS = [
    "filter",
    "plugins/hdf5",
    "plugins/slurm",
    "h5tools/base",
    "h5tools/hdf5",
    "h5tools/slurm",
    "h5tools/job",
    "h5tools/analysis",
    "h5tools/output",
    "h5tools/merge",
    "h5tools/archive",
    "h5tools/site",
    "h5tools/report",
    "h5tools/runs",
    "h5tools/record",
    "h5tools/commands",
    "python",
]
WITHOUT_HDF5 = [
    "filter",
    "plugins/slurm",
    "h5tools/base",
    "h5tools/slurm",
    "h5tools/analysis",
    "h5tools/output",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
HDF5_HEADER = re.compile(r"hdf5(_hl)?\.h|H5\w+\.h|h5prof\.h")


def sources(folder):
    return sorted((SOURCE / folder).rglob("*.[ch]"))


def included(path):
    """What a file includes: our own headers by their path from the top, and others as written."""
    for name in INCLUDE.findall(path.read_text()):
        places = (
            folder / name for folder in (path.parent, SOURCE, SOURCE / "plugins/hdf5/include")
        )
        ours = next((place.resolve() for place in places if place.exists()), None)
        yield str(ours.relative_to(SOURCE)) if ours else name


def layer_of(name):
    return next((layer for layer in LAYERS if name.startswith(layer + "/")), None)


def reached_from(folder):
    """Every header that the folder includes, also by way of others, and the way to each."""
    names = [str(path.relative_to(SOURCE)) for path in sources(folder)]
    chains = {name: name for name in names}
    for name in names:
        for header in included(SOURCE / name):
            if header not in chains:
                chains[header] = f"{chains[name]} -> {header}"
                if layer_of(header):
                    names.append(header)
    return chains


def test_every_source_is_in_a_layer():
    paths = [path for top in ("filter", "plugins", "h5tools", "python") for path in sources(top)]
    assert len(paths) > 100
    assert [path for path in paths if not layer_of(str(path.relative_to(SOURCE)))] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_includes_none_after_it(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    assert [
        f"{path.relative_to(SOURCE)} -> {header}"
        for path in sources(layer)
        for header in included(path)
        if layer_of(header) in later
    ] == []


@pytest.mark.parametrize("layer", WITHOUT_HDF5)
def test_a_folder_never_meets_hdf5(layer):
    chains = reached_from(layer)
    assert [chains[name] for name in chains if HDF5_HEADER.fullmatch(name.split("/")[-1])] == []


def test_the_hdf5_folder_knows_no_slurm():
    chains = reached_from("h5tools/hdf5")
    assert "hdf5.h" in chains
    assert [chains[name] for name in chains if "slurm/" in name] == []


def test_the_recorder_needs_no_header_of_slurm_but_spank():
    assert {name for name in reached_from("plugins/slurm") if name.startswith("slurm/")} <= {
        "slurm/spank.h"
    }


def test_the_python_binding_needs_no_command():
    chains = reached_from("python")
    assert [chains[name] for name in chains if layer_of(name) == "h5tools/commands"] == []
