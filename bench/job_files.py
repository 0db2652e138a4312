"""Sizes of whole job files, beside sh5util's."""

import shutil

import page
import recorded
from commands import Programs

WRITERS = ("sh5util", "gzip", "prof")


def contents(path):
    return {name: rows.tobytes() for name, rows in recorded.datasets(path).items()}


def merged_sizes(programs, job, files):
    """Returns the size of the job's file from each of WRITERS."""
    (programs.profiles / "root").mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, programs.profiles / "root" / path.name)
    programs.sh5util("-j", job, output="sh5util")
    for codec in WRITERS[1:]:
        programs.merge(job, codec, "--codec", codec)
        if contents(programs.folder / codec) != contents(programs.folder / "sh5util"):
            raise SystemExit(f"bench/run: job {job} with --codec {codec} differs from sh5util's")
    return [(programs.folder / name).stat().st_size for name in WRITERS]


def recorded_sizes(programs, jobs):
    each = [merged_sizes(programs, job, recorded.node_step_files([job])) for job in jobs]
    return [sum(column) for column in zip(*each)]


def run(setup):
    programs = Programs(setup)
    sizes = {"Long jobs": recorded_sizes(programs, recorded.LONG_JOBS),
             "Short jobs": recorded_sizes(programs, recorded.SHORT_JOBS)}
    if setup.public:
        sizes["Emmy, Energy"] = merged_sizes(programs, 1403244, setup.public.glob("emmy/root/*.h5"))
    rows = [[name, f"{theirs:,}", f"{gzip:,}", f"{ours:,}", page.figure(theirs / ours)]
            for name, (theirs, gzip, ours) in sizes.items()]
    return [page.table(["Bytes", "sh5util", "h5prof --codec gzip", "h5prof", "sh5util / h5prof"],
                       rows)]
