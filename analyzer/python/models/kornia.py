"""kornia's image operations. Its networks, in kornia.feature and kornia.contrib, are unseen code."""

from typing import Any

from . import _gw
from .torch._summary import pure


def __getattr__(name: str) -> Any:
    return _gw.unseen("kornia." + name) if name in ("feature", "contrib", "models", "x") else pure(name)


# Its submodules have the same names.
filters = color = augmentation = _gw.import_module("kornia")
losses = enhance = morphology = metrics = geometry = transform = filters
