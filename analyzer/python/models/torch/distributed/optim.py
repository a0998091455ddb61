"""Optimizers whose state is sharded."""

from typing import Any

from ... import _gw
from ..optim.optimizer import Optimizer


class ZeroRedundancyOptimizer(Optimizer):
    def __init__(self, params: Any, optimizer_class: Any, *args: Any, **defaults: Any) -> None:
        super().__init__(params, defaults)

    def step(self, closure: Any = None) -> Any:
        return self._step(closure)

    def consolidate_state_dict(self, to: Any = 0) -> None:
        _gw.collective("consolidate_state_dict")
