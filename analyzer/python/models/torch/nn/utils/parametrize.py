"""Parametrizations. `Module.__getattr__` computes the tensor at each read."""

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


def is_parametrized(module: Any, tensor_name: Any = None) -> Any:
    return hasattr(module, "parametrizations") and (tensor_name is None or tensor_name in module.parametrizations)


def register_parametrization(module: Any, tensor_name: str, parametrization: Any, unsafe: Any = False) -> Any:
    if not _gw.is_known(module):
        return module
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
        module._is_parametrized = True
    if not is_parametrized(module, tensor_name):
        module.parametrizations[tensor_name] = ParametrizationList()
        module.parametrizations[tensor_name].original = getattr(module, tensor_name)
        delattr(module, tensor_name)
    module.parametrizations[tensor_name].append(parametrization)
    return module


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: Any = True) -> Any:
    if _gw.is_known(module):
        del module.parametrizations[tensor_name]
        setattr(module, tensor_name, _gw.parameter(_gw.tensor(), True))
    return module
