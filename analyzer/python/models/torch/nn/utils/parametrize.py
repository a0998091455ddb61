"""Parametrizations. PyTorch computes the tensor at each read; here that happens before each forward."""

from typing import Any

from .... import _gw
from ..._common import Scope
from ..modules.container import ModuleDict, ModuleList

cached = Scope


class ParametrizationList(ModuleList):
    def forward(self) -> Any:
        values = [original for _, original in _gw.members(self, "parameter") + _gw.members(self, "buffer")]
        for parametrization in self:
            values = [parametrization(*values)]
        return values[0]

    def at_rest(self) -> Any:
        """For reads outside forward: it leads to the originals, and no backward frees it."""
        return _gw.compute("parametrization", _gw.members_under(self, "parameter"))


def _compute(module: Any, inputs: Any) -> None:
    for name, parametrizations in module.parametrizations.items():
        setattr(module, name, parametrizations())


def _rest(module: Any, inputs: Any, output: Any) -> None:
    for name, parametrizations in module.parametrizations.items():
        setattr(module, name, parametrizations.at_rest())


def is_parametrized(module: Any, tensor_name: Any = None) -> Any:
    return hasattr(module, "parametrizations") and (tensor_name is None or tensor_name in module.parametrizations)


def register_parametrization(module: Any, tensor_name: str, parametrization: Any, unsafe: Any = False) -> Any:
    if not _gw.is_known(module):
        return module
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
        module.register_forward_pre_hook(_compute)
        module.register_forward_hook(_rest)
    if not is_parametrized(module, tensor_name):
        module.parametrizations[tensor_name] = ParametrizationList()
        module.parametrizations[tensor_name].original = getattr(module, tensor_name)
        delattr(module, tensor_name)
    module.parametrizations[tensor_name].append(parametrization)
    _rest(module, (), None)
    return module


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: Any = True) -> Any:
    if _gw.is_known(module):
        del module.parametrizations[tensor_name]
        setattr(module, tensor_name, _gw.parameter(_gw.tensor(), True))
    return module
