"""The golden journals, and the rules of their format, by the C reader and the second one."""

import json
import struct
import sys
from pathlib import Path

import pytest

import support
from recorder_support import DUMP_JOURNAL, GOLDEN, dump, reference

JOURNALS = sorted(GOLDEN.glob("*/journal.*"))
(RUNNING,) = GOLDEN.glob("root/journal.2_0_node1.*")


def test_both_readers_read_the_golden_journals():
    assert len(JOURNALS) == 6
    for path in JOURNALS:
        expected = json.loads((GOLDEN / f"{path.name}.json").read_text())
        assert all(table["rows"] for table in expected["tables"].values())
        assert expected.items() <= dump(path).items()
        assert dump(path, sys.executable, "-B", reference.__file__) | {"tail": "none"} == expected


def extended(*records):
    data = RUNNING.read_bytes()
    for kind, payload in records:
        data += reference.frame(data, kind, payload)
    Path("journal").write_bytes(data)
    return "journal"


def test_an_interim_value_stands_until_a_later_one_replaces_it():
    first, second = (reference.INTERIM, b"Name\0\5one\0"), (reference.INTERIM, b"Name\0\5two\0")
    final = (reference.ATTRIBUTE, b"Name\0\5last\0")
    assert dump(extended(*[first] * 300, second))["attributes"]["Name"] == "two"
    assert dump(extended(first, final))["attributes"]["Name"] == "last"
    journal = dump(extended(final, second))
    assert (journal["tail"], journal["attributes"]["Name"]) == ("damaged", "last")


@pytest.mark.parametrize(
    "payloads",
    [
        [b""],
        [b"\0\5x\0"],
        [b"Name\0\5no end"],
        [b"Name\0\4short"],
        [b"%d\0\5\0" % n for n in range(257)],
    ],
    ids=["empty", "no name", "cut text", "cut number", "too many"],
)
def test_an_interim_value_that_breaks_a_rule_is_damage(payloads):
    assert dump(extended(*[(reference.INTERIM, each) for each in payloads]))["tail"] == "damaged"


def test_what_a_later_release_may_add():
    journal = dump(extended((0x8000, b"anything"), (reference.LOST, struct.pack("<QQ", 3, 9))))
    assert (journal["tail"], journal["lost_rows"]) == ("none", 3)
    for record in (7, b""), (reference.ATTRIBUTE, b"Name\0\6"):
        assert (
            "needs a newer h5prof" in support.run(DUMP_JOURNAL, extended(record), status=1).stderr
        )


@pytest.mark.parametrize(
    "records",
    [
        [(reference.STEP, b"")],
        [(reference.ATTRIBUTE, b"Node Name\0\5twice\0")],
        [(reference.TABLE, b"Network\0\1\0A\0\1")],
        [(reference.TABLE, b"../up\0\1\0A\0\1")],
        [(reference.TABLE, b"New\0\1\0A\0\1"), (reference.ROW, struct.pack("<IQQ", 3, 16, 0))],
        [(reference.ROW, struct.pack("<IQQ", 9, 0, 0))],
        [(reference.END, bytes(8)), (reference.LOST, bytes(8))],
    ],
)
def test_a_record_that_breaks_a_rule_is_damage(records):
    journal = dump(extended(*records))
    assert journal["tail"] == "damaged"
    assert dump(RUNNING)["tables"].items() <= journal["tables"].items()
