"""Datasets are unknown data."""

from typing import Any

from ...torch.utils.data import _Source


def __getattr__(name: str) -> Any:
    return _Source
