"""The plugin that scripts/plugins built for each target, in that target's own HDF5."""

import functools
import hashlib
import json
import os
import re
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import support
from support import SOURCE, run

BUILT = SOURCE / "build-plugins"
GOLDEN = SOURCE / "test" / "golden"
# Only repack can read the file with stale masks rightly.
GOLDEN_FILES = sorted(path for path in GOLDEN.glob("files/*.h5") if "stale_masks" not in path.name)
CHUNKS = sorted(GOLDEN.rglob("*.chunk"))
FILTER = 48371
ENTRY_POINTS = {"H5PLget_plugin_type", "H5PLget_plugin_info"}
OLDEST_GLIBC = {"linux-x86_64": (2, 17), "linux-aarch64": (2, 17), "linux-ppc64le": (2, 19)}
RUNNABLE = [*OLDEST_GLIBC, "windows-x86_64"]
MACS = ["macos-arm64", "macos-x86_64"]


@functools.cache
def installed(script, *arguments):
    return Path(run(SOURCE / script, *arguments, timeout=3000).stdout.strip())


def plugin_of(target):
    (plugin,) = (BUILT / target).glob("libh5z_prof.*")
    return plugin


@pytest.fixture(scope="module")
def wine():
    """The variables of a Windows of our own, which has no .NET or browser to fetch."""
    variables = {
        "WINEPREFIX": installed("scripts/windows-hdf5").with_name("wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=",
    }
    variables["WINEPREFIX"].mkdir(exist_ok=True)
    quietly = {"env": support.environment(**variables), "timeout": 900}
    with open(os.devnull, "w") as nowhere:
        run("wineserver", "-p", stdout=nowhere, stderr=nowhere, **quietly)
        run("wine", "wineboot", stdout=nowhere, stderr=nowhere, **quietly)
    yield variables
    run("wineserver", "-k", **quietly)


class System:
    """Runs programs of one target, with only that target's plugin to find."""

    def __init__(self, target, wine_variables):
        self.target, self.suffix, self.emulator = target, "", []
        self.tools = Path("/usr/bin")
        self.variables = {"HDF5_PLUGIN_PATH": BUILT / target}
        processor = target.split("-")[1]
        if target.startswith("windows"):
            self.tools, self.suffix = installed("scripts/windows-hdf5"), ".exe"
            self.emulator = ["wine"]
            folder = "Z:" + str(BUILT / target).replace("/", "\\")
            self.variables = wine_variables() | {"HDF5_PLUGIN_PATH": folder}
        elif processor != os.uname().machine:
            debian = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}[processor]
            root = installed("scripts/debian-unpack", debian, "hdf5-tools")
            # The loader's own link is absolute, and would lead out of the unpacked folder.
            loader = next(path for path in root.glob("**/*-linux-gnu/ld*.so.?") if path.is_file())
            folders = ":".join(map(str, root.glob("**/lib/*-linux-gnu")))
            self.emulator = [f"qemu-{processor}", loader, "--library-path", folders]
            self.tools = root / "usr" / "bin"

    def run(self, program, *arguments, plugin=True, **options):
        variables = self.variables | ({} if plugin else {"HDF5_PLUGIN_PATH": "nowhere"})
        command = [*self.emulator, f"{self.tools / program}{self.suffix}", *arguments]
        return run(*command, env=support.environment(**variables), timeout=1800, **options)

    def dump(self, path, **options):
        """All but the first line, which names the file."""
        return self.run("h5dump", "-m", "%.17g", path, **options).stdout.split("\n", 1)[1]


@pytest.fixture(scope="module", params=RUNNABLE)
def system(request):
    return System(request.param, lambda: request.getfixturevalue("wine"))


def write_golden_chunks(path):
    """Makes each golden chunk a dataset. Gives its bytes by name, or None for a bad chunk."""
    expected = {}
    with h5py.File(path, "w") as file:
        for chunk in CHUNKS:
            name = str(chunk.relative_to(GOLDEN).with_suffix(""))
            is_sound = not name.startswith("rejected")
            expected[name] = chunk.with_suffix(".raw").read_bytes() if is_sound else None
            if chunk.stat().st_size == 0:
                del expected[name]
                continue
            shape = (len(expected[name]) if is_sound else 1000,)
            dataset = file.create_dataset(name, shape, "u1", chunks=shape, compression=FILTER)
            dataset.id.write_direct_chunk((0,), chunk.read_bytes())
    return expected


def decoded_copy(path):
    run("h5repack", "-f", "NONE", path, f"plain_{path.name}", env=support.environment(plugin=True))
    return f"plain_{path.name}"


def test_h5dump_shows_the_golden_files(system):
    for path in GOLDEN_FILES:
        Path(path.name).write_bytes(path.read_bytes())
        plain = system.dump(decoded_copy(path))
        assert "DATA {" in plain
        assert system.dump(path.name) == plain, path.name
    # Some builds of h5dump exit 0 when they cannot read, so the comparison is the only check.
    assert system.dump(path.name, plugin=False, status=None) != plain


def test_h5dump_decodes_the_golden_chunks(system):
    expected = write_golden_chunks("golden.h5")
    system.run("h5dump", "-g", "chunks", "-b", "LE", "-o", "bytes", "golden.h5")
    sound = sorted(name for name in expected if name.startswith("chunks/"))
    assert len(sound) > 50
    assert Path("bytes").read_bytes() == b"".join(expected[name] for name in sound)

    refused = system.run("h5dump", "-g", "rejected", "golden.h5", status=None)
    assert refused.stderr.count("unable to print data") == list(expected.values()).count(None)
    assert "(0):" not in refused.stdout


def test_the_codec_in_every_floating_point_mode(system):
    work = BUILT / "work" / system.target
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    zig = {f"ZIG_{kind}_CACHE_DIR": f"{cache}/h5prof/zig-cache" for kind in ("GLOBAL", "LOCAL")}
    build = "cmake", "--build", work, "--target", "check_golden"
    run(*build, env=support.environment(**zig), timeout=3000)
    chunks = [chunk.relative_to(GOLDEN) for chunk in CHUNKS]
    assert system.run(work / "check_golden", *chunks, cwd=GOLDEN).stdout == native_check()


@functools.cache
def native_check():
    verdict = run(support.BUILD / "test" / "check_golden", *CHUNKS, timeout=900).stdout
    assert " 0 failures, digest " in verdict
    return verdict


def stored_chunks(path):
    with h5py.File(path) as file:
        return {
            (name, start): dataset.id.read_direct_chunk((start, *[0] * (dataset.ndim - 1)))
            for name, dataset in file.items()
            for start in range(0, len(dataset), dataset.chunks[0])
        }


@pytest.mark.parametrize("values", ["1,0", "2,0,1", "3,1,1,2"], ids=["exact", "fast", "lossy"])
def test_h5repack_writes_the_same_bytes(system, values):
    random = np.random.default_rng(1)
    smooth = np.sin(np.arange(64 * 64) / 90).reshape(64, 64) * 100
    recorded = support.read_tables(GOLDEN / "files" / "job_12.h5")
    with h5py.File("plain.h5", "w") as file:
        for index, table in enumerate(recorded.values()):
            file.create_dataset(f"table{index}", data=np.resize(table, 200), chunks=(200,))
        file.create_dataset("doubles", data=smooth, chunks=(32, 64))
        file.create_dataset(
            "floats", data=smooth + random.normal(size=64), dtype=">f4", chunks=(32, 64)
        )
        file.create_dataset("subnormal", data=smooth * 1e-312, chunks=(64, 64))
        file.create_dataset("counter", data=random.poisson(9, 4096).cumsum(), chunks=(1024,))
    arguments = "-f", f"UD={FILTER},0,{values}", "plain.h5"
    run("h5repack", *arguments, "native.h5", env=support.environment(plugin=True))
    system.run("h5repack", *arguments, "target.h5")
    written = stored_chunks("target.h5")
    native = stored_chunks("native.h5")
    assert [key for key in native if written[key] != native[key]] == []
    plain = stored_chunks("plain.h5")
    assert all(len(written[key][1]) < len(plain[key][1]) for key in plain if key[0] != "subnormal")


@pytest.mark.parametrize("target", OLDEST_GLIBC)
def test_linux_needs_only_an_old_glibc(target):
    plugin = plugin_of(target)
    exported = run("llvm-nm", "-D", "--defined-only", "-j", plugin).stdout.split()
    # Any use of zig's run-time library, as by an atomic sum, would export all of it.
    assert set(exported) == ENTRY_POINTS
    imported = run("llvm-nm", "-D", "--undefined-only", "-j", plugin).stdout
    versions = [(2, int(minor)) for minor in re.findall(r"@GLIBC_2\.(\d+)", imported)]
    assert max(versions) <= OLDEST_GLIBC[target]
    needed = re.findall(r"NEEDED +(\S+)", run("llvm-objdump", "-p", plugin).stdout)
    assert needed and all(re.match(r"lib(c|m|dl|pthread)\.so|ld", name) for name in needed)


def test_windows_needs_only_its_own_libraries():
    headers = run("llvm-readobj", "--coff-exports", "--coff-imports", plugin_of("windows-x86_64"))
    names = set(re.findall(r"Name: (\S+)", headers.stdout))
    assert names == ENTRY_POINTS | {"KERNEL32.dll", "msvcrt.dll"}


@pytest.mark.parametrize("target", MACS)
def test_macos_as_far_as_it_can_be_judged_without_a_mac(target):
    plugin = plugin_of(target)
    assert plugin.name == "libh5z_prof.dylib"
    show = functools.partial(run, "llvm-objdump", "--macho", plugin)
    exported = set(re.findall(r"^0x\w+ +_(\w+)", show("--exports-trie").stdout, re.MULTILINE))
    assert exported - {"_dso_handle", "mh_dylib_header"} == ENTRY_POINTS
    libraries = re.findall(r"\t(\S+)", show("--dylibs-used").stdout)
    assert libraries == ["@rpath/libh5z_prof.dylib", "/usr/lib/libSystem.B.dylib"]
    assert "dynamically looked up" not in run("llvm-nm", "-m", plugin).stdout
    if target == "macos-arm64":
        assert "LC_CODE_SIGNATURE" in show("--private-headers").stdout
    code = show("-d", "--no-show-raw-insn").stdout
    assert re.search(r"\t(fmul|mulsd)\b", code)
    assert not re.search(r"\t(v?fn?m(add|sub)|fml[as])", code)


def read_with_h5wasm(path):
    script = Path(__file__).with_name("read_with_h5wasm.mjs")
    printed = run("node", script, installed("viewer/h5wasm"), BUILT / "wasm", path).stdout
    return json.loads(printed.splitlines()[-1])


def sha256(data):
    return None if data is None else hashlib.sha256(data).hexdigest()


def test_h5wasm_decodes_the_golden_chunks():
    expected = write_golden_chunks("golden.h5")
    answer = read_with_h5wasm("golden.h5")
    assert answer["digests"] == {name: sha256(data) for name, data in expected.items()}
    # A function that h5wasm lacks would stop the program only when it is called.
    assert "H5allocate_memory" in answer["imports"] and answer["lacking"] == []
    assert not answer["canCreate"]


@pytest.mark.parametrize("path", GOLDEN_FILES, ids=lambda path: path.name)
def test_h5wasm_reads_the_golden_files(path):
    digests = read_with_h5wasm(path)["digests"]
    assert digests and None not in digests.values()
    assert digests == read_with_h5wasm(decoded_copy(path))["digests"]


@pytest.mark.parametrize("target", [*RUNNABLE, *MACS, "wasm"])
def test_each_archive_has_the_plugin_its_licences_and_a_guide(target):
    version = support.h5prof("--version").stdout.split()[1]
    (archive,) = BUILT.glob(f"h5z_prof-{version}-{target}.*")
    with (zipfile.ZipFile if archive.suffix == ".zip" else tarfile.open)(archive) as packed:
        packed.extractall()
    plugin = plugin_of(target)
    assert Path(target, plugin.name).read_bytes() == plugin.read_bytes()
    for name in "h5prof", "zfp", "xxhash":
        assert "Redistribution" in Path(target, "licenses", f"{name}.txt").read_text()
    guide = Path(target, "README.txt").read_text().splitlines()
    assert len(guide) == 5 and plugin.name in guide[0]


def test_the_plugin_builds_by_itself_with_the_systems_libraries():
    run("cmake", "-S", SOURCE / "plugins" / "hdf5", "-B", "alone", "-DCMAKE_BUILD_TYPE=Debug")
    run("cmake", "--build", "alone", "--parallel", os.cpu_count(), timeout=3000)
    run("cmake", "--install", "alone", "--prefix", "prefix")
    env = support.environment(HDF5_PLUGIN_PATH=Path("prefix/lib/hdf5/plugin").resolve())
    modes = GOLDEN / "files" / "modes.h5"
    run("h5diff", modes, decoded_copy(modes), env=env)
