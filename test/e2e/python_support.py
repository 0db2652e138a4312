"""The Python package under test: the build's own, or with H5PROF_WHEEL set, the installed one."""

import os
import sys
import textwrap

import support

IS_WHEEL = "H5PROF_WHEEL" in os.environ
PACKAGE_PATH = {} if IS_WHEEL else {"PYTHONPATH": str(support.BUILD / "python")}
sys.path[:0] = PACKAGE_PATH.values()

import h5prof  # noqa: E402, F401


def python_environment():
    """It has no plugin path."""
    return support.environment(**support.SANITIZER_HOST, **PACKAGE_PATH)


def python(*parts, **options):
    """Runs code in a new interpreter, and returns what it printed."""
    code = "\n".join(map(textwrap.dedent, parts))
    return support.run(sys.executable, "-Bc", code, env=python_environment(), **options).stdout
