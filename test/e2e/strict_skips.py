"""With CI=true a skipped test fails, so that a missing MPI, browser or Slurm cannot pass unseen."""

import os
import re

import pytest

import support

# Reasons that no package could take away: the data, the user's rights, and HDF5's version.
EXCUSED = re.compile(
    "public data|only root|cannot mount|the file system has no|Debian's HDF5|HDF5 2 itself"
)
# A sanitized build leaves out much on purpose. The plain one shows that every host is there.
IS_STRICT = os.environ.get("CI") == "true" and not support.SANITIZED


def fail_if_skipped(report):
    if IS_STRICT and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not EXCUSED.search(reason):
            report.outcome = "failed"
            report.longrepr = f"No test may be skipped with CI=true: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
