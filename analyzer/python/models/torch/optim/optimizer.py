"""The base of all optimizers, users' own included."""

from typing import Any

from ... import _gw
from .._common import Inert, data, nothing, same_function
from .._modes import enable_grad

required = Inert()
_use_grad_for_differentiable = same_function


def sets_to_none(set_to_none: Any) -> Any:
    return _gw.torch_version() >= (2, 0) if set_to_none is None else set_to_none


class Optimizer:
    state_dict = register_step_pre_hook = register_step_post_hook = data
    load_state_dict = __setstate__ = nothing

    def __init__(self, params: Any, defaults: Any) -> None:
        self.defaults = defaults
        self.state = _gw.unknown()
        self.param_groups: list[Any] = []
        groups = list(params)
        loose = [group for group in groups if not (_gw.is_known(group) and isinstance(group, dict))]
        for group in groups:
            if _gw.is_known(group) and isinstance(group, dict):
                self.add_param_group(group)
        if loose or not groups:
            self.add_param_group({"params": loose})

    def add_param_group(self, param_group: Any) -> None:
        params = param_group["params"]
        if _gw.is_known(params):
            params = _gw.tensors_in(params) or list(params)
        self.param_groups.append({**self.defaults, **param_group, "params": params})

    def zero_grad(self, set_to_none: Any = None) -> None:
        for group in self.param_groups:
            _gw.zero_grad(group["params"], sets_to_none(set_to_none))

    def _step(self, closure: Any, bumps: bool = True) -> Any:
        loss = None if closure is None else enable_grad(closure)()
        for group in self.param_groups:
            _gw.step(group["params"], bumps)
        return loss
