"""Transforms as functions."""

from typing import Any

from . import InterpolationMode as InterpolationMode
from . import _transformed


def __getattr__(name: str) -> Any:
    return _transformed
