"""The functions of `torch` that are no plain record of the op table."""

from typing import Any

from .. import _gw
from ._common import Job, computed, new_tensor, op
from ._tensor import Tensor


def is_tensor(obj: Any) -> bool:
    return isinstance(obj, Tensor)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Any:
    tensor = _gw.as_tensor(data)
    return tensor if dtype is None else tensor.clone()


def detach(input: Any) -> Any:
    return _gw.view(_gw.as_tensor(input), True)


def where(condition: Any, input: Any = None, other: Any = None, **options: Any) -> Any:
    if input is None:
        return _gw.unknown_list(_gw.tensor())
    return op("torch.where")(condition, input, other, **options)


def einsum(equation: Any, *operands: Any) -> Any:
    if len(operands) == 1 and _gw.is_known(operands[0]) and isinstance(operands[0], (list, tuple)):
        operands = tuple(operands[0])
    if len(operands) == 2 and not Job.autocast:
        return op("torch.einsum:two")(equation, *operands)
    return computed("einsum", operands) if len(operands) > 2 or Job.autocast else _gw.compute("einsum", operands)


def normal(mean: Any = None, std: Any = None, *args: Any, **kwargs: Any) -> Any:
    return new_tensor(**kwargs)


def broadcast_tensors(*tensors: Any, indexing: Any = None) -> Any:
    if len(tensors) == 1 and isinstance(tensors[0], (list, tuple)):
        tensors = tuple(tensors[0])
    return tuple([op("Tensor.expand")(tensor) for tensor in tensors])


def sparse_coo_tensor(indices: Any = None, values: Any = None, *args: Any, **kwargs: Any) -> Any:
    return computed("sparse_coo_tensor", values)


def foreach(name: str) -> Any:
    """`_foreach_add_` and its kin, which apply the method of this name to each tensor of a list."""

    def call(tensors: Any, *operands: Any, **options: Any) -> Any:
        if name.endswith("_"):
            _gw.write(tensors)
            return None
        return [computed(name, tensor) for tensor in tensors]

    return call


def is_autocast_enabled(device_type: Any = None) -> Any:
    return Job.autocast


def compile(model: Any = None, **options: Any) -> Any:
    if model is None:
        return compile
    if _gw.is_known(model) and isinstance(model, _gw.Module):
        from ._dynamo.eval_frame import OptimizedModule

        return OptimizedModule(model)
    return model
