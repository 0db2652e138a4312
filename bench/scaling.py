"""Time and peak memory on ten times the rows, and on ten times the tables."""

from concurrent.futures import ProcessPoolExecutor
from statistics import median

import generate
import page
from commands import Programs, check_job_file

# The larger jobs take long enough to time well in fewer rounds.
MOST_ROUNDS = 3
DAY, WIDE = generate.JOBS["day"], generate.JOBS["wide"]
PAIRS = {"Rows": (DAY, DAY.scaled(rows=10)), "Tables": (WIDE, WIDE.scaled(tables=10))}


def run_commands(programs, job):
    extract = ("extract", "job.h5", "-s", "Tasks")
    return {"merge": programs.merge(job.id, "job.h5"),
            "verify": programs.h5prof("verify", "job.h5"),
            "extract": programs.h5prof(*extract),
            "extract --totals": programs.h5prof(*extract, "--totals"),
            "item": programs.h5prof("item", "job.h5", "-s", "Tasks", "-d", "RSS"),
            "report": programs.h5prof("report", "job.h5", output="job.html")}


def measure(setup, jobs):
    """Returns, for each job, {command: usage} of each round."""
    programs = {job: Programs(setup) for job in jobs}
    rounds = {job: [] for job in jobs}
    with ProcessPoolExecutor() as pool:
        list(pool.map(generate.write_job, jobs, [programs[job].profiles for job in jobs]))
        for _ in range(min(setup.rounds, MOST_ROUNDS)):
            for job in jobs:
                rounds[job].append(run_commands(programs[job], job))
        list(pool.map(check_job_file, [programs[job].folder / "job.h5" for job in jobs], jobs))
    return rounds


def run(setup):
    rounds = measure(setup, [job for pair in PAIRS.values() for job in pair])
    rows = []
    for name, pair in PAIRS.items():
        small, large = (rounds[job] for job in pair)
        for command in small[0]:
            before = [usages[command].seconds for usages in small]
            after = [usages[command].seconds for usages in large]
            peak = max(usages[command].peak_megabytes for usages in large)
            rows.append([name, f"`{command}`", page.with_spread(before), page.with_spread(after),
                         page.figure(median(after) / median(before)), page.figure(peak)])
    return [page.table(["Ten times", "Command", "Before, s", "After, s", "Times longer", "Peak MB"],
                       rows, text_columns=2)]
