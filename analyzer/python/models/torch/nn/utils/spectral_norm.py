"""Spectral norm by a hook. It clones its vectors only after a power iteration, so in eval mode it saves the buffers."""

from typing import Any

from .... import _gw
from ..._common import op


class SpectralNorm:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, module: Any, inputs: Any) -> None:
        weight = getattr(module, self.name + "_orig")
        u, v = getattr(module, self.name + "_u"), getattr(module, self.name + "_v")
        if module.training:
            _gw.write((u, v))
            u, v = _gw.tensor(), _gw.tensor()
        setattr(module, self.name, weight / op("torch.dot")(u, op("torch.mv")(weight, v)))


def spectral_norm(module: Any, name: str = "weight", *args: Any, **kwargs: Any) -> Any:
    if not _gw.is_known(module):
        return module
    weight = getattr(module, name)
    delattr(module, name)
    setattr(module, name + "_orig", weight)
    setattr(module, name, weight.data)
    module.register_buffer(name + "_u", _gw.tensor())
    module.register_buffer(name + "_v", _gw.tensor())
    module._spectral_norm = module.register_forward_pre_hook(SpectralNorm(name))
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    if _gw.is_known(module) and hasattr(module, "_spectral_norm"):
        module._spectral_norm.remove()
        for suffix in ("_orig", "_u", "_v"):
            delattr(module, name + suffix)
        setattr(module, name, _gw.parameter(_gw.tensor(), True))
    return module
