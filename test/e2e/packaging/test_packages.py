"""The .deb and the tarball, unpacked. scripts/bare-debian installs them on a bare system."""

import re
import sysconfig
from pathlib import Path

import pytest

import support
from install_support import HAS_MPI, TABLE, assert_main_job_runs, built_plainly, only
from plugin_support import needs

pytestmark = built_plainly
C_LIBRARY = r"(ld-linux.*|libc|libm|libdl|libpthread|librt|libresolv|libutil)\.so.*"
USES_DEBIANS_HDF5 = "libhdf5_serial" in support.run("readelf", "-d", support.H5PROF).stdout


def pack(generator):
    support.run("cpack", "--config", support.BUILD / "CPackConfig.cmake", "-G", generator,
                "-B", Path.cwd(), timeout=600)


@needs("dpkg-shlibdeps")
@pytest.mark.skipif(not USES_DEBIANS_HDF5, reason="this build does not use Debian's HDF5")
def test_the_deb():
    pack("DEB")
    package = only(Path.cwd(), "h5prof_*.deb")
    depends = support.run("dpkg-deb", "-f", package, "Depends").stdout
    assert "libhdf5" in depends and "libzfp" in depends
    support.run("dpkg-deb", "-x", package, "root")
    prefix = Path("root/usr").resolve()
    assert_main_job_runs(prefix)
    assert (prefix / "bin/h5prof-mpi").exists() == HAS_MPI
    assert not (prefix / "bin/sh5util").exists()

    # Each of Debian's libraries holds the name of the folder that it searches.
    libraries = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH")).glob("hdf5/*/libhdf5.so")
    folders = [re.search(rb"/usr/([\w/-]+/plugins)\0", path.read_bytes())[1] for path in libraries]
    assert folders
    for folder in folders:
        support.run("h5dump", "-d", TABLE, "job_2.h5",
                    env=support.environment(HDF5_PLUGIN_PATH=prefix / folder.decode()))


def test_the_tarball():
    pack("TGZ")
    support.run("tar", "-xf", only(Path.cwd(), "h5prof-*.tar.gz"))
    prefix = only(Path.cwd(), "h5prof-*/bin").parent.rename(Path.cwd() / "any folder")

    # As when a module has put another HDF5 on the library path.
    Path("module").mkdir()
    for library in (prefix / "lib/h5prof").iterdir():
        Path("module", library.name).write_text("not a library")
    for binary in prefix / "bin/h5prof", only(prefix, "**/libh5z_prof.so"):
        found = re.findall(r"(\S+) => (.*) \(", support.run("ldd", binary).stdout)
        foreign = [name for name, path in found if not path.startswith(str(prefix))]
        assert len(foreign) < len(found)
        assert all(re.fullmatch(C_LIBRARY, Path(name).name) for name in foreign)
    assert_main_job_runs(prefix, LD_LIBRARY_PATH=Path("module").resolve())
    licensed = " ".join(path.name for path in (prefix / "share/doc/h5prof/licenses").iterdir())
    assert "hdf5" in licensed and "zfp" in licensed
