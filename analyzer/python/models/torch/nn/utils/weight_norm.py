"""Weight norm by a hook."""

from typing import Any

from .... import _gw
from ..._common import new_parameter


def normed(g: Any, v: Any) -> Any:
    return _gw.compute("weight_norm", (g, v), (g, v))


class WeightNorm:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, normed(getattr(module, self.name + "_g"), getattr(module, self.name + "_v")))


def weight_norm(module: Any, name: str = "weight", dim: Any = 0) -> Any:
    if not _gw.is_known(module):
        return module
    delattr(module, name)
    setattr(module, name + "_g", new_parameter())
    setattr(module, name + "_v", new_parameter())
    hook = WeightNorm(name)
    hook(module, ())
    module._weight_norm = module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    if _gw.is_known(module) and hasattr(module, "_weight_norm"):
        module._weight_norm.remove()
        delattr(module, name + "_g")
        delattr(module, name + "_v")
        setattr(module, name, new_parameter())
    return module
