"""Other people's programs read and write through the plugin. HDF5's tools are those on PATH."""

import re
import sysconfig
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from plugin_support import (FILTER, assert_filtered, assert_same, assert_stored, cd_values,
                            every_mode, needs, sample, with_plugin, without_plugin)

TABLE = "/Steps/0/Nodes/node1/Tasks/2"
JAVA_BINDING = Path("/usr/share/java/jarhdf5.jar")


@pytest.fixture
def table():
    """Merges the example into job.h5, and into gzip.h5 for comparison. Gives TABLE's rows."""
    profiles = support.SOURCE / "examples" / "profiles"
    support.h5prof("merge", "-j", 2, "-p", profiles, "-o", "job.h5")
    support.h5prof("merge", "-j", 2, "-p", profiles, "-o", "gzip.h5", "--codec", "gzip")
    return support.read_tables(profiles / "root" / "2_0_node1.h5")["node1/Tasks/2"]


def test_h5dump_prints_the_values(table):
    text = with_plugin("h5dump", "-y", "-m", "%.17g", "-A", "0", "-d", TABLE, "job.h5").stdout
    numbers = re.findall(r"-?\d[\d.e+-]*", text.split("DATA {")[1])
    assert [float(number) for number in numbers] == [value for row in table for value in row]


def test_h5dump_without_the_plugin_names_what_is_missing(table):
    header = without_plugin("h5dump", "-pH", "-d", TABLE, "job.h5").stdout
    assert f"FILTER_ID {FILTER}" in header and re.search("COMMENT.*h5prof", header)
    assert "unable to print data" in without_plugin("h5dump", "-d", TABLE, "job.h5",
                                                    status=1).stderr


def test_h5ls_lists_the_filter_and_the_values(table):
    with h5py.File("job.h5", "r") as file:
        values = ", ".join(map(str, cd_values(file[TABLE])))
    listing = with_plugin("h5ls", "-v", f"job.h5{TABLE}").stdout
    assert re.search(rf"h5prof.*-{FILTER}.*\{{{values}\}}", listing)
    data = with_plugin("h5ls", "-d", f"job.h5{TABLE}").stdout
    assert str(table["EpochTime"][-1]) in data
    assert data == without_plugin("h5ls", "-d", f"gzip.h5{TABLE}").stdout


def test_h5diff_sees_one_changed_value(table):
    assert with_plugin("h5diff", "job.h5", "gzip.h5").stdout == ""
    assert h5py.h5z.filter_avail(FILTER)  # HDF5 does not load a plugin to write.
    with h5py.File("job.h5", "r+") as file:
        table["RSS"][100] += 1
        file[TABLE][100] = table[100]
        assert_filtered(file[TABLE])
    assert "1 differences found" in with_plugin("h5diff", "job.h5", "gzip.h5", status=1).stdout


def test_h5repack_removes_and_applies_the_filter(table):
    with_plugin("h5repack", "-f", "NONE", "job.h5", "plain.h5")
    assert without_plugin("h5diff", "plain.h5", "gzip.h5").stdout == ""
    with_plugin("h5repack", "-f", f"UD={FILTER},0,1,0", "plain.h5", "again.h5")
    assert_stored("again.h5", TABLE, table)


@needs("java")
@pytest.mark.skipif(not JAVA_BINDING.exists(), reason="HDF5's Java binding is absent")
def test_java_binding(table):
    env = support.environment(plugin=True)
    if support.SANITIZED:  # The JVM handles faults of its own.
        env["ASAN_OPTIONS"] += ":handle_segv=0"
    native = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "jni")
    result = support.run("java", "-cp", f"{JAVA_BINDING}:/usr/share/java/slf4j-api.jar",
                         f"-Djava.library.path={native}",
                         support.SOURCE / "test" / "hosts" / "JavaHost.java", "job.h5", TABLE,
                         "CPUUtilization", "java.h5", env=env)
    assert "h5prof" in result.stdout
    assert_stored("java.h5", "data", table["CPUUtilization"])


@needs("nccopy")
@every_mode
def test_netcdf(mode):
    power = sample("<f8", (200, 6))
    Path("power.cdl").write_text(f"""netcdf power {{
        dimensions: time = 200; node = 6;
        variables: double power(time, node);
        data: power = {", ".join(map(str, power.flat))};
    }}""")
    without_plugin("ncgen", "-k", "nc4", "-o", "plain.nc", "power.cdl")
    with_plugin("nccopy", "-F", ",".join(map(str, ("power", FILTER, *mode))), "plain.nc",
                "packed.nc")
    assert_stored("packed.nc", "power", power, mode)

    text = with_plugin("ncdump", "-s", "-p", "9,17", "packed.nc").stdout
    assert f'power:_Filter = "{FILTER},{mode[0]},' in text
    printed = text.split("power =")[1].split(";")[0].split(",")
    assert_same(np.array(printed, float).reshape(power.shape), power, mode)

    # nccopy passes our expanded values to a dataset with other chunks.
    with_plugin("nccopy", "-M", "0", "-c", "power:50,3", "packed.nc", "rechunked.nc")
    assert_stored("rechunked.nc", "power", support.read_tables("packed.nc")["power"], mode)


@support.needs_slurm
@pytest.mark.parametrize("series", ["Tasks", "Network"])
def test_slurms_sh5util_merges_and_extracts_compressed_node_steps(series):
    support.copy_recorded("plain", 2)
    Path("packed/root").mkdir(parents=True)
    for path in Path("plain/root").iterdir():
        with_plugin("h5repack", "-m", "1", "-f", f"UD={FILTER},0,1,0", path,
                    Path("packed/root", path.name))
    for name in "plain", "packed":
        support.slurm_sh5util("-S", "-j", 2, "-p", name, "-u", "root", "-o", f"{name}.h5")
        support.slurm_sh5util("-j", 2, "-E", "-i", f"{name}.h5", "-l", "Node:TimeSeries", "-s",
                              series, "-o", f"{name}.csv", plugin=True)
    assert_stored("packed.h5", TABLE, support.read_tables("plain.h5")[TABLE[1:]])
    assert len(Path("plain.csv").read_text().splitlines()) > 1000
    assert Path("packed.csv").read_text() == Path("plain.csv").read_text()


def test_the_live_example_appends_across_runs():
    for _ in range(2):
        without_plugin(support.BUILD / "examples" / "live_append", "load.h5", 600, 0)
    with h5py.File("load.h5", "r") as file:
        assert_filtered(file["Load"])
        rows = file["Load"][()]
        assert file["Load"].id.get_storage_size() < rows.nbytes / 10
    assert len(rows) == 1200 and np.all(rows["EpochTime"] > support.EPOCH)
