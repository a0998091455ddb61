"""Operators for detection and segmentation."""

from typing import Any

from ... import _gw
from ...torch import nn
from ...torch._common import computed, new_tensor
from ...torch._summary import pure
from .misc import *  # noqa: F403

nms = batched_nms = remove_small_boxes = masks_to_boxes = new_tensor


def deform_conv2d(input: Any, offset: Any, weight: Any, bias: Any = None, *args: Any, **kwargs: Any) -> Any:
    return _gw.compute("deform_conv2d", (input, offset, weight, bias, args, kwargs), (input, offset, weight))


class DeformConv2d(nn.Conv2d):
    def forward(self, input: Any, offset: Any = None, mask: Any = None) -> Any:
        return deform_conv2d(input, offset, self.weight, self.bias, mask)


class FeaturePyramidNetwork(nn.Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.blocks = nn.Conv2d(_gw.unknown(), _gw.unknown(), 1)

    def forward(self, x: Any) -> Any:
        return {name: self.blocks(computed("feature_pyramid", x)) for name in x}


def __getattr__(name: str) -> Any:
    return pure(name)


# Its submodules have the same names.
boxes = _gw.import_module("torchvision.ops")
