"""Loaders, augmentation and constants, all of which give data."""

from typing import Any

from .. import _gw
from ..torch._common import Inert


class Mixup(Inert):
    def __call__(self, x: Any, target: Any) -> Any:
        return x, _gw.tensor()


def __getattr__(name: str) -> Any:
    return _gw.unknown()


# Its submodules have the same names.
constants = transforms = mixup = _gw.import_module("timm.data")
