"""The `h5prof` program that the package carries."""

from __future__ import annotations

import os
import signal
import sys

from ._files import PROGRAM


def main() -> None:
    """Becomes the program. pip installs this as the `h5prof` command."""
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(PROGRAM, ["h5prof", *sys.argv[1:]])
