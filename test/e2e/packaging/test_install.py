"""cmake --install, and programs that other people build against the library."""

import shlex
from pathlib import Path

import h5py
import pytest

import support
from install_support import HAS_MPI, assert_main_job_runs, built_plainly, install, only
from plugin_support import assert_filtered

pytestmark = built_plainly


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install"))


def assert_appends(program, **variables):
    env = support.environment(HDF5_PLUGIN_PRELOAD="::", **variables)
    support.run(program, "load.h5", 5, 0, env=env)
    with h5py.File("load.h5", "r") as file:
        assert_filtered(file["Load"])
        assert len(file["Load"][()]) == 5


def test_the_main_job(prefix):
    assert_main_job_runs(prefix)


def test_slurms_names_are_left_alone(prefix):
    assert {path.name for path in (prefix / "bin").iterdir()} == {"h5prof", *["h5prof-mpi"] * HAS_MPI}
    assert list(prefix.rglob("sh5util*")) == [
        path for path in prefix.rglob("sh5util*") if path.parent.name in ("h5prof", "reference")]


def test_nothing_points_into_the_build_or_the_sources(prefix):
    texts = [support.run("readelf", "-d", path).stdout
             for path in [*prefix.glob("bin/*"), *prefix.rglob("*.so")]]
    texts += [path.read_text() for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]]
    texts += [str(path.resolve()) for path in prefix.rglob("*") if path.is_symlink()]
    for text in texts:
        assert f"{support.BUILD}/" not in text and f"{support.SOURCE}/plugins" not in text


def test_doctor_names_the_moved_plugin(prefix):
    result = support.run(prefix / "bin/h5prof", "doctor", status=1,
                         env=support.environment(HDF5_PLUGIN_PATH="/nonexistent"))
    assert f"export HDF5_PLUGIN_PATH='{only(prefix, 'lib*/**/hdf5/plugin')}'" in result.stdout


@pytest.mark.parametrize("target", ["h5prof::h5prof", "h5prof::h5prof_static"])
def test_the_cmake_package(prefix, target):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.19)
        project(user C)
        find_package(h5prof 1 REQUIRED)
        add_executable(user {prefix}/share/doc/h5prof/examples/live_append.c)
        target_link_libraries(user PRIVATE {target})""")
    support.run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    support.run("cmake", "--build", "build")
    needs_library = "libh5prof.so.1" in support.run("readelf", "-d", "build/user").stdout
    assert needs_library == (target == "h5prof::h5prof")
    assert_appends("build/user")


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_pkg_config_file(prefix, static):
    env = support.environment(PKG_CONFIG_PATH=only(prefix, "lib*/**/pkgconfig"))
    flags = shlex.split(support.run("pkg-config", "--cflags", "--libs", "h5prof",
                                    *["--static"] * static, env=env).stdout)
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    if static:
        flags[flags.index("-lh5prof")] = "-l:libh5prof.a"
    support.run("cc", prefix / "share/doc/h5prof/examples/live_append.c", *flags, "-o", "user")
    assert_appends("./user", LD_LIBRARY_PATH=":".join(folders[static:]))
