"""Settings of the kernel libraries."""

from typing import Any

from ... import _gw
from .._types import AbsentDevice

mps = AbsentDevice()


def __getattr__(name: str) -> Any:
    return _gw.unknown()
