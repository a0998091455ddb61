"""The perceptual loss. It divides its inputs by a buffer, which the graph saves."""

from typing import Any

from . import _gw
from .torch import nn
from .torch._common import computed
from .torch._summary import Body


class ScalingLayer(nn.Module):
    shift: Any
    scale: Any

    def __init__(self) -> None:
        self.register_buffer("shift", _gw.tensor())
        self.register_buffer("scale", _gw.tensor())

    def forward(self, inp: Any) -> Any:
        return (inp - self.shift) / self.scale


class LPIPS(nn.Module):
    def __init__(self, *args: Any, **options: Any) -> None:
        self.scaling_layer = ScalingLayer()
        self.net = Body().requires_grad_(options.get("pnet_tune", False))
        self.lins = nn.Conv2d(_gw.unknown(), 1, 1, bias=False)
        self.eval()

    def forward(self, in0: Any, in1: Any, *args: Any, **options: Any) -> Any:
        return self.lins(computed("lpips", self.net(self.scaling_layer(in0)), self.net(self.scaling_layer(in1))))
