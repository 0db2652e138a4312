"""The command runs as it would alone, whatever becomes of the recording."""

import os
import pty
import re
import resource
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import support
from record_support import children_of, node_attributes, programs, record, summary, wait_until
from support import H5PROF, h5prof

COUNTS_SIGNALS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
count = 0
while signal.sigtimedwait([signal.SIGRTMIN], 0.5):
    count += 1
sys.exit(count)
"""


def start(folder, *command, **variables):
    return subprocess.Popen(
        [H5PROF, "record", "--quiet", "--", *command],
        cwd=folder,
        text=True,
        env=support.environment(**variables),
        start_new_session=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def test_input_output_and_status_are_the_commands(tmp_path):
    result = record(tmp_path, "sh", "-c", "cat; echo own >&2; exit 42", input="text", status=42)
    assert result.stdout == "text" and result.stderr.startswith("own\nJob ")
    assert result.stderr.endswith("h5prof: the profile is p.h5\n")
    job = summary(tmp_path / "p.h5")
    assert (job["state"], job["suggestion"]["mem_bytes"]) == ("FAILED", None)
    assert os.listdir(tmp_path) == ["p.h5"]


def test_it_inherits_just_what_it_would_alone(tmp_path):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.close(0)

    for probe in (["ls", "/proc/self/fd"], ["env"], ["grep", "^Sig[BI]", "/proc/self/status"]):
        recorded = h5prof("record", "--quiet", *probe, cwd=tmp_path, preexec_fn=prepare)
        assert (recorded.stdout, recorded.stderr) == (
            support.run(*probe, preexec_fn=prepare).stdout,
            "",
        )


def test_it_dies_of_the_commands_signal(tmp_path):
    record(tmp_path, "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert summary(tmp_path / "p.h5")["state"] == "CANCELLED"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(tmp_path, send):
    with start(tmp_path, sys.executable, "-Sc", COUNTS_SIGNALS) as process:
        process.stdout.readline()
        send(process.pid, signal.SIGRTMIN)
        process.terminate()
    assert process.returncode == 1


def test_a_cancelled_job_has_not_completed_though_its_command_ended_first(tmp_path):
    with start(tmp_path, "sh", "-c", "echo; read line; true", SLURM_JOB_ID=7) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGCONT)
        process.stdin.close()
        wait_until(lambda: "sh" not in children_of(process.pid))
        process.terminate()
    assert (process.returncode, summary(tmp_path / "record_7.h5")["state"]) == (0, "CANCELLED")


def test_a_pipe_closes_when_the_command_closes_it(tmp_path):
    with start(tmp_path, "sh", "-c", "exec >&-; read line") as process:
        assert process.stdout.read() == "" and process.poll() is None


def test_a_terminal_stops_continues_and_interrupts_it(tmp_path):
    shell, terminal = pty.fork()
    if shell == 0:
        os.chdir(tmp_path)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test in the background has it ignored.
        os.execvpe("bash", ["bash", "--norc", "-i"], support.environment(HISTFILE=os.devnull))

    def converse(keys, answer):
        os.write(terminal, keys.encode())
        screen = ""
        while not re.search(answer, screen):
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 4096).decode(errors="replace")

    try:
        converse(f"{H5PROF} record -o p.h5 sh -c 'tty; exec sed s/a/b/'\n", "/dev/pts/")
        converse("\x1a", "Stopped")
        converse("fg\n", "exec sed")
        converse("a1\n", "b1")
        converse("\x03", "the profile is p.h5")
        converse("echo status $?\n", "status 130")
    finally:
        os.close(terminal)
        os.waitpid(shell, 0)


@pytest.mark.parametrize(("name", "status"), [("absent", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_gets_a_shells_status(tmp_path, name, status):
    assert f"cannot run {name}" in support.one_line(record(tmp_path, name, status=status))
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("options", [[], ["--interval=0.5", "true"], ["-o", "/dev/null", "true"]])
def test_wrong_usage_gets_one_line(tmp_path, options):
    support.one_line(h5prof("record", *options, cwd=tmp_path, status=2))


def test_a_missing_folder_costs_only_the_profile(tmp_path):
    result = h5prof("record", "-o", tmp_path / "no" / "p.h5", "echo", "done")
    assert result.stdout == "done\n" and "recording nothing" in support.one_line(result)


@pytest.mark.parametrize("room", [0, 700, 2000])
def test_a_full_disk_costs_only_the_profile(tmp_path, room):
    result = record(
        tmp_path,
        "sh",
        "-c",
        "sleep 1; echo done; exit 5",
        status=5,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert result.stdout == "done\n" and "File too large" in result.stderr
    assert all(name.startswith("journal.") for name in os.listdir(tmp_path))


def test_it_never_overwrites(tmp_path):
    (tmp_path / "p.2.h5").write_text("a user's own")
    record(tmp_path, "true")
    first = (tmp_path / "p.h5").read_bytes()
    result = record(tmp_path, "true", options=["--quiet"])
    assert support.one_line(result) == "h5prof: p.h5 exists, so the profile is p.3.h5"
    assert (tmp_path / "p.h5").read_bytes() == first
    assert (tmp_path / "p.2.h5").read_text() == "a user's own"


def await_samples(folder):
    journal = wait_until(lambda: next(folder.glob("journal.*"), None))
    wait_until(lambda: journal.stat().st_size and summary(journal)["duration_seconds"])
    return journal, re.match(r"journal\.(\d+)", journal.name)[1]


def test_watch_follows_it_to_its_end(tmp_path):
    with start(tmp_path, "cat") as process:
        _, job = await_samples(tmp_path)
        with subprocess.Popen(
            [H5PROF, "summary", "--watch", "-j", job],
            cwd=tmp_path,
            text=True,
            env=support.environment(),
            stdout=subprocess.PIPE,
        ) as watcher:
            assert any("still running" in line for line in watcher.stdout)
            process.stdin.close()
            assert "(cat): COMPLETED" in watcher.stdout.read()
    assert watcher.returncode == 0


@pytest.mark.parametrize("victim", ["wrapper", "h5prof-sampler"])
def test_kill_9_leaves_the_command_and_the_samples(tmp_path, victim):
    with start(tmp_path, "cat") as process:
        journal, job = await_samples(tmp_path)
        wait_until(lambda: summary(journal)["programs"])
        sampler = children_of(process.pid)["h5prof-sampler"]
        os.kill(process.pid if victim == "wrapper" else sampler, signal.SIGKILL)
        assert process.communicate("alive")[0] == "alive"
    assert process.returncode == (-signal.SIGKILL if victim == "wrapper" else 0)
    wait_until(lambda: "cut short" in str(summary(journal)["notes"]))
    h5prof("merge", "-j", job, "-p", ".", "-o", "saved.h5", cwd=tmp_path)
    saved = summary(tmp_path / "saved.h5")
    assert (saved["memory_basis"], saved["suggestion"]["mem_bytes"]) == ("sampled", None)
    assert "cat" in programs(saved)
    assert all("End State" not in node for node in node_attributes(tmp_path / "saved.h5").values())


def test_the_waiting_wrapper_holds_less_of_its_libraries_than_it_touched(tmp_path):
    def holds_little():
        status = Path(f"/proc/{wrapper.pid}/status").read_text()
        now, peak = (int(re.search(rf"{key}:\s+(\d+)", status)[1]) for key in ("VmRSS", "VmHWM"))
        return now < peak - 3000

    with start(tmp_path, "cat") as wrapper:
        wait_until(holds_little)
    assert wrapper.returncode == 0
