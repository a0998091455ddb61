"""Linear layers."""

from typing import Any

from .... import _gw
from .. import functional as F
from ._layer import Weighted
from .module import Module


class Identity(Module):
    def forward(self, input: Any) -> Any:
        return input


class Linear(Weighted):
    def __init__(self, in_features: Any, out_features: Any, bias: Any = True, device: Any = None, dtype: Any = None):
        self.in_features = in_features
        self.out_features = out_features
        self._make_parameters(True, bias)

    def forward(self, input: Any) -> Any:
        return F.linear(input, self.weight, self.bias)


NonDynamicallyQuantizableLinear = Linear


class LazyLinear(Linear):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(_gw.unknown(), *args, **kwargs)


class Bilinear(Weighted):
    def __init__(self, in1_features: Any, in2_features: Any, out_features: Any, bias: Any = True, **options: Any):
        self.out_features = out_features
        self._make_parameters(True, bias)

    def forward(self, input1: Any, input2: Any) -> Any:
        return F.bilinear(input1, input2, self.weight, self.bias)
