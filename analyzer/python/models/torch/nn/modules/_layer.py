"""The bases of the built-in layers."""

from typing import Any

from ..._common import new_parameter, nothing, op
from .module import Module


class Weighted(Module):
    weight: Any
    bias: Any
    reset_parameters = nothing

    def _make_parameters(self, has_weight: Any, has_bias: Any) -> None:
        self.weight = new_parameter() if has_weight else None
        self.bias = new_parameter() if has_bias else None


class Stateless(Module):
    """Applies one op of the table, whose options do not matter."""

    _op: str

    def forward(self, *inputs: Any, **named_inputs: Any) -> Any:
        return op(self._op)(*inputs, **named_inputs)
