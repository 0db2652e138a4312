"""In CI, a test cannot pass by being skipped."""

import sys
from pathlib import Path

import pytest

import support

HEAD = "import pytest\n"
TEST = "def test_it():\n    "
ABSENT = {
    "marked": f"@pytest.mark.skipif(True, reason='MPI is absent')\n{TEST}pass",
    "called": f"{TEST}pytest.skip('strace does not work here')",
    "imported": f"pytest.importorskip('no_such_browser')\n{TEST}pass",
}


def run_with_skip(code, ci):
    Path("conftest.py").write_text(Path(__file__).with_name("conftest.py").read_text())
    Path("test_skip.py").write_text(HEAD + code)
    Path("test_pass.py").write_text(TEST + "pass")
    env = support.environment(CI=ci, PYTHONPATH=Path(__file__).parent, H5PROF_BUILD=support.BUILD)
    return support.run(sys.executable, "-B", "-m", "pytest", env=env, status=None)


@support.unsanitized
@pytest.mark.parametrize("how", ABSENT)
def test_an_absent_host_fails_in_ci(how):
    result = run_with_skip(ABSENT[how], "true")
    assert result.returncode != 0 and "No test may be skipped" in result.stdout


@support.unsanitized
@pytest.mark.parametrize(
    "code, ci",
    [(ABSENT["marked"], ""), (f"{TEST}pytest.skip('the public data is absent')", "true")],
)
def test_other_skips_pass(code, ci):
    result = run_with_skip(code, ci)
    assert result.returncode == 0 and "1 passed, 1 skipped" in result.stdout
