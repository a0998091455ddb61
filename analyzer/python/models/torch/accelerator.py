"""The accelerator is the GPU."""

from typing import Any

from .. import _gw
from ._types import own_device
from .cuda import is_available as is_available

device_count = _gw.world_size
current_device_index = _gw.rank


def current_accelerator(check_available: Any = False) -> Any:
    return own_device


def __getattr__(name: str) -> Any:
    return _gw.unknown()
