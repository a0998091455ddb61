"""Datasets are unknown data."""

from typing import Any

from .. import _gw
from ..torch.utils.data import _Source


def __getattr__(name: str) -> Any:
    return _Source


# Its submodules have the same names.
vision = folder = utils = _gw.import_module("torchvision.datasets")
