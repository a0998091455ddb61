"""Which arguments a PyTorch call may write. The old values must be kept first, so this has to be known beforehand."""

from __future__ import annotations

from typing import Any

from ..._internals import Tensor, tensors_in

_OPERATORS = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift")
_WRITING_SPECIAL_METHODS = {"__setitem__", *(f"__i{operator}__" for operator in _OPERATORS)}
_WRITES_NOTHING = {"requires_grad_", "detach_", "share_memory_", "rename_"}


def _first(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    return tensors_in(args[0] if args else next(iter(kwargs.values()), None))


def _declared_by(schema: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    values = {**dict(zip((argument.name for argument in schema.arguments), args)), **kwargs}
    written = [argument for argument in schema.arguments if argument.alias_info and argument.alias_info.is_write]
    return tensors_in([values.get(argument.name) for argument in written])


def statistics_of(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    """Those that `F.batch_norm` updates."""
    return tensors_in(args[1:3]) if name == "batch_norm" and kwargs.get("training") else []


def written_by(function: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    if kwargs:
        if kwargs.get("out") is not None:
            return tensors_in(kwargs["out"])
        if kwargs.get("inplace"):
            return _first(args, kwargs)
        if kwargs.get("max_norm") is not None:  # embedding renormalises the rows that it looks up
            return tensors_in(args[1:2])
        if name == "instance_norm" and kwargs.get("use_input_stats"):
            return tensors_in([kwargs.get("running_mean"), kwargs.get("running_var")])
    if name.endswith("__"):
        return _first(args, kwargs) if name in _WRITING_SPECIAL_METHODS else []
    if name.endswith("_"):
        return [] if name in _WRITES_NOTHING else _first(args, kwargs)
    schema = getattr(function, "_schema", None)  # torch.ops
    return [] if schema is None else _declared_by(schema, args, kwargs)
