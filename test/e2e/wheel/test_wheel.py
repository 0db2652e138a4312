"""The wheel stands on its own, in any Python. `scripts/conda-forge wheel` runs this."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import support
from python_support import h5prof, merged

WHEEL = Path(os.environ["H5PROF_WHEEL"])
DEBIAN_PYTHON = Path("/usr/bin/python3")
# What every manylinux system has.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt|resolv|util|z|gcc_s|stdc\+\+)\.so")


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    support.run(
        sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, WHEEL
    )
    return folder


def test_the_tests_use_the_installed_package():
    assert Path(h5prof.__file__).is_relative_to(sys.prefix)


def test_it_needs_no_library_but_the_systems(target):
    binaries = [target / "h5prof/bin/h5prof", *(target / "h5prof").rglob("*.so")]
    assert len(binaries) == 3
    found = re.findall(r"\t(lib\S+) => (.*)", support.run("ldd", *binaries).stdout)
    outside = {name for name, path in found if not path.startswith(str(target))}
    assert [name for name in outside if not SYSTEM_LIBRARY.match(name)] == []
    assert any(name.startswith("libhdf5-") for name, _ in found)


def test_its_name_and_contents():
    assert re.fullmatch(r"h5prof-[\d.]+-py3-none-manylinux_2_28_\w+\.whl", WHEEL.name)
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        metadata = wheel.read(f"h5prof-{h5prof.__version__}.dist-info/METADATA").decode()
    assert re.findall(r"^Requires-Dist: ([^;\n]*)$", metadata, re.MULTILINE) == ["numpy"]
    assert "h5prof/py.typed" in names
    assert any(re.search(r"/licenses/hdf5-.*/(COPYING|LICENSE)", name) for name in names)


def test_the_oldest_python_with_numpy_alone(target):
    code = f"""if True:
        import sys, h5prof, importlib.util
        assert sys.version_info[:2] == (3, 9) and not importlib.util.find_spec("pandas")
        job = h5prof.open("{merged(2)}")
        print(job.arrays()["RSS"].sum(), h5prof.Filter(tolerance=0.5).cd_values)
        assert type(h5prof.samples(".").__arrow_c_stream__()).__name__ == "PyCapsule"
    """
    variables = support.environment(PYTHONPATH=target)
    printed = support.run(os.environ["H5PROF_OLDEST_PYTHON"], "-c", code, env=variables).stdout
    assert printed == f"{h5prof.open('job_2.h5').read().RSS.sum()} (1, 5, 1)\n"


@pytest.mark.parametrize("program", [DEBIAN_PYTHON, sys.executable])
@pytest.mark.parametrize("order", ["h5prof, h5py", "h5py, h5prof"])
def test_beside_an_h5py_with_its_own_libhdf5(target, program, order):
    code = f"""if True:
        import {order}
        with h5py.File("{merged(2)}") as file:
            ours = h5prof.open(file.filename).arrays(steps="batch")["RSS"]
            assert ours.tolist() == file["Steps/batch/Nodes/node1/Tasks/0"]["RSS"].tolist()
        mapped = {{line.split()[-1] for line in open("/proc/self/maps")}}
        print(sum("/libhdf5" in path and "_hl" not in path for path in mapped))
    """
    variables = support.environment(PYTHONPATH=target)
    assert support.run(program, "-c", code, env=variables).stdout == "2\n"


def test_the_rescue_runs_from_the_unopened_wheel():
    """As on a system for which the wheel cannot be installed."""
    variables = support.environment(PYTHONPATH=WHEEL, HDF5_PLUGIN_PRELOAD="::")
    support.run(DEBIAN_PYTHON, "-m", "h5prof_rescue", merged(2), "plain.h5", env=variables)
    support.run("h5dump", "plain.h5", env=variables)
    support.h5prof("verify", "plain.h5", "--against", "job_2.h5")


def test_the_command():
    command = Path(sys.executable).with_name("h5prof")
    assert support.run(command, "--version").stdout == f"h5prof {h5prof.__version__}\n"
    assert h5prof.PLUGIN_PATH in support.run(command, "doctor", status=None).stdout
    assert support.one_line(support.run(command, "info", "none.h5", status=1)).startswith("h5prof:")
    words = [command, "extract", merged(1), "-s", "Tasks"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.close()
        assert (reader.wait(), reader.stderr.read()) == (-signal.SIGPIPE, b"")
