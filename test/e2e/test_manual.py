"""The manual's links lead somewhere, and the commands of the README and the guides work."""

import os
import re
import sys
from pathlib import Path

import h5py
import pytest

import slurm_support
import support

PAGES = sorted([*support.SOURCE.glob("*.md"), *support.SOURCE.glob("docs/**/*.md")])
PAGES_WITH_OUTPUT = ["README.md", "docs/guide/researcher.md"]
PAGES_WITH_OUTPUT += [f"docs/reference/{name}.md" for name in ("info", "extract")]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def name_of(page):
    return str(page.relative_to(support.SOURCE))


def blocks(page, language):
    found = CODE_BLOCK.findall((support.SOURCE / page).read_text())
    return [code for kind, code in found if kind == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert broken == []


def test_every_command_has_a_page():
    commands = re.findall(r"^  (\w+)  ", support.h5prof("--help").stdout, re.MULTILINE)
    index = (support.SOURCE / "docs/reference/commands.md").read_text()
    assert len(commands) > 10
    assert [name for name in commands if f"[`{name}`]({name}.md)" not in index] == []


@pytest.fixture
def clone():
    """Makes the current folder look like a clone that has been built."""
    Path("build").symlink_to(support.BUILD)
    for folder in "examples", "test":
        Path(folder).symlink_to(support.SOURCE / folder)


def shell(script):
    path = f"{support.H5PROF.parent}:{os.environ['PATH']}"
    env = support.environment(TZ="UTC", PATH=path, **support.SANITIZER_HOST)
    return support.run("sh", "-ec", f"exec 2>&1\n{script}", env=env, timeout=600).stdout


def assert_shows(printed, shown):
    """A line of "..." stands for any lines. Figures may be a tenth off, as the encoder changes."""
    pattern, figures = "", []
    for line in shown.splitlines():
        figures += map(float, NUMBER.findall(line))
        text = f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(line)))
        pattern += r"(?:.*\n)*?" if line == "..." else text + r"\n"
    match = re.fullmatch(pattern, printed)
    assert match, printed
    assert [float(figure) for figure in match.groups()] == pytest.approx(figures, rel=0.1)


@pytest.mark.parametrize("page", PAGES_WITH_OUTPUT)
def test_a_command_prints_what_the_page_shows(clone, page):
    examples = EXAMPLE.findall("".join(blocks(page, "console")))
    assert examples
    for command, shown in examples:
        assert_shows(shell(command), shown)


def test_the_filters_guide(clone):
    page = "docs/guide/filter.md"
    *before, after = blocks(page, "sh")
    python = f"{sys.executable} <<'END'\n{''.join(blocks(page, 'python'))}END\n"
    assert re.search(r"InMB +0.01 +0.00\d", shell("".join([*before, python, after])))
    assert os.path.getsize("rounded.h5") < os.path.getsize("small.h5")

    rows = support.read_tables("data.h5")["node1/Tasks/2"]
    with h5py.File("log.h5") as file:
        assert file["log"][:].tobytes() == rows.tobytes() + rows[:100].tobytes()
        assert file["log"].id.get_storage_size() < rows.nbytes / 20
    assert support.read_tables("finished.h5")["log"].tobytes() == rows[:300].tobytes()
    assert os.path.getsize("live.h5") > rows[:300].nbytes > 5 * os.path.getsize("finished.h5")

    with h5py.File("chunks.h5", "w") as file:
        for chunk, kilobytes in (10, 14), (100, 5), (1000, 3.5):
            table = file.create_dataset(str(chunk), data=rows, chunks=(chunk,), compression=48371)
            file.flush()
            assert table.id.get_storage_size() == pytest.approx(1000 * kilobytes, rel=0.1)


def test_the_researchers_guide_on_a_cluster():
    first, script, submit, *afterwards = blocks("docs/guide/researcher.md", "sh")
    assert "COMPLETED" in shell(first) and Path("first.h5").exists()

    Path("recorded.sh").write_text(script.replace("./my_program", "sleep 5"))
    Path("job.sh").write_text("#!/bin/sh\nsrun sleep 5\n")
    path = {"PATH": f"{support.H5PROF.parent}:{slurm_support.PATH}"}
    with slurm_support.cluster("cluster", changes={"JobAcctGatherFrequency": "task=30"}) as slurm:
        recorded, profiled = jobs = [
            slurm.run("sh", "-ec", command, env=path).stdout.split()[-1]
            for command in ("sbatch recorded.sh", submit)
        ]
        slurm.wait_for_end(*map(int, jobs))
    assert Path(f"record_{recorded}.h5").exists()
    for job in recorded, profiled:
        commands = "".join(afterwards).replace("42", job)
        printed = shell(f"export SLURM_CONF={slurm.conf}\n{commands}")
        assert printed.startswith(f"Job {job}")
        assert ("peak seen" in printed) == (job == profiled)
        assert len(Path("tasks.csv").read_text().splitlines()) > 4
        assert Path(f"job_{job}.html").exists()
