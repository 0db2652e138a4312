"""Runs sections of the benchmark, prints their tables, and puts them in docs/reference/benchmarks.md."""

import argparse
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import archive
import database
import job_files
import lossy
import page
import python_package
import record
import recorder
import scaling
import scan
import sizes
import speed
import tools
import writer


@dataclass
class Setup:
    build: Path
    scratch: Path
    public: Path | None
    rounds: int
    rewrites_page: bool

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))


SECTIONS = {"sizes": sizes.run, "job-files": job_files.run, "speed": speed.run, "tools": tools.run,
            "scaling": scaling.run, "writer": writer.run, "scan": scan.run, "lossy": lossy.run,
            "small-jobs": archive.merge_small_jobs, "in-place": archive.repack_in_place,
            "database": database.run, "python": python_package.run,
            "recorder": recorder.run, "record": record.run}


def parse_options():
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--public", type=Path, metavar="DIR",
                        help="also measure the public data in DIR/balsamic, DIR/emmy and "
                             "DIR/telemetry")
    parser.add_argument("--rounds", type=int, default=5, metavar="N",
                        help="times that each contender takes its turn (default: 5)")
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    for name in set(options.sections) - set(SECTIONS):
        parser.error(f"no section {name}; there are {', '.join(SECTIONS)}")
    if options.public and not (options.public / "emmy/metrics.h5").is_file():
        parser.error(f"{options.public} holds no emmy/metrics.h5")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def conditions(name, options):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    public = " --public DIR" if options.public else ""
    return (f"Measured by `bench/run {name} --rounds {options.rounds}{public}` on "
            f"{processor[1] if processor else os.uname().machine}, {os.cpu_count()} cores.")


def main():
    options = parse_options()
    build = Path(os.environ["H5PROF_BUILD"])
    for name in options.sections or SECTIONS:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(dir=build / "bench") as scratch:
            setup = Setup(build, Path(scratch), options.public, options.rounds,
                          not options.print_only)
            text = "\n\n".join([*SECTIONS[name](setup), conditions(name, options)])
        print(text, end="\n\n", flush=True)
        if setup.rewrites_page:
            page.replace_part(name, text)


if __name__ == "__main__":
    main()
