"""Time to merge a site's many small jobs, and to shrink an archive of them in place."""

import shutil
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import h5py

import page
import recorded
from commands import SLURM_SH5UTIL, Programs

if TYPE_CHECKING:
    from benchmark import Setup

JOBS = 10_000
USERS = 50
# A peer takes the same time for each job, so it is timed on this many users' jobs.
PEER_USERS = 5
# Recorded jobs of two files each.
SMALL_JOBS = (14, 15, 16)
ARCHIVE_FILES = 2_000
ARCHIVED_JOBS = (8, 9, 10, *range(12, 20))


def write_inputs(folder: Path, user: int) -> list[int]:
    """Copies recorded jobs under new ids, and returns the ids."""
    folder.mkdir(parents=True)
    originals = [recorded.node_step_files([job]) for job in SMALL_JOBS]
    jobs = list(range(1 + user, 1 + JOBS, USERS))
    for job in jobs:
        for path in originals[job % len(originals)]:
            shutil.copyfile(path, folder / f"{job}_{path.name.split('_', 1)[1]}")
    return jobs


def samples(path: Path) -> list[bytes]:
    """A file's tables, in the order of their names."""
    tables: list[bytes] = []

    def keep(_: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            tables.append(item[...].tobytes())

    with h5py.File(path, "r") as file:
        file.visititems(keep)
    return tables


def time_lines(programs: Programs, program: object, lines: list[str], at_once: int) -> float:
    """Runs the program once for each line of arguments."""
    (programs.folder / "lines").write_text("\n".join(lines) + "\n")
    command = ["/usr/bin/xargs", "-a", "lines", "-L", 1, "-P", at_once, program]
    return programs.run(command, None).seconds


def time_sh5util(programs: Programs, at_once: int) -> float:
    shutil.rmtree(programs.folder / "theirs", ignore_errors=True)
    lines = [
        f"-j {job} -p theirs/{user} -o theirs/job_{job}.h5"
        for user in range(PEER_USERS)
        for job in write_inputs(programs.folder / f"theirs/{user}/root", user)
    ]
    return time_lines(programs, SLURM_SH5UTIL, ["--user root " + line for line in lines], at_once)


def time_merge_all(programs: Programs) -> float:
    shutil.rmtree(programs.profiles, ignore_errors=True)
    shutil.rmtree(programs.folder / "ours", ignore_errors=True)
    for user in range(USERS):
        write_inputs(programs.profiles / f"user{user}", user)
    options = ["-p", programs.profiles, "--output-dir", "ours", "--min-age", "0s", "--remove"]
    seconds = programs.h5prof("merge", "--all", *options).seconds
    if len(list(programs.folder.glob("ours/*/*"))) != JOBS or list(programs.profiles.glob("*/*")):
        raise SystemExit("bench/run: merge --all left jobs unmerged")
    for theirs in programs.folder.glob("theirs/job_*.h5"):
        user = (int(theirs.stem.removeprefix("job_")) - 1) % USERS
        if samples(theirs) != samples(programs.folder / f"ours/user{user}" / theirs.name):
            raise SystemExit(f"bench/run: {theirs.name} differs from sh5util's")
    return seconds


def merge_small_jobs(setup: "Setup") -> list[str]:
    programs = Programs(setup)
    scale = USERS / PEER_USERS
    rounds = [
        (
            time_sh5util(programs, 1) * scale,
            time_sh5util(programs, 2) * scale,
            time_merge_all(programs),
        )
        for _ in range(min(setup.rounds, 3))
    ]
    shutil.rmtree(programs.folder)
    names = ["A loop of `sh5util`", "Two such loops at once", "`h5prof merge --all --remove`"]
    seconds = list(zip(*rounds, strict=True))
    rows = [
        [name, page.with_spread(own), page.figure(median(seconds[0]) / median(own))]
        for name, own in zip(names, seconds, strict=True)
    ]
    return [
        f"{JOBS:,} jobs of two 12 kB files in {USERS} users' folders, on two cores. Both programs "
        "remove their inputs, and only h5prof verifies and syncs first. `sh5util` is timed on "
        f"{PEER_USERS} of the folders, and its tables are compared with ours.",
        page.table(["Merged by", "Seconds", "Times the loop's speed"], rows),
    ]


def write_archive(programs: Programs) -> list[Path]:
    """Fills a folder with copies of what Slurm's sh5util makes of the recorded jobs."""
    (programs.profiles / "root").mkdir(parents=True)
    for path in recorded.node_step_files(ARCHIVED_JOBS):
        shutil.copyfile(path, programs.profiles / "root" / path.name)
    for job in ARCHIVED_JOBS:
        programs.sh5util("-j", job, output=f"job_{job}.h5")
    paths = [programs.folder / f"archive/user{i % USERS}/job_{i}.h5" for i in range(ARCHIVE_FILES)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original_of(programs, index), path)
    return paths


def original_of(programs: Programs, index: int) -> Path:
    return programs.folder / f"job_{ARCHIVED_JOBS[index % len(ARCHIVED_JOBS)]}.h5"


def megabytes(paths: list[Path]) -> str:
    return page.figure(sum(path.stat().st_size for path in paths) / 1e6)


def repack_in_place(setup: "Setup") -> list[str]:
    programs = Programs(setup)
    paths = write_archive(programs)
    before = megabytes(paths)
    (programs.folder / "copies").mkdir()
    lines = [f"-f SHUF -f GZIP=6 {path} copies/{path.name}" for path in paths]
    theirs = time_lines(programs, shutil.which("h5repack"), lines, 2)
    copies = list(programs.folder.glob("copies/*"))
    rows = [["Two loops of `h5repack -f SHUF -f GZIP=6`", page.figure(theirs), megabytes(copies)]]
    for name, command in {
        "`h5prof repack --in-place`": ["repack", "--in-place"],
        "The same again, with nothing to do": ["repack", "--in-place"],
        "`h5prof verify`": ["verify"],
    }.items():
        seconds = programs.h5prof(*command, "archive").seconds
        rows.append([name, page.figure(seconds), megabytes(paths)])
    for index, path in enumerate(paths[: len(ARCHIVED_JOBS)]):
        if samples(path) != samples(original_of(programs, index)):
            raise SystemExit(f"bench/run: repacking changed {path.name}")
    shutil.rmtree(programs.folder)
    return [
        f"{ARCHIVE_FILES:,} job files from Slurm's `sh5util`, {before} MB in all, on two cores. "
        "`h5repack` only writes copies; h5prof also compares, syncs and renames each.",
        page.table(["Command", "Seconds", "MB afterwards"], rows),
    ]
