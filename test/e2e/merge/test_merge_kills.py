"""kill -9 at any moment loses nothing. H5PROF_KILLS=200 sets how many seeded moments are tried."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import support
from merge_support import (descendants, input_nodes, inputs_of, job_nodes, listing, with_fault,
                           write_job)
from support import H5PROF, h5prof

MERGE = ["merge", "-j", "5", "-p", "in", "--remove", "--workers", "3"]


class Scene:
    """A job file from a first run, and inputs that rewrite one of its steps and add two."""

    def __init__(self, folder):
        self.folder = folder
        self.first_run = input_nodes(write_job(folder / "in", 5, steps=["0", "1"], rows=500))
        h5prof(*MERGE, cwd=folder)
        self.inputs = input_nodes(
            write_job(folder / "in", 5, steps=["1", "2", "3"], rows=3000, seed=1))
        trial = shutil.copytree(folder, folder.with_name("trial"))
        started = time.monotonic()
        h5prof(*MERGE, cwd=trial)
        self.seconds = time.monotonic() - started

    def set_up(self):
        shutil.copytree(self.folder, ".", dirs_exist_ok=True)

    def check(self):
        places = [input_nodes(inputs_of("in", 5)), *map(job_nodes, Path().glob("job_5*.h5"))]
        for key, node in [*self.first_run.items(), *self.inputs.items()]:
            assert any(place.get(key) == node for place in places), key
        h5prof(*MERGE)
        assert job_nodes("job_5.h5") == self.first_run | self.inputs
        assert job_nodes("job_5.bak1.h5") == self.first_run
        assert listing("in") == [] and listing() == ["in", "job_5.bak1.h5", "job_5.h5"]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("kills") / "scene")


@pytest.fixture
def scene(prepared):
    prepared.set_up()
    return prepared


def kill_one(processes, chooser, number=signal.SIGKILL):
    try:
        os.kill(chooser.choice(processes), number)
    except (IndexError, ProcessLookupError):
        pass  # The moment fell before the first worker or after the last.


@pytest.mark.parametrize("seed", range(int(os.environ.get("H5PROF_KILLS", 12))))
def test_kill_at_a_seeded_moment(scene, seed):
    chooser = random.Random(seed)
    killed = 1 if seed % 2 else -signal.SIGKILL
    # The leak check starts a process of its own, and waits for ever if that one is killed.
    env = support.environment(ASAN_OPTIONS="detect_leaks=0")
    # A moment may fall after the end, or between workers. That tests nothing, so try another.
    for _ in range(30):
        merge = subprocess.Popen([H5PROF, *MERGE], env=env, stderr=subprocess.PIPE)
        time.sleep(chooser.random() * scene.seconds)
        kill_one(descendants(merge.pid) if seed % 2 else [merge.pid], chooser)
        # Workers share the pipe, so this also waits for them to die.
        _, complaint = merge.communicate(timeout=60)
        assert merge.returncode in (0, killed)
        scene.check()
        if merge.returncode == killed:
            assert seed % 2 == 0 or b"killed" in complaint
            return
        for path in Path().glob("job_5*.h5"):
            path.unlink()
        scene.set_up()
    pytest.fail("no kill landed")


@pytest.mark.parametrize("call, count", [
    ("pwrite64", 1), ("pwrite64", 40), ("?link,linkat", 1), ("fsync", 1), ("/^rename", 1),
    ("fsync", 2), *(("/^unlink", count) for count in (1, 3, 5, 8, 9))])
def test_kill_at_each_turning_point(scene, call, count):
    support.run(*with_fault(f"{call}:signal=KILL:when={count}"), H5PROF, *MERGE,
                status=-signal.SIGKILL)
    scene.check()


def signal_a_busy_worker(number):
    """Has the one worker signalled when it opens an input."""
    return support.run(*with_fault(f"openat:signal={number}"), "-f", "-P", "in/5_2_n1.h5", H5PROF,
                       *MERGE, status=None)


def test_a_killed_worker_fails_the_merge(scene):
    result = signal_a_busy_worker("KILL")
    assert result.returncode == 1 and "worker was killed" in result.stderr
    assert len(listing("in")) == len(scene.inputs) and listing() == ["in", "job_5.h5"]
    scene.check()


@pytest.mark.skipif(support.SANITIZED, reason="sanitizers catch the crash themselves")
def test_an_input_that_crashes_hdf5_is_only_left_out(scene):
    result = signal_a_busy_worker("SEGV")
    assert result.returncode == 3 and "5_2_n1.h5: unreadable (it crashed" in result.stderr
    assert listing("in") == ["5_2_n1.h5"]
    scene.check()
