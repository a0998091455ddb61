"""Segmentation losses."""

from typing import Any

from ..torch._summary import pure


def __getattr__(name: str) -> Any:
    return pure(name)
