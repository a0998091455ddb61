"""Backward, grad and the old Variable."""

from typing import Any

from ... import _gw
from .._common import Scope
from .._modes import enable_grad as enable_grad
from .._modes import inference_mode as inference_mode
from .._modes import no_grad as no_grad
from .._modes import set_grad_enabled as set_grad_enabled
from .._tensor import Tensor
from .function import Function as Function

detect_anomaly = set_detect_anomaly = Scope


class Variable(Tensor):
    def __new__(cls, data: Any, requires_grad: Any = False, volatile: Any = False) -> Any:
        return _gw.as_tensor(data).detach().requires_grad_(requires_grad)


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: Any = None,
    create_graph: Any = False,
    grad_variables: Any = None,
    inputs: Any = None,
) -> None:
    _gw.backward(tensors, inputs, create_graph if retain_graph is None else retain_graph, create_graph)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: Any = None,
    create_graph: Any = False,
    *args: Any,
    **kwargs: Any,
) -> Any:
    retain = create_graph if retain_graph is None else retain_graph
    if not _gw.is_known(inputs):
        return _gw.unknown_list(_gw.grad(outputs, inputs, retain, create_graph))
    inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    gradient = _gw.grad(outputs, inputs, retain, create_graph)
    # Each has memory of its own, so that a write to one does not reach the others.
    return tuple([gradient.clone() for _ in inputs])


# Its submodules have the same names.
grad_mode = variable = _gw.import_module("torch.autograd")
