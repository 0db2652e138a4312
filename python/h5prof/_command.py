"""The `h5prof` program that the package carries.

The package runs it for a summary or a scan. Those fork workers and ask `sacct`, neither of which
belongs in an interpreter that has threads.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from . import _native
from ._files import PROGRAM

_SOME_UNREADABLE = 3


def main() -> None:
    """Becomes the program. pip installs this as the `h5prof` command."""
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(PROGRAM, ["h5prof", *sys.argv[1:]])


def output_of(*arguments: str) -> str:
    """What a command prints. Its warnings and its error become Python's."""
    result = subprocess.run(
        [PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    lines = [line.removeprefix("h5prof: ") for line in result.stderr.splitlines()]
    if result.returncode in (0, _SOME_UNREADABLE):
        _native.warn_left_out(lines)
        return result.stdout
    if result.returncode < 0 or not lines:
        lines.append(f"h5prof {arguments[0]} ended with status {result.returncode}")
    _native.warn_left_out(lines[:-1])
    raise _native.Error(lines[-1])
