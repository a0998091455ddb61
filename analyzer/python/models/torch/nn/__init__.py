"""torch.nn."""

from typing import Any

from .._tensor import Parameter as Parameter
from . import modules
from .modules import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "DataParallel":
        from .parallel import DataParallel

        return DataParallel
    return getattr(modules, name)
