"""A second scan of an unchanged archive, and a month's report from a million stored jobs."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

import h5py

import page
import recorded
from commands import Programs, Usage

if TYPE_CHECKING:
    from benchmark import Setup

FILES = 100_000
STORED = 1_000_000
USERS = 500
# The recorded jobs of up to five minutes. Two of them are flagged.
ORIGINALS = (8, 9, 10, *range(12, 20))
MARCH = ("--since", "2024-03-01T00:00Z", "--until", "2024-04-01T00:00Z")
MARCH_START, MARCH_SECONDS = 1_709_251_200, 31 * 86400
KEPT = ("--database", "jobs.db")


def write_archive(programs: Programs) -> None:
    (programs.profiles / "root").mkdir(parents=True)
    for path in recorded.node_step_files(ORIGINALS):
        shutil.copyfile(path, programs.profiles / "root" / path.name)
    for job in ORIGINALS:
        programs.merge(job, f"job_{job}.h5")
        with h5py.File(programs.folder / f"job_{job}.h5", "r+") as file:
            del file.attrs["Job Id"]  # A copy then goes by its name.
    for user in range(USERS):
        (programs.folder / f"archive/user{user}").mkdir(parents=True)
    for job in range(1, FILES + 1):
        shutil.copyfile(
            programs.folder / f"job_{ORIGINALS[job % len(ORIGINALS)]}.h5",
            programs.folder / f"archive/user{job % USERS}/job_{job}.h5",
        )


def scan(programs: Programs, *arguments: str) -> tuple[Usage, str]:
    with open(programs.folder / "answer", "w+") as output:
        usage = programs.h5prof("scan", *KEPT, *arguments, stdout=output)
        output.seek(0)
        return usage, output.read()


def multiply_jobs(path: Path) -> None:
    """Copies the stored jobs up to STORED, and has them all end in March. Half are in arrays."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for table in "jobs", "flags", "notes":
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            for shift in range(FILES, STORED, FILES):
                values = [
                    f"{name} + {shift}" if name in ("job_key", "job") else name for name in names
                ]
                database.execute(
                    f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table}"
                    f" WHERE job_key <= {FILES}"
                )
        end = f"{MARCH_START} + (job - 1) * {MARCH_SECONDS} / {STORED}"
        database.execute(
            f"UPDATE jobs SET end_time = {end}, start_time = {end} - elapsed_seconds,"
            f" user = 'user' || (job / 50 % {USERS}), account = 'account' || (job / 50 % 50),"
            " partition = 'partition' || (job % 5),"
            " array_job = CASE WHEN job % 100 < 50 THEN job / 100 * 100 + 1 END"
        )


def row(name: str, usage: Usage) -> list[str]:
    return [name, page.figure(usage.seconds), page.figure(usage.peak_megabytes)]


def run(setup: "Setup") -> list[str]:
    programs = Programs(setup)
    write_archive(programs)
    (first, answer), (second, again) = scan(programs, "archive"), scan(programs, "archive")
    if answer != again or not answer.endswith(f" of {FILES} jobs flagged.\n"):
        raise SystemExit("bench/run: the two scans do not both show every job")
    rows = [row(f"First scan of {FILES:,} jobs", first), row("Second scan", second)]
    shutil.rmtree(programs.folder / "archive")

    multiply_jobs(programs.folder / "jobs.db")
    for options in "--format table", "--by account --format json", "--format html":
        usage, answer = scan(programs, *MARCH, *options.split())
        rows.append(row(f"A month of {STORED:,} jobs, `{options}`", usage))
        if "json" in options and json.loads(answer)[-1]["jobs"] != STORED:
            raise SystemExit("bench/run: the month lacks some of its jobs")
    size = (programs.folder / "jobs.db").stat().st_size / STORED
    shutil.rmtree(programs.folder)
    return [
        f"The jobs are copies of the recorded jobs 8 to 10 and 12 to 19 in {USERS} folders, read "
        "from the page cache. For the reports, SQL multiplies their rows and puts all of them into "
        f"one month. The second scan is {page.figure(first.seconds / second.seconds)} times as "
        f"fast as the first, and a stored job takes {page.figure(size)} bytes.",
        page.table(["`scan --database`", "Seconds", "Memory, MB"], rows),
    ]
