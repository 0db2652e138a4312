"""The packages, away from the system. scripts/bare-debian installs two of them on a bare one."""

import os
import re
import shutil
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


@needs("rpmbuild")
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can install into another root")
def test_the_rpm():
    pack("RPM")
    package = only(Path.cwd(), "h5prof-*.rpm")
    root = Path("root").resolve()
    root.mkdir()

    def rpm(*arguments):
        return support.run("rpm", "--root", root, "--dbpath", "/rpmdb", *arguments).stdout

    needed = {re.match(r"[^( ]+", line)[0] for line in rpm("-qp", "--requires", package).splitlines()}
    assert "libc.so.6" in needed
    assert all(re.fullmatch(C_LIBRARY, name) for name in needed - {"rpmlib", "rtld", "/bin/sh", "/usr/bin/env"})
    assert ".so" not in rpm("-qp", "--provides", package)
    rpm("--install", "--nodeps", package)
    rpm("--verify", "--nodeps", "--nouser", "--nogroup", "h5prof")
    assert_main_job_runs(root / "usr")
    assert (root / "usr/lib/systemd/system/h5prof-nightly.timer").exists()
    assert os.access(root / "usr/sbin/h5prof-nightly", os.X_OK)

    # In that root, the program has nothing of this system's but the C library.
    for path in re.findall(r"(/\S+) \(", support.run("ldd", root / "usr/bin/h5prof").stdout):
        if re.fullmatch(C_LIBRARY, Path(path).name):
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path[1:])
    (root / "proc").mkdir()
    inside = ["env", "-u", "H5PROF_CONF", "unshare", "--pid", "--fork", "--mount-proc", f"--root={root}",
              "/usr/bin/h5prof"]
    support.run(*inside, "merge", "-j", 2, "-p", "/usr/share/doc/h5prof/examples/profiles")
    assert "memory-growth" in support.run(*inside, "summary", "job_2.h5").stdout

    rpm("--erase", "h5prof")
    assert not list((root / "usr").rglob("*h5*"))
