"""One plugin file serves any libhdf5, however a process came to hold it."""

import re

import support
from plugin_support import FILTER, PLUGIN, assert_stored, python, sample, with_plugin


def symbols(library, which):
    lines = support.run("nm", "-D", f"--{which}-only", library).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def test_only_the_entry_points_are_exported():
    assert symbols(PLUGIN, "defined") == {"H5PLget_plugin_type", "H5PLget_plugin_info"}


def test_neither_hdf5_nor_the_c_allocator_is_linked():
    undefined = symbols(PLUGIN, "undefined")
    assert "dlsym" in undefined
    banned = r"H5.*|malloc|calloc|realloc(array)?|free|aligned_alloc|(posix_)?memalign|strn?dup"
    assert not [name for name in undefined if re.fullmatch(banned, name)]
    assert not re.search(r"NEEDED.*hdf5", support.run("readelf", "-d", PLUGIN).stdout)


def test_the_shared_library_exports_its_header_and_no_more():
    header = (support.SOURCE / "plugins" / "hdf5" / "include" / "h5prof.h").read_text()
    declared = set(re.findall(r"^H5PROF_API \w+ (\w+)\(", header, re.MULTILINE))
    assert symbols(support.BUILD / "lib" / "libh5prof.so", "defined") == declared


def test_hdf5_finds_nothing_else_to_open_in_the_plugin_folder():
    assert list(support.PLUGINS.glob("lib*.so*")) == [PLUGIN]


def test_registering_by_hand():
    """As hdf5plugin does it: no libhdf5 ever calls the entry point."""
    values = sample("<f8")
    values.tofile("values")
    env = support.environment(plugin=True, HDF5_PLUGIN_PRELOAD="::")
    support.run(*python(f"""
import ctypes
if not hasattr(h5py.h5z, "register_filter"):
    library = ctypes.CDLL(h5py.h5z.__file__)
    h5py.h5z.register_filter = lambda address: library.H5Zregister(ctypes.c_void_p(address))
get_info = ctypes.CDLL({str(PLUGIN)!r}).H5PLget_plugin_info
get_info.restype = ctypes.c_void_p
h5py.h5z.register_filter(get_info())
with h5py.File("test.h5", "w") as file:
    file.create_dataset("data", data=np.fromfile("values"), compression={FILTER})"""), env=env)
    assert_stored("test.h5", "data", values)


def test_two_copies_of_libhdf5_in_one_process():
    """Each has its own handles, so a call to the wrong one fails or describes the wrong type."""
    values = sample("<f8")
    values.tofile("values")
    with_plugin(*python(f"""
import ctypes, shutil
from ctypes import byref, c_int64 as hid, c_size_t

loaded = next(line.split()[-1] for line in open("/proc/self/maps")
              if "/libhdf5" in line and "_hl" not in line)
second = ctypes.CDLL(shutil.copy(loaded, "./libsecond.so"))
second.H5open()
for name in "H5Fcreate", "H5Screate_simple", "H5Pcreate", "H5Dcreate2":
    getattr(second, name).restype = hid
values = np.fromfile("values")
size, default = hid(len(values)), hid(0)

def write_with_second(path):
    double = hid.in_dll(second, "H5T_NATIVE_DOUBLE_g")
    dcpl = hid(second.H5Pcreate(hid.in_dll(second, "H5P_CLS_DATASET_CREATE_ID_g")))
    second.H5Pset_chunk(dcpl, 1, byref(size))
    second.H5Pset_filter(dcpl, {FILTER}, 0, c_size_t(0), None)
    file = hid(second.H5Fcreate(path, 2, default, default))
    space = hid(second.H5Screate_simple(1, byref(size), None))
    data = hid(second.H5Dcreate2(file, b"data", double, space, default, dcpl, default))
    second.H5Dwrite(data, double, default, default, default, values.tobytes())
    assert second.H5Dclose(data) >= 0 and second.H5Fclose(file) >= 0

for turn in range(2):
    write_with_second(b"second%d.h5" % turn)
    with h5py.File("first%d.h5" % turn, "w") as file:
        file.create_dataset("data", data=values, compression={FILTER})"""))
    for name in "first0", "second0", "first1", "second1":
        assert_stored(f"{name}.h5", "data", values)
