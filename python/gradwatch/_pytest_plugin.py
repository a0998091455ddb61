"""`pytest --gradwatch`. Every pytest in the environment imports this file, so it does nothing without the option."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gradwatch", "gradwatch: gradients that are silently wrong")
    group.addoption("--gradwatch", action="store_true", help="watch PyTorch, and fail each test that has a conflict")
    group.addoption(
        "--gradwatch-fail-on",
        choices=("wrong", "any"),
        default="wrong",
        help="with --gradwatch: 'wrong' (the default) lets conflicts pass that are not known to do harm",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "gradwatch_ignore(*rules): under --gradwatch, the test may have conflicts of these rules, or of any"
    )
    if config.getoption("gradwatch"):
        from ._pytest_gate import Gate

        config.pluginmanager.register(Gate(config), "gradwatch-gate")
