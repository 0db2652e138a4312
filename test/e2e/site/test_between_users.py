"""Whatever one user stores, root's merge and scan treat every other user's jobs as before."""

import os
import pwd
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

import h5py
import pytest

import support
from analysis_support import darshan_module, darshan_text, scan
from history_support import NIGHT, samples_from, site, write_dead_share, write_run
from scan_support import query
from support import EPOCH, h5prof, one_line

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acts as other users")
# Accounts that every system has. The first in order of name and uid makes the trouble.
MEDDLER, COLLEAGUE = "daemon", "nobody"
STORE = ["archive", "--database", "jobs.db"]
COLLEAGUES_FILE = Path(f"archive/{COLLEAGUE}/job_100.h5")


def give(user, folder):
    account = pwd.getpwnam(user)
    for path in Path(folder), *Path(folder).iterdir():
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
        if not path.is_symlink():
            path.chmod(0o700 if path.is_dir() else 0o600)


@pytest.fixture
def there(monkeypatch):
    """A site that its users can reach, with a job of each that is still to be merged."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        options = site()
        for user, job in (MEDDLER, 7), (COLLEAGUE, 100):
            write_run(f"profiles/{user}", job)
            give(user, f"profiles/{user}")
        yield options


def colleagues_jobs(there, *arguments, **options):
    return [job for job in scan(*arguments, **there, **options) if job["user"] == COLLEAGUE]


def forge(path, **attributes):
    """A copy of the colleague's job in the meddler's folder, which claims a million CPUs."""
    shutil.copyfile(COLLEAGUES_FILE, path)
    with h5py.File(path, "r+") as file:
        facts = {"Allocated CPUs": 1000000, "Run Start Time": EPOCH, "Elapsed Seconds": 3600}
        for name, value in facts.items():
            file.attrs[name] = [value]
        for name, value in attributes.items():
            file.attrs[name.replace("_", " ")] = [support.np.bytes_(value)]
    give(MEDDLER, Path(path).parent)


def link_as_meddler(link, target):
    Path(link).symlink_to(Path(target).resolve())
    give(MEDDLER, Path(link).parent)


@pytest.mark.parametrize("command", ["summary", "info", "extract", "report"])
def test_a_link_does_not_lead_root_to_a_colleagues_job(there, command):
    h5prof(*NIGHT, "--remove", **there)
    link_as_meddler(f"archive/{MEDDLER}/job_100.h5", COLLEAGUES_FILE)
    options = {"extract": ["-s", "Tasks"], "report": ["-o", "-"]}.get(command, [])
    for job in ["-j", 100, "--user", MEDDLER], [f"archive/{MEDDLER}/job_100.h5"]:
        refusal = h5prof(command, *job, *options, status=1, **there)
        assert refusal.stdout == "" and "denied" in one_line(refusal)
    assert h5prof(command, "-j", 100, "--user", COLLEAGUE, *options, **there).stdout


@pytest.mark.parametrize("pattern", ["100_0_n1.h5", "journal.100_1_n1.*"])
@pytest.mark.parametrize(
    "command", [["merge"], ["sh5util"], ["sh5util", "-E", "-s", "Tasks", "-l", "Node:TimeSeries"]]
)
def test_nor_does_it_when_root_writes_a_file_for_the_links_owner(there, command, pattern):
    write_dead_share(f"profiles/{COLLEAGUE}", 100, 1, "n1", EPOCH, samples_from(EPOCH, 1))
    give(COLLEAGUE, f"profiles/{COLLEAGUE}")
    (private,) = Path(f"profiles/{COLLEAGUE}").glob(pattern)
    output = Path(f"profiles/{MEDDLER}/mine")
    output.touch()
    link_as_meddler(output.with_name(private.name), private)
    done = h5prof(*command, "-j", 100, "--user", MEDDLER, "-o", output, status=None, **there)
    assert output.read_bytes() == b"" and private.exists()
    assert f"{private.name}: is another user's symbolic link" in done.stderr


def test_nor_when_root_copies_an_archived_job(there):
    h5prof(*NIGHT, "--remove", **there)
    link = f"archive/{MEDDLER}/job_100.h5"
    link_as_meddler(link, COLLEAGUES_FILE)
    by_id = ["-j", 100, "--user", MEDDLER, "-o", "copy.h5"]
    for command in ["repack", link, "copy.h5"], ["merge", *by_id], ["sh5util", *by_id]:
        h5prof(*command, status=None, **there)
        assert not Path("copy.h5").exists()
    assert "denied" in one_line(h5prof("info", "--datasets", link, status=1, **there))


@pytest.mark.parametrize(
    "command",
    [
        ["merge", "-j", 7, "-o"],
        ["sh5util", "-j", 7, "--user", MEDDLER, "-o"],
        ["extract", "-j", 7, "-s", "Tasks", "-o"],
        ["scan", "profiles", "--database"],
    ],
)
def test_a_link_does_not_choose_which_file_root_replaces(there, command):
    Path("roots").write_text("root's")
    output = f"profiles/{MEDDLER}/mine"
    link_as_meddler(output, "roots")
    refusal = h5prof(*command, output, status=1, **there)
    assert "mine: it is another user's symbolic link" in refusal.stderr
    assert Path("roots").read_bytes() == b"root's"


def write_bomb(path):
    """Tables of zeros that are deflated twice. Each is within the limits, and all hold 1.2 TiB."""
    rows = (60 << 20) // support.TASKS.itemsize
    chunk = zlib.compress(zlib.compress(bytes(rows * support.TASKS.itemsize), 9), 9)
    count = 5250
    plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plist.set_chunk((rows,))
    plist.set_deflate(9)
    plist.set_deflate(9)
    with h5py.File(path, "r+") as file:
        group = file["Steps/0/Nodes/n1/Tasks" if "Steps" in file else "n1/Tasks"]
        del group["0"]
        space = h5py.h5s.create_simple((rows * count,))
        row_type = h5py.h5t.py_create(support.TASKS)
        for name in b"0", b"1", b"2", b"3":
            table = h5py.h5d.create(group.id, name, row_type, space, plist)
            for index in range(count):
                table.write_direct_chunk((index * rows,), chunk)


def test_a_sparse_journal_holds_up_nobody(there):
    journal = Path(f"profiles/{MEDDLER}/journal.8_0_n1.1700000000")
    journal.touch()
    os.truncate(journal, 15 << 40)
    give(MEDDLER, journal.parent)
    assert journal.name in one_line(h5prof(*NIGHT, "--remove", status=3, **there))
    assert os.listdir(journal.parent) == [journal.name] and COLLEAGUES_FILE.exists()
    assert len(colleagues_jobs(there, "profiles", "archive", status=None)) == 1


@pytest.mark.parametrize("folder", ["profiles", "archive"])
def test_a_file_that_decodes_to_a_tebibyte_holds_up_nobody(there, folder):
    write_run(f"profiles/{MEDDLER}", 8, steps=[0])
    give(MEDDLER, f"profiles/{MEDDLER}")
    bomb = Path(folder, MEDDLER, "8_0_n1.h5" if folder == "profiles" else "job_8.h5")
    if folder == "archive":
        h5prof(*NIGHT, "--remove", **there)
    write_bomb(bomb)
    h5prof(*NIGHT, "--remove", status=None, **there)
    result = h5prof("scan", "profiles", "archive", "--format", "csv", status=3, **there)
    assert bomb.name in one_line(result) and bomb.exists()
    assert sorted(line.split(",")[1] for line in result.stdout.splitlines()[1:]) == [
        MEDDLER,
        COLLEAGUE,
    ]


@pytest.mark.parametrize("claim", ["user", "id", "darshan", "copy"])
def test_no_file_of_ones_own_changes_a_colleagues_figures(there, claim):
    h5prof(*NIGHT, "--remove", **there)
    before = colleagues_jobs(there, *STORE)
    path = Path("archive", MEDDLER, {"user": "job_9.h5", "darshan": "log"}.get(claim, "job_100.h5"))
    if claim == "darshan":
        log = darshan_text(darshan_module("POSIX", written=1 << 40), job=100, processes=1000000)
        path.write_text(log.replace("uid: 0", f"uid: {pwd.getpwnam(COLLEAGUE).pw_uid}"))
    elif claim == "copy":
        shutil.copyfile(COLLEAGUES_FILE, path)
    else:
        forge(path, **({"Job_User": COLLEAGUE} if claim == "user" else {}))
    give(MEDDLER, path.parent)
    assert len(before) == 1 and len(scan("archive", **there)) == 3
    assert colleagues_jobs(there, "archive") == colleagues_jobs(there, *STORE) == before
    path.unlink()
    assert colleagues_jobs(there, *STORE) == before
    assert query(f"SELECT count(*) FROM jobs WHERE user = '{COLLEAGUE}'") == [(1,)]


def test_a_scan_heals_a_row_that_a_wrong_file_displaced_in_version_1(there):
    h5prof(*NIGHT, "--remove", **there)
    right = colleagues_jobs(there, "archive")
    shutil.copyfile(support.SOURCE / "test/golden/databases/version_1.db", "jobs.db")
    with closing(sqlite3.connect("jobs.db")) as database, database:
        database.execute(
            "UPDATE jobs SET user = ?, path = ?, start_time = ?, end_time = ?, node_steps = 99,"
            " cpu_seconds_held = 3.6e9 WHERE job = 100",
            (COLLEAGUE, f"{Path.cwd()}/archive/{MEDDLER}/job_100.h5", EPOCH, EPOCH + 3600),
        )
    assert colleagues_jobs(there, *STORE) == right
    assert query(f"SELECT cpu_seconds_held FROM jobs WHERE user = '{COLLEAGUE}'") == [(3600,)]


def test_a_job_stays_one_row_when_root_gives_its_file_away(there):
    h5prof(*NIGHT, "--remove", **there)
    for owner in MEDDLER, COLLEAGUE:
        give(owner, COLLEAGUES_FILE.parent)
        scan(*STORE, **there)
        assert query("SELECT user FROM jobs WHERE job = 100") == [(owner,)]


def test_a_job_of_roots_that_names_no_user_gives_way_to_nobody(there):
    h5prof(*NIGHT, "--remove", **there)
    shutil.copyfile(COLLEAGUES_FILE, "archive/job_100.h5")
    shutil.rmtree(COLLEAGUES_FILE.parent)
    before = scan(*STORE, "-j", 100, **there)
    shutil.copyfile("archive/job_100.h5", f"archive/{MEDDLER}/job_100.h5")
    give(MEDDLER, f"archive/{MEDDLER}")
    for options in ["archive"], STORE:
        assert before[0] in scan(*options, **there)


def test_the_root_of_a_users_own_namespace_reads_as_that_user(there):
    h5prof(*NIGHT, "--remove", **there)
    COLLEAGUES_FILE.parent.chmod(0o755)
    COLLEAGUES_FILE.chmod(0o644)
    inside = support.run("unshare", "-r", support.H5PROF, "summary", COLLEAGUES_FILE, **there)
    assert "Job 100" in inside.stdout


def test_a_folder_that_a_kill_left_as_roots_goes_to_its_user(there):
    COLLEAGUES_FILE.parent.mkdir(mode=0o700)
    h5prof(*NIGHT, "--remove", **there)
    assert COLLEAGUES_FILE.parent.owner() == COLLEAGUES_FILE.owner() == COLLEAGUE


@pytest.mark.parametrize("owner", ["root", MEDDLER, COLLEAGUE])
def test_root_compares_files_of_any_owners_in_a_folder_that_is_closed_to_them(there, owner):
    h5prof("merge", "-j", 100, **there)
    shutil.chown("job_100.h5", owner)
    os.chmod(".", 0o700)
    node_step = Path(f"profiles/{COLLEAGUE}/100_0_n1.h5")
    for original in "profiles", node_step:
        h5prof("verify", "job_100.h5", "--against", original, **there)
    with node_step.open("ab"):
        refusal = h5prof("verify", "job_100.h5", "--against", "profiles", status=1, **there)
        assert "still being written" in one_line(refusal)
    write_run(node_step.parent, 100, load=0.5)
    for original in "profiles", node_step:
        refusal = h5prof("verify", "job_100.h5", "--against", original, status=1, **there)
        assert f"differs from {node_step}" in one_line(refusal)


def test_root_verifies_its_private_job_file_in_a_users_folder(there):
    output = f"profiles/{MEDDLER}/merged.h5"
    h5prof("merge", "-j", 7, "-o", output, **there)
    assert (os.stat(output).st_uid, os.stat(output).st_mode & 0o77) == (0, 0)
    h5prof("verify", output, "--against", "profiles", **there)


def test_root_follows_a_users_link_to_that_users_own_file(there):
    own = Path(f"profiles/{MEDDLER}/7_0_n1.h5")
    link_as_meddler(own, own.rename(own.with_name("moved")))
    h5prof("merge", "-j", 7, **there)
    with h5py.File("job_7.h5") as file:
        assert len(file["Steps/0/Nodes/n1/Tasks/0"]) == len(samples_from(EPOCH))


def test_root_itself_opens_no_file_of_a_users(there):
    env = there["env"] | {"ASAN_OPTIONS": "detect_leaks=0"}
    trace = ["strace", "-f", "-o", "calls", "-e", "openat,setresuid,setuid,clone,clone3"]
    support.run("cp", "-a", "profiles", "kept")
    readers = (
        ["scan", *STORE],
        ["summary", "-j", 100],
        ["verify", "archive"],
        ["verify", COLLEAGUES_FILE],
        ["verify", COLLEAGUES_FILE, "--against", "kept"],
        ["verify", COLLEAGUES_FILE, "--against", f"kept/{COLLEAGUE}/100_0_n1.h5"],
        ["info", COLLEAGUES_FILE],
        ["info", "--datasets", COLLEAGUES_FILE],
        ["repack", "--dry-run", COLLEAGUES_FILE],
        ["repack", "--in-place", "--codec", "gzip", "archive"],
    )
    for command in [*NIGHT, "--remove"], *readers:
        support.run(*trace, support.H5PROF, *command, env=env)
        calls = [line.split(None, 1) for line in Path("calls").read_text().splitlines()]
        lowered = {process for process, call in calls if call.startswith(("setresuid(", "setuid("))}
        # A child may be heard from before the call that made it has returned.
        births = [(process, call.split()[-1]) for process, call in calls if "clone" in call]
        while more := {child for parent, child in births if parent in lowered} - lowered:
            lowered |= more
        openers = {process for process, call in calls if "openat(" in call and '.h5"' in call}
        assert openers and openers <= lowered
