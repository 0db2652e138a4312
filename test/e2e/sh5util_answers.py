"""What Slurm's sh5util answers about the recorded jobs. Run this file to record it again."""

import io
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py

import support

ARCHIVE = support.SOURCE / "test" / "data" / "sh5util-22.05.8.tar.xz"
# Its -I fails on a step with two tables, and prints a double's bits as an integer.
JOBS_WITH_ONE_TABLE_A_STEP = (9, 14, 15, 16)
INTEGER_ITEMS = {"Tasks": ("RSS", "VMSize", "Pages", "CPUFrequency"),
                 "Network": ("PacketsIn", "PacketsOut")}


@dataclass(frozen=True)
class Question:
    job: int
    series: str
    mode: str
    step: str = ""
    node: str = ""

    @property
    def arguments(self):
        job = f"{self.job}.{self.step}" if self.step else str(self.job)
        return ["-j", job, "-s", self.series, *self.mode.split(),
                *(["-N", self.node] if self.node else [])]

    @property
    def name(self):
        return " ".join(self.arguments)


def files_with(job, series):
    """Slurm's program gives up on an unreadable file, and on a node that lacks the series."""
    found = []
    for folder in support.RECORDED_FOLDERS:
        for path in sorted(folder.glob(f"{job}_*.h5")):
            if path.name != f"{support.KILLED_JOB}_0_node1.h5":
                with h5py.File(path, "r") as file:
                    found += [path for node in file.values() if series in node]
    return found


def questions(job):
    for series, items in INTEGER_ITEMS.items():
        places = [path.stem.split("_")[1:] for path in files_with(job, series)]
        if not places:
            continue
        for mode in ("-L", "-E", "-E -l Node:Totals", "-E -l Node:TimeSeries"):
            yield Question(job, series, mode)
        for step in sorted({step for step, _ in places}):
            yield Question(job, series, "-E", step=step)
        for node in sorted({node for _, node in places}):
            yield Question(job, series, "-E", node=node)
        if job in JOBS_WITH_ONE_TABLE_A_STEP:
            yield from (Question(job, series, f"-I -d {item}") for item in items)


def answer(program, question, folder, **options):
    """All that a program prints, and the name and content of the file that it writes."""
    result = program(*question.arguments, cwd=folder, **options)
    text = result.stderr + result.stdout
    for path in Path(folder).glob("*.csv"):
        text += f"==> {path.name}\n" + path.read_bytes().decode()
        path.unlink()
    return text


def ask_slurm(question):
    """Slurm's program gets only the files that were asked for, since it selects steps wrongly."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "root").mkdir()
        for path in files_with(question.job, question.series):
            if question.step in ("", path.stem.split("_")[1]):
                shutil.copyfile(path, Path(folder) / "root" / path.name)
        support.slurm_sh5util("-j", question.job, "-p", ".", "--user", "root", cwd=folder)
        return answer(support.slurm_sh5util, question, folder)


@cache
def recorded_answers():
    with tarfile.open(ARCHIVE) as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


def record():
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for job in support.RECORDED_JOBS:
            for question in questions(job):
                content = ask_slurm(question).encode()
                member = tarfile.TarInfo(question.name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    record()
