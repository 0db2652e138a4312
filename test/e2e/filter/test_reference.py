"""The reference decoder against the golden chunks and the plugin, and its rescue command."""

import ast
import os
import re
import resource
import sys
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import SOURCE, copy_recorded, environment, h5prof, one_line, read_tables, run

REFERENCE = SOURCE / "test" / "reference"
GOLDEN = SOURCE / "test" / "golden"
sys.path.insert(0, str(REFERENCE))

from h5prof_rescue import decoder  # noqa: E402
from h5prof_rescue.decoder.mapping import MAPPINGS  # noqa: E402
from h5prof_rescue.decoder.relation import RELATIONS  # noqa: E402
from h5prof_rescue.decoder.sequence import NODES  # noqa: E402
from differential import FILTER, compare, compare_seeds, plugin_decode  # noqa: E402
from generator import random_chunk  # noqa: E402
from generator.codes import with_checksum  # noqa: E402
from generator.dice import Dice  # noqa: E402
from generator.tables import Form, table_chunk  # noqa: E402

EVERY_KIND = ({f"node {name}" for name in NODES} | {f"mapping {name}" for name in MAPPINGS}
              | {f"relation {name}" for name in RELATIONS} | {"holes", "corrections"})
SHUFFLE, FLETCHER32, DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32, 1


def rejected(cause):
    paths = sorted((GOLDEN / "rejected" / cause).glob("*.chunk"))
    assert paths
    return paths


def stages(ledger):
    return {stage for (_, stage), bits in ledger.items() if bits}


def test_golden_chunks_decode_and_use_every_kind():
    ledger, size = Counter(), 0
    for path in (GOLDEN / "chunks").glob("*.chunk"):
        size += path.stat().st_size
        if path.name.startswith("zfp-"):
            with pytest.raises(decoder.NeedsZfp, match="needs libzfp"):
                decoder.decode(path.read_bytes(), ledger=ledger)
        else:
            raw = decoder.decode(path.read_bytes(), ledger=ledger)
            assert raw == path.with_suffix(".raw").read_bytes(), path.name
    assert stages(ledger) >= EVERY_KIND | {"stored", "zfp stream"}
    assert sum(ledger.values()) == 8 * size


@pytest.mark.parametrize("cause, error", [("checksum", decoder.WrongChecksum),
                                          ("newer", decoder.Newer)])
def test_damaged_and_newer_chunks_are_told_apart(cause, error):
    for path in rejected(cause):
        with pytest.raises(error):
            decoder.decode(path.read_bytes())


def test_each_rule_has_a_malformed_chunk_of_its_name():
    rules = {node.args[1].value for module in Path(decoder.__file__).parent.glob("*.py")
             for node in ast.walk(ast.parse(module.read_text()))
             if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "require"}
    broken = set()
    for path in rejected("malformed"):
        needs_zfp = path.name.startswith("libzfp-")
        with pytest.raises(decoder.NeedsZfp if needs_zfp else decoder.Malformed) as caught:
            decoder.decode(path.read_bytes())
        if not needs_zfp:
            assert path.name.startswith(caught.value.fault.replace(" ", "-"))
            broken.add(caught.value.fault)
    assert broken == rules


@pytest.mark.skipif(h5py.version.hdf5_version_tuple >= (2,),
                    reason="HDF5 2 itself refuses a chunk that decodes to another size")
def test_plugin_refuses_the_rejected_chunks():
    assert plugin_decode(with_checksum(b"\x10abc")) == b"a"
    for path in rejected("checksum") + rejected("malformed") + rejected("newer"):
        if path.stat().st_size:  # HDF5 stores no empty chunk.
            assert plugin_decode(path.read_bytes()) is None, path.name


def test_random_chunks_use_every_kind():
    ledger = Counter()
    for seed in range(30):
        decoder.decode(random_chunk(seed), ledger=ledger)
    assert stages(ledger) >= EVERY_KIND


def test_decoders_agree_on_random_chunks_and_their_mutants():
    verdicts = compare_seeds(range(150), mutants=3)
    assert verdicts["valid", "accepted"] == 150
    assert verdicts["mutant", "disagreed"] == 0
    assert min(verdicts["mutant", "accepted"], verdicts["mutant", "rejected"]) > 50


def test_decoders_agree_on_the_most_columns():
    forms = [Form(i % 3 > 0, 8, i % 2, 1) for i in range(1024)]
    assert compare(table_chunk(Dice(0), 2, 0, 0, 1, forms)) == "accepted"


def rescue(*arguments, **options):
    env = environment(HDF5_PLUGIN_PRELOAD="::")  # No plugin is loaded, even an installed one.
    return run(sys.executable, "-B", "-m", "h5prof_rescue", *arguments,
               env=env | {"PYTHONPATH": str(SOURCE / "python")}, **options)


def dump(path):
    """All that h5dump shows but the storage, read through the plugin, without addresses."""
    text = run("h5dump", "-m", "%.17g", "-q", "creation_order", path, env=environment(True)).stdout
    return re.sub(r"DATASET \d+ ", "DATASET ", text.split("\n", 1)[1])


def assert_rescued(path):
    before = Path(path).read_bytes()
    assert rescue(path, "out.h5").stderr == ""
    assert Path(path).read_bytes() == before
    assert dump("out.h5") == dump(path)
    assert str(FILTER) in re.findall(r"FILTER_ID (\d+)", run("h5dump", "-pH", path).stdout)
    assert "FILTER_ID" not in run("h5dump", "-pH", "out.h5").stdout


def assert_refused(cause, *arguments, **options):
    before = sorted(os.listdir())
    assert cause in one_line(rescue(*arguments, status=1, **options))
    assert sorted(os.listdir()) == before


def write_pipeline(filters, values):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for number in filters:
        properties.set_filter(number, h5py.h5z.FLAG_OPTIONAL, (1,) if number == DEFLATE else ())
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("values", data=values, chunks=(101,), dcpl=properties)


@pytest.fixture
def job_file():
    copy_recorded("profiles", 12)
    h5prof("merge", "-j", 12, "-p", "profiles", "-o", "job.h5")
    return Path("job.h5")


def test_rescue_of_a_merged_job(job_file):
    assert_rescued(job_file)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_rescue_keeps_the_whole_file(libver):
    with h5py.File("in.h5", "w", libver=libver, userblock_size=512) as file:
        group = file.create_group("ordered", track_order=True)
        group["z"] = h5py.SoftLink("/nowhere")
        sparse = group.create_dataset("sparse", (10, 11), ">f4", chunks=(4, 3), fillvalue=-7,
                                      maxshape=(10, None), compression=FILTER, track_order=True)
        sparse[5:, 7:] = np.arange(20).reshape(5, 4) / 10
        sparse.attrs.update(z="text", b=np.bytes_("fixed"), a=[1.5, 2], empty=h5py.Empty("f4"))
        group.create_group("a")["loop"] = group
        file["type"] = np.dtype([("n", "<u2"), ("x", "<f8", (2,))])
        file.create_dataset("typed", (5,), file["type"], compression=FILTER)[1] = (3, (4, 5))
        file.create_dataset("never written", (9,), "i2", compression=FILTER)
        file.create_dataset("no rows", (0,), "i2", maxshape=(None,), compression=FILTER)
        file.create_dataset("grïd", data=np.sin(np.arange(99)), compression=FILTER,
                            compression_opts=(1, 1, 3))
        file.create_dataset("gzip", data=np.arange(50), compression="gzip")
        file.create_dataset("words", data=["a", "bcd"], dtype=h5py.string_dtype(),
                            compression=FILTER)
        file["hard"] = sparse
        file["soft"] = h5py.SoftLink("/ordered/sparse")
        file["external"] = h5py.ExternalLink("absent.h5", "/x")
    assert_rescued("in.h5")
    with h5py.File("out.h5", "r") as file:
        assert (file.userblock_size, file["hard"].maxshape) == (512, (10, None))
        assert file["hard"].id.get_num_chunks() == 4


def test_rescue_redirects_references():
    with h5py.File("in.h5", "w") as file:
        scale = file.create_dataset("scale", data=np.arange(9), compression=FILTER)
        values = file.create_dataset("values", data=np.arange(9) * 2, compression=FILTER)
        scale.make_scale()
        values.dims[0].attach_scale(scale)
        file.attrs["region"] = values.regionref[2:4]
        file.create_dataset("pointers", (2,), h5py.ref_dtype)[0] = values.ref
    rescue("in.h5", "out.h5")
    with h5py.File("out.h5", "r") as file:
        assert h5py.h5ds.is_attached(file["values"].id, file["scale"].id, 0)
        assert file[file["pointers"][0]] == file[file.attrs["region"]] == file["values"]
        assert list(file["values"][file.attrs["region"]]) == [4, 6]
        assert not file["pointers"][1]


@pytest.mark.parametrize("filters", [
    (SHUFFLE, FILTER, FLETCHER32), (FLETCHER32, SHUFFLE, FILTER), (FILTER, SHUFFLE, DEFLATE),
    (DEFLATE, FILTER)])
def test_rescue_undoes_the_other_filters(filters):
    values = np.arange(250) ** 3 / 100
    write_pipeline(filters, values)
    rescue("in.h5", "out.h5")
    assert read_tables("out.h5")["values"].tobytes() == values.tobytes()


def test_rescue_heeds_a_skipped_filter():
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("values", (3,), "u1", chunks=(3,), compression=FILTER)
        dataset.id.write_direct_chunk((0,), b"abc", filter_mask=1)
    rescue("in.h5", "out.h5")
    assert read_tables("out.h5")["values"].tobytes() == b"abc"


@pytest.mark.parametrize("chunk, cause", [
    ("rejected/checksum/body-bit", "checksum is wrong"),
    ("rejected/newer/version-14", "version 14, newer"),
    ("rejected/malformed/too-many-columns", "malformed: too many columns"),
    ("chunks/stored", "holds 80 bytes, not 1204"),
    ("chunks/zfp-rank1-float32-big", "needs libzfp")])
def test_rescue_names_a_chunk_that_it_cannot_decode(chunk, cause):
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("values", data=np.ones(2408, "u1"), chunks=(1204,),
                                      compression=FILTER)
        file.flush()
        dataset.id.write_direct_chunk((1204,), (GOLDEN / f"{chunk}.chunk").read_bytes())
    assert_refused(cause, "in.h5", "out.h5")
    assert_refused("in.h5: /values at [1204]: ", "in.h5", "out.h5")


def test_rescue_refuses_what_it_cannot_do():
    write_pipeline((FILTER, FLETCHER32), np.arange(101))
    with h5py.File("in.h5", "r") as file:
        stored = file["values"].id.get_chunk_info(0)
    data = bytearray(Path("in.h5").read_bytes())
    data[stored.byte_offset + stored.size - 1] ^= 1
    Path("in.h5").write_bytes(data)
    assert_refused("Fletcher-32", "in.h5", "out.h5")
    Path("cut.h5").write_bytes(data[:-10])
    assert_refused("truncated", "cut.h5", "out.h5")
    write_pipeline((h5py.h5z.FILTER_LZF, FILTER), np.arange(101))
    assert_refused("filter 32000", "in.h5", "out.h5")
    assert_refused("already exists", "in.h5", "in.h5")
    assert_refused("no folder", "in.h5", "absent/out.h5")
    assert_refused("No such file", "absent.h5", "out.h5")
    assert_refused("not an HDF5 file", __file__, "out.h5")


def test_rescue_leaves_nothing_when_it_cannot_write():
    write_pipeline((FILTER,), np.arange(20_000))
    limit = (100_000, 100_000)
    assert_refused("File too large", "in.h5", "out.h5",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))


def test_explain_accounts_for_every_byte(job_file):
    with h5py.File(job_file, "r") as file:
        datasets = [file[name].id for name in read_tables(job_file)]
        sizes = [dataset.get_storage_size() for dataset in datasets
                 if dataset.get_create_plist().get_filter_by_id(FILTER)]
    summary, *tables = rescue("--explain", job_file).stdout.split("\n\n")
    assert summary.startswith(f"{job_file.stat().st_size} bytes: {sum(sizes)} in h5prof chunks")
    by_stage, by_column = (re.findall(r"([\d.]+) +[\d.]+%  (\S.*)", table) for table in tables)
    for lines in by_stage, by_column:
        assert sum(float(size) for size, _ in lines) == pytest.approx(sum(sizes), abs=2)
    assert "header" in dict(map(reversed, by_stage))
    assert {"CPUTime", "RSS"} <= {name for _, name in by_column}
