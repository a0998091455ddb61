"""Transforms. On a tensor they pass the gradient on, and on anything else they give data."""

from typing import Any

from ... import _gw
from ...torch import Tensor, nn
from ...torch._common import computed

InterpolationMode = AutoAugmentPolicy = _gw.unknown()


def _transformed(image: Any, *args: Any, **kwargs: Any) -> Any:
    is_tensor = _gw.is_unseen(image) or (_gw.is_known(image) and isinstance(image, Tensor))
    return computed("transform", image) if is_tensor else _gw.unknown()


class Transform(nn.Module):
    forward = staticmethod(_transformed)
    get_params = size = mean = std = interpolation = transforms = _gw.unknown()


def __getattr__(name: str) -> Any:
    return Transform if name[0].isupper() else _gw.unknown()
