"""Settings of cuDNN."""

from typing import Any

from ... import _gw
from .._common import Scope

flags = Scope


def __getattr__(name: str) -> Any:
    return _gw.unknown()
