"""Time to merge and extract, beside Slurm's sh5util."""

import filecmp
import shutil
from statistics import median

import generate
import page
from commands import Programs, check_job_file

# Each of sh5util's extracts takes about ten seconds.
MOST_EXTRACT_ROUNDS = 3


def time_merge(programs, job):
    return (programs.sh5util("-j", job.id, output="theirs.h5").seconds,
            programs.merge(job.id, "ours.h5").seconds)


def time_extract(programs, job, level, *options):
    theirs = programs.sh5util("-j", job.id, "-E", "-l", level, "-s", "Tasks", "-i", "theirs.h5",
                              output="theirs.csv")
    ours = programs.h5prof("extract", "ours.h5", "-s", "Tasks", *options, output="ours.csv")
    filecmp.clear_cache()
    if not filecmp.cmp(programs.folder / "theirs.csv", programs.folder / "ours.csv", shallow=False):
        raise SystemExit(f"bench/run: {level} of job {job.id} differs from sh5util's")
    return theirs.seconds, ours.seconds


def measure(setup, job):
    """Returns, for each command, sh5util's seconds in each round and then h5prof's."""
    programs = Programs(setup)
    generate.write_job(job, programs.profiles)
    extracts = range(min(setup.rounds, MOST_EXTRACT_ROUNDS))
    rounds = {"merge": [time_merge(programs, job) for _ in range(setup.rounds)],
              "extract": [time_extract(programs, job, "Node:TimeSeries") for _ in extracts],
              "extract --totals": [time_extract(programs, job, "Node:Totals", "--totals")
                                   for _ in extracts]}
    check_job_file(programs.folder / "ours.h5", job)
    shutil.rmtree(programs.folder)
    return {command: zip(*pairs) for command, pairs in rounds.items()}


def run(setup):
    rows = []
    for name, job in generate.JOBS.items():
        for command, (theirs, ours) in measure(setup, job).items():
            rows.append([name.title(), f"`{command}`", page.with_spread(theirs),
                         page.with_spread(ours), page.figure(median(theirs) / median(ours))])
    return [page.table(["Job", "Command", "sh5util, s", "h5prof, s", "Times faster"], rows,
                       text_columns=2)]
