"""Norms without running statistics."""

from typing import Any

from .... import _gw
from .. import functional as F
from ._layer import Stateless, Weighted


class LayerNorm(Weighted):
    normalized_shape = _gw.unknown()

    def __init__(
        self, normalized_shape: Any, eps: Any = 1e-5, elementwise_affine: Any = True, bias: Any = True, **options: Any
    ) -> None:
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self._make_parameters(elementwise_affine, elementwise_affine and bias)

    def forward(self, input: Any) -> Any:
        return F.layer_norm(input, None, self.weight, self.bias)


class RMSNorm(Weighted):
    normalized_shape = _gw.unknown()

    def __init__(self, normalized_shape: Any, eps: Any = None, elementwise_affine: Any = True, **options: Any) -> None:
        self.eps = eps
        self._make_parameters(elementwise_affine, False)

    def forward(self, x: Any) -> Any:
        return F.rms_norm(x, None, self.weight)


class GroupNorm(Weighted):
    def __init__(self, num_groups: Any, num_channels: Any, eps: Any = 1e-5, affine: Any = True, **options: Any) -> None:
        self.num_groups = num_groups
        self.num_channels = num_channels
        self.eps = eps
        self.affine = affine
        self._make_parameters(affine, affine)

    def forward(self, input: Any) -> Any:
        return F.group_norm(input, None, self.weight, self.bias)


class LocalResponseNorm(Stateless):
    _op = "F.local_response_norm"
