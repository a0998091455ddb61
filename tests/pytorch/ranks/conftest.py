"""Runs the functions of programs/, whose comments mark the lines that should be reported."""

import ast
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def marked_lines(path, name):
    source = path.read_text()
    function = next(node for node in ast.parse(source).body if getattr(node, "name", None) == name)
    lines = list(enumerate(source.splitlines(), 1))[function.lineno : function.end_lineno]
    return {text.rpartition("  # ")[2]: number for number, text in lines if "  # " in text}


@pytest.fixture
def play(train, tmp_path):
    """`play("hangs.py uneven_inputs")`. The job gains `lines`, the numbers of the marked lines, and `temporary`."""

    def run(command, ranks=2, record="cheap", **env):
        program, name, *options = command.split()
        temporary = tmp_path / "tmp"
        temporary.mkdir(exist_ok=True)
        job = train(
            PROGRAMS / program, name, *options, ranks=ranks, record=record, env={"TMPDIR": str(temporary), **env}
        )
        job.lines, job.temporary = marked_lines(PROGRAMS / program, name), temporary
        assert "the recorder failed" not in job.stderr, job.stderr
        return job

    return run
