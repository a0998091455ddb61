import sys
from pathlib import Path

import pytest
from building import Program

sys.path.append(str(Path(__file__).parent.parent / "db"))
from trace_fixtures import ranks, shim  # noqa: E402, F401 - fixtures, from the folder that the line above adds


@pytest.fixture
def build(build_dir, tmp_path):
    return lambda name, **options: Program(name, tmp_path, build_dir, **options)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "gradwatch.db"
