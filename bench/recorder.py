"""What the recorder adds to a step, beside Slurm's plugin alone.

Two throw-away clusters run the same steps, in which recorder_load.c feeds rows through Slurm's own
calls inside slurmstepd. The clusters need root.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import page
from recorded import SOURCE

if TYPE_CHECKING:
    from benchmark import Setup

LOADS = [(4, 500), (128, 500)]  # Tables, and rows in each.
MEASURES = [
    "CPU a row in Slurm's calls, µs",
    "CPU a row in all threads, µs",
    "slurmstepd's peak memory, MB",
]


def configure(folder: Path, build: Path, with_recorder: bool) -> None:
    recorder = build / "slurm" / "acct_gather_profile_h5prof.so"
    stack = [build / "bench" / "librecorder_load.so"]
    if with_recorder:
        slurms = next(Path("/usr/lib").glob("*/slurm*/acct_gather_profile_hdf5.so")).parent
        (folder / "changes.conf").write_text(
            f"PluginDir={slurms}:{recorder.parent}\n"
            "AcctGatherProfileType=acct_gather_profile/h5prof\n"
        )
        stack.append(recorder)
    (folder / "plugstack.conf").write_text("".join(f"required {path}\n" for path in stack))


def medians(reports: list[Path]) -> list[float]:
    runs = [[float(word) for word in report.read_text().split()] for report in reports]
    in_calls, in_all, kilobytes = (statistics.median(values) for values in zip(*runs, strict=True))
    return [in_calls, in_all, kilobytes * 1024 / 1e6]


def measure(setup: "Setup", with_recorder: bool) -> list[list[float]]:
    """The median of each measure, for each load."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        configure(folder, setup.build, with_recorder)
        reports = {
            load: [folder / f"report-{load[0]}-{run}" for run in range(setup.rounds)]
            for load in LOADS
        }
        script = "".join(
            f"LOAD='{tables} {rows} {report}' srun --profile=task true\n"
            for (tables, rows), paths in reports.items()
            for report in paths
        )
        command = [SOURCE / "scripts" / "with-slurm", folder, "sh", "-ec", script]
        subprocess.run(command, check=True)
        logs = "".join(log.read_text() for log in folder.glob("log/slurmd-*.log"))
        if "h5prof:" in logs:
            raise SystemExit(
                "bench/run: the recorder complained, so these figures would flatter it."
            )
        return [medians(paths) for paths in reports.values()]


def run(setup: "Setup") -> list[str]:
    subprocess.run([SOURCE / "scripts" / "install-packages", "hosts"], check=True)
    targets = ["--target", "recorder", "recorder_load"]
    subprocess.run(["cmake", "--build", setup.build, *targets], check=True, capture_output=True)
    rows = [
        [name, str(tables), page.figure(before), page.figure(after), page.figure(after - before)]
        for (tables, _), alone, ours in zip(
            LOADS, measure(setup, False), measure(setup, True), strict=True
        )
        for name, before, after in zip(MEASURES, alone, ours, strict=True)
    ]
    header = ["Measure", "Tables", "Slurm's plugin", "With the recorder", "Added"]
    return [page.table(header, rows)]
