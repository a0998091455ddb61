"""Exporting, which training does not do."""

from typing import Any

from .. import _gw


def is_in_onnx_export() -> bool:
    return False


def __getattr__(name: str) -> Any:
    return _gw.unknown()
