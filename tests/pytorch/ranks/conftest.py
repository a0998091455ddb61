"""Runs the functions of programs/, whose comments mark the lines that should be reported."""

import ast
import os
import zlib
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def pytest_collection_modifyitems(items):
    """The two versions of PyTorch share the rows of the long tables, unless GW_TEST_EXHAUSTIVE=1."""

    def is_left_to_the_other_version(item):
        chosen = item.callspec.params if hasattr(item, "callspec") and PROGRAMS.parent in item.path.parents else {}
        row = chosen.get("fault") or chosen.get("mismatch")
        return row is not None and zlib.crc32(row.command.encode()) % 2 == (chosen["pytorch"] == "old")

    if os.environ.get("GW_TEST_EXHAUSTIVE") != "1":
        items[:] = [item for item in items if not is_left_to_the_other_version(item)]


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
