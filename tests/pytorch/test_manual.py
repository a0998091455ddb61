"""Runs the commands in the manual's `console` blocks as written, and looks for what they show in the real output."""

import os
import re
import shutil
import subprocess

import pytest

# The last digits of a loss may differ between processors.
DECIMAL = re.compile(r"(\d+)\\\.\d+")


def commands_of(page):
    """Each with the lines that are shown below it."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return [session.splitlines() for block in blocks for session in re.split(r"^\$ ", block, flags=re.M)[1:]]


def pattern_of(line):
    parts = (DECIMAL.sub(r"\1\\.\\d+", re.escape(part)) for part in line.split("..."))
    return re.compile(".*".join(parts))


@pytest.fixture
def follow(pytorch, build_dir, source_dir, tmp_path):
    """Runs a page in a copy of the examples, and returns the finished commands."""
    examples = shutil.copytree(source_dir / "examples/pytorch", tmp_path / "examples")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(pytorch.python)
    path = os.pathsep.join(map(str, [tmp_path / "bin", build_dir / "bin", os.environ["PATH"]]))
    variables = {**os.environ, "PATH": path, "XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONUNBUFFERED": "1"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}

    def run(page):
        finished = []
        for command, *shown in commands_of(source_dir / page):
            result = subprocess.run(command, shell=True, cwd=examples, env=variables, check=False, **streams)
            output = iter(result.stdout.splitlines())
            for line in (line for line in shown if line.strip() != "..."):
                assert any(map(pattern_of(line).fullmatch, output)), f"`{command}` lacks\n{line}\nin\n{result.stdout}"
            finished.append(result)
        return finished

    return run


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_the_readme(follow):
    assert [result.returncode for result in follow("README.md")] == [1, 1, 0]


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_the_walkthrough(follow):
    *failing, explain, protected, _diff, fix, fixed = follow("docs/walkthrough.md")
    assert [result.returncode for result in failing] == [1, 1, 1]
    assert [result.returncode for result in (explain, protected, fix, fixed)] == [0] * 4
    assert re.findall("final loss .*", protected.stdout) == re.findall("final loss .*", fixed.stdout)
