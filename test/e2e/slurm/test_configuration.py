"""acct_gather.conf names the same profile folder to us as to Slurm."""

import os
from pathlib import Path

import pytest

import support
from support import h5prof, one_line, run

DIR = "ProfileHDF5Dir="
INCLUDED = {
    "b.conf": DIR + "/no/top\n",
    "c.conf": DIR + "/no/c",
    "sub/a.conf": "Include b.conf\n",
    "sub/b.conf": DIR + "/no/nested\n",
    "sub/up.conf": "Include c.conf\n",
    "big/big.conf": DIR + "/no/cluster\n",
    "loop.conf": "Include ./acct_gather.conf\n",
}
AS_SLURM_READS = [
    ("profilehdf5dir = /no/p", "/no/p"),
    (f'{DIR}"/no/a b"\n', "/no/a b"),
    (f"{DIR}/no/a\\#b\n#{DIR}/q\n", "/no/a#b"),
    (f'{DIR}"/no/a#b"\n', '"/no/a'),
    (f"{DIR}\\\n   /no/p\n", "/no/p"),
    (f"{DIR}/no/a\\  # why\nb\\\nc\n", "/no/abc"),
    (f"{DIR}/no/a\\\\\nProfileHDF5Default=None\n", "/no/a\\"),
    (f"# a comment does not go on \\\n{DIR}/no/p\n", "/no/p"),
    (f"{DIR}/no/p\ninclude\tb.conf # the site's\n", "/no/top"),
    (f"Include b.conf\nInclude b.conf\n{DIR}/no/p\n", "/no/p"),
    ("Include sub/a.conf\n", "/no/nested"),
]
BEYOND_SLURM_22_05 = [
    (f"ProfileHDF5Default=None {DIR}/no/p # old: /q", "/no/p"),
    ("  Include b.conf\n", "/no/top"),
    (f"\ufeff{DIR}\\\r\n/no/p\r\n", "/no/p"),
    (f"{DIR}/no/q\r{DIR}/no/p\\", "/no/p"),
    (f"stray {DIR}/no/p\nMy{DIR}/no/q\n{DIR}\n", "/no/p"),
    ('Include "b.conf"\n', "/no/top"),
    ("Include sub/up.conf\n", "/no/c"),
    ("Include %c/%c.conf\n", "/no/cluster"),
]


def configure(text, cluster="Include name.conf\n"):
    slurm_conf = support.slurm_conf("etc", ".")
    slurm_conf.write_text(slurm_conf.read_text().replace("ClusterName=test\n", cluster))
    files = INCLUDED | {"acct_gather.conf": text, "name.conf": "ClusterName=Big\n"}
    for name, content in files.items():
        Path("etc", name).parent.mkdir(exist_ok=True)
        Path("etc", name).write_bytes(content.encode())
    return support.environment(SLURM_CONF=slurm_conf)


def complaint(env):
    return one_line(h5prof("merge", "-j", 5, env=env, status=1))


@pytest.mark.parametrize("text, folder", AS_SLURM_READS + BEYOND_SLURM_22_05)
def test_the_folder(text, folder):
    assert f" {folder}: No such file" in complaint(configure(text))


@support.needs_slurm
@pytest.mark.parametrize("text, folder", AS_SLURM_READS)
def test_slurm_agrees(text, folder):
    command = [support.SLURM_SH5UTIL, "-j", 5, "-S", "-u", "root", "-o", "out.h5"]
    assert f"Cannot open {folder}/root " in run(*command, env=configure(text), status=None).stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        (f"# {DIR}/p\n", "does not set ProfileHDF5Dir"),
        ("\nInclude absent.conf\n", "absent.conf: No such file"),
        ("Include loop.conf\n", "acct_gather.conf includes itself"),
        ("Include\n", "line 1: Include takes one file name"),
        ("Include b.conf c.conf\n", "line 1: Include takes one file name"),
        ("Include pipe\n", "pipe: not a regular file"),
        ("Include b.conf\n" * 1001, "line 1001: past the limit"),
        ("Include 1\n", "16: line 1: past the limit"),
        ("Include %c.conf\n", "%c needs a ClusterName"),
        (("x" * 999 + "\\\n") * 66, "line 66 is longer than 65536 bytes"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(text, cause):
    configure(text, cluster="")
    os.mkfifo("etc/pipe")
    for depth in range(1, 17):
        Path("etc", str(depth)).write_text(f"Include {depth + 1}\n")
    assert cause in complaint(support.environment(SLURM_CONF="etc/slurm.conf"))
