"""Fixtures for every test. support.py has the plain functions."""

import h5py
import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402
from strict_skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: E402, F401

h5py.h5pl.prepend(bytes(support.PLUGINS))


@pytest.fixture(autouse=True)
def work_in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recorded(tmp_path):
    """A copy of all recorded jobs, as the profile folder ./profiles with the user root."""
    return support.copy_recorded(tmp_path / "profiles")
