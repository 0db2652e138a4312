"""kill -9 at any moment loses nothing. H5PROF_KILLS=200 sets how many seeded moments are tried."""

import os
import random
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

import support
from merge_support import (input_nodes, inputs_of, job_nodes, kill_at_a_workers_call, listing,
                           with_fault, write_job)
from support import H5PROF, h5prof

MERGE = ["merge", "-j", "5", "-p", "in", "--remove", "--workers", "3"]
# A moment is the nth of one of these calls. Calls on sockets would vary in number with the load.
FILE_CALLS = "openat,pread64,pwrite64,fsync,?link,linkat,/^rename,/^unlink"


class Scene:
    """A job file from a first run, and inputs that rewrite one of its steps and add two."""

    def __init__(self, folder):
        self.folder = folder
        self.first_run = input_nodes(write_job(folder / "in", 5, steps=["0", "1"], rows=500))
        h5prof(*MERGE, cwd=folder)
        self.inputs = input_nodes(
            write_job(folder / "in", 5, steps=["1", "2", "3"], rows=3000, seed=1))
        self.leaders_moments = self.list_moments(MERGE)[0]
        self.workers_moments = self.list_moments([*MERGE, "--workers", "1"])[-1]

    def list_moments(self, merge):
        """For each process that touches a file, the leader first: each such call and its count."""
        trial = shutil.copytree(self.folder, self.folder.with_name("trial"))
        support.run(*with_fault(), "-f", "-o", "calls", "-e", f"trace={FILE_CALLS}", H5PROF, *merge,
                    cwd=trial)
        counts, moments = Counter(), {}
        for process, call in re.findall(r"(?m)^(\d+) +(\w+)\(", (trial / "calls").read_text()):
            counts[process, call] += 1
            moments.setdefault(process, []).append((call, counts[process, call]))
        shutil.rmtree(trial)
        return list(moments.values())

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


@pytest.mark.parametrize("seed", range(int(os.environ.get("H5PROF_KILLS", 12))))
def test_kill_at_a_seeded_moment(scene, seed):
    victim = ("leader", "worker", "leader", "supervisor")[seed % 4]
    if victim == "leader":
        # The leader takes its workers' results in order, so its own calls never vary.
        call, count = random.Random(seed).choice(scene.leaders_moments)
        support.run(*with_fault(f"{call}:signal=KILL:when={count}"), H5PROF, *MERGE,
                    status=-signal.SIGKILL)
    else:
        call, count = random.Random(seed).choice(scene.workers_moments)
        status, complaint = kill_at_a_workers_call(call, count, [victim], *MERGE)
        assert status == 1 and "killed" in complaint
    scene.check()


def test_a_seed_always_means_the_same_moment(scene):
    assert scene.list_moments(MERGE)[0] == scene.leaders_moments
    assert scene.list_moments([*MERGE, "--workers", "1"])[-1] == scene.workers_moments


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
