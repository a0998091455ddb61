"""Fixtures for the tests of the trace and of the command."""

import pytest
from traces import FakeRanks


@pytest.fixture
def ranks(build_dir, tmp_path):
    with FakeRanks(build_dir, tmp_path) as fake_ranks:
        yield fake_ranks


@pytest.fixture
def shim(build_dir):
    """The variables that preload shims/NAME.c."""
    return lambda name: {
        "LD_PRELOAD": str(build_dir / "tests" / "db" / f"shim_{name}.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
