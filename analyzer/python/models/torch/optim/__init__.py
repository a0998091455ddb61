"""The optimizers. Each overwrites the parameters that have a gradient."""

from typing import Any

from ... import _gw
from .optimizer import Optimizer as Optimizer


class _BuiltIn(Optimizer):
    def __init__(self, params: Any, lr: Any = 0.001, *args: Any, **options: Any) -> None:
        unknown = _gw.unknown()
        defaults = {"lr": lr, "momentum": unknown, "betas": unknown, "eps": unknown, "weight_decay": unknown}
        super().__init__(params, {**defaults, **options})

    def step(self, closure: Any = None) -> Any:
        # The fused kernels leave the versions as they were.
        return self._step(closure, not self.defaults.get("fused"))


class SGD(_BuiltIn):
    pass


class Adam(_BuiltIn):
    pass


class AdamW(_BuiltIn):
    pass


class Adamax(_BuiltIn):
    pass


class Adagrad(_BuiltIn):
    pass


class Adadelta(_BuiltIn):
    pass


class Adafactor(_BuiltIn):
    pass


class ASGD(_BuiltIn):
    pass


class Muon(_BuiltIn):
    pass


class NAdam(_BuiltIn):
    pass


class RAdam(_BuiltIn):
    pass


class RMSprop(_BuiltIn):
    pass


class Rprop(_BuiltIn):
    pass


class SparseAdam(_BuiltIn):
    pass


class LBFGS(_BuiltIn):
    pass


# Its submodules have the same names.
sgd = adam = adamw = rmsprop = _gw.import_module("torch.optim")
