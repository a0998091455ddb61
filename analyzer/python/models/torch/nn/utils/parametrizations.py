"""The built-in parametrizations."""

from typing import Any

from .... import _gw
from ..._common import computed, new_parameter
from ..modules.module import Module
from .parametrize import register_parametrization
from .weight_norm import normed


class _SpectralNorm(Module):
    """Unlike the hook of the same name, it clones its vectors in eval mode too."""

    def __init__(self) -> None:
        self.register_buffer("_u", _gw.tensor())
        self.register_buffer("_v", _gw.tensor())

    def forward(self, weight: Any) -> Any:
        if self.training:
            _gw.write(_gw.members_under(self, "buffer"))
        return weight / computed("spectral_norm", weight)


class _WeightNorm(Module):
    def forward(self, weight_g: Any, weight_v: Any) -> Any:
        return normed(weight_g, weight_v)


class _Orthogonal(Module):
    def forward(self, weight: Any) -> Any:
        return computed("orthogonal", weight)


def spectral_norm(module: Any, name: str = "weight", *args: Any, **kwargs: Any) -> Any:
    return register_parametrization(module, name, _SpectralNorm())


def orthogonal(module: Any, name: str = "weight", *args: Any, **kwargs: Any) -> Any:
    return register_parametrization(module, name, _Orthogonal())


def weight_norm(module: Any, name: str = "weight", dim: Any = 0) -> Any:
    if _gw.is_known(module):
        originals = register_parametrization(module, name, _WeightNorm()).parametrizations[name]
        del originals.original
        originals.original0, originals.original1 = new_parameter(), new_parameter()
    return module
