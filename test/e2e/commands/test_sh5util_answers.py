"""Byte for byte against Slurm's sh5util, on every recorded job."""

import shutil

import pytest

import support
from sh5util_answers import Question, answer, ask_slurm, questions, recorded_answers
from support import sh5util, slurm_sh5util


def assert_same(text, expected):
    """Compares by line, since pytest takes minutes to explain a difference in a long text."""
    for line, expected_line in zip(text.split("\n"), expected.split("\n"), strict=True):
        assert line == expected_line


@pytest.mark.parametrize("job", support.RECORDED_JOBS)
def test_our_answers_are_the_recorded_ones(job):
    sh5util("-j", job, "-p", support.copy_recorded("profiles", job), "--user", "root")
    expected = {name: text for name, text in recorded_answers().items()
                if name.replace(".", " ").startswith(f"-j {job} ")}
    assert expected and list(expected) == [question.name for question in questions(job)]
    for question in questions(job):
        assert_same(answer(sh5util, question, "."), expected[question.name])


@support.needs_slurm
@pytest.mark.parametrize("job", [8, 11, 12])
def test_slurm_still_gives_the_recorded_answers(job):
    for question in questions(job):
        if question.mode.startswith("-E -l"):
            assert_same(ask_slurm(question), recorded_answers()[question.name])


@support.needs_slurm
@pytest.mark.parametrize("writer, reader, options", [(slurm_sh5util, sh5util, {}),
                                                     (sh5util, slurm_sh5util, {"plugin": True})])
def test_each_program_reads_the_job_file_of_the_other(writer, reader, options):
    writer("-j", 7, "-p", support.copy_recorded("profiles", 7), "--user", "root")
    for question in questions(7):
        if not question.step:
            assert_same(answer(reader, question, ".", **options),
                        recorded_answers()[question.name])


@support.needs_slurm
@support.needs_public_data
@pytest.mark.parametrize("mode", ["-L", "-E", "-E -l Node:TimeSeries", "-I -d RSS"])
def test_a_job_file_from_a_production_cluster(mode):
    shutil.copyfile(support.PUBLIC / "balsamic" / "job_123.h5", "job_123.h5")
    question = Question(123, "Tasks", mode)
    assert_same(answer(sh5util, question, "."), answer(slurm_sh5util, question, "."))


@support.needs_slurm
@support.needs_public_data
@pytest.mark.parametrize("mode", ["-L", "-E", "-E -l Node:TimeSeries", "-I -d power -N e0102"])
def test_the_energy_of_a_production_cluster(mode):
    shutil.copytree(support.PUBLIC / "emmy" / "root", "profiles/root")
    slurm_sh5util("-S", "-j", 1403244, "-p", "profiles", "--user", "root")
    question = Question(1403244, "Energy", mode)
    assert_same(answer(sh5util, question, "."), answer(slurm_sh5util, question, "."))
